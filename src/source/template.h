#ifndef KS_SOURCE_TEMPLATE_H
#define KS_SOURCE_TEMPLATE_H

#include "language/language.h"

/* Has a kernel's language look through its text. The result borrows job and kernel. */
ks_source_template *ks_template_of(const ks_job *job, const ks_kernel *kernel, bool is_outside,
                                   ks_library library, ks_arena *arena);

#endif
