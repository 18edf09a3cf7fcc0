/* One kernel's SASS, from nvdisasm, which works while its caller goes on. */
#ifndef KS_FORMATS_EXPORT_SASS_H
#define KS_FORMATS_EXPORT_SASS_H

#include "base/buffer.h"

#include <poll.h>

/* Its path, or NULL with how to get it. */
const char *ks_nvdisasm_find(ks_arena *arena, ks_error *err);

typedef struct ks_disassembly ks_disassembly;

ks_disassembly *ks_disassembly_start(const char *nvdisasm, ks_bytes cubin, ks_error *err);
void ks_disassembly_destroy(ks_disassembly *self); /* kills it if need be; accepts NULL */

struct pollfd ks_disassembly_pollfd(const ks_disassembly *self);
bool ks_disassembly_has_ended(ks_disassembly *self); /* never blocks */

/* Once it has ended: adds the kernel's code, the functions that it calls and its own constants; and
 * with_module_data, the module's constants and variables. Runs of blanks become one, and labels are
 * numbered from 0. Adds nothing if the cubin has no such kernel. */
bool ks_disassembly_take(ks_disassembly *self, const char *entry, bool with_module_data,
                         ks_buf *out, ks_error *err);

#endif
