#ifndef KS_BASE_SUGGEST_H
#define KS_BASE_SUGGEST_H

#include "base/error.h"

#include <stddef.h>

/* The place of `name` among the known names, or `count`. Skips NULL entries. */
size_t ks_name_index(const char *name, const char *const *known, size_t count);

/* The known name that `name` is most likely a slip for, or NULL. Skips NULL entries. */
const char *ks_nearest_name(const char *name, const char *const *known, size_t count);

/* Ends err's message with "; did you mean 'x'?" or, when nothing is near, with the known names. */
void ks_error_suggest(ks_error *err, const char *name, const char *const *known, size_t count);

#endif
