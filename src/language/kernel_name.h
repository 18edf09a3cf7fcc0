#ifndef KS_LANGUAGE_KERNEL_NAME_H
#define KS_LANGUAGE_KERNEL_NAME_H

#include "language/language.h"

/* A step's name expression, with the parameters' values in place of their names: `sum<T, 4>`
 * may become `sum<float, 4>`. That of an outside kernel stays as it is. */
const char *ks_entry_name(const ks_source_template *text, const char *name, const ks_value *slots,
                          ks_arena *arena);

/* The same for the kernel's own name. */
const char *ks_kernel_name(const ks_source_template *text, const ks_value *slots, ks_arena *arena);

#endif
