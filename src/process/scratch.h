/* Scratch folders for children, in $TMPDIR. A rank or its child removes each, whichever is left.
 * When both are killed at once, the next run on that machine does. */
#ifndef KS_PROCESS_SCRATCH_H
#define KS_PROCESS_SCRATCH_H

#include "base/error.h"

/* Returns the new folder's path, for the caller to free; or NULL. */
char *ks_scratch_make(ks_error *err);

/* Removes this user's folders whose makers have ended. */
void ks_scratch_remove_stale(void);

#endif
