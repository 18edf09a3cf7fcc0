/* Takes out of preprocessed code the functions that one kernel does not need. */
#ifndef KS_CXX_PRUNE_H
#define KS_CXX_PRUNE_H

#include "cxx/tokens.h"

typedef struct {
    ks_tokens code;
    bool found;       /* else nothing was taken out */
    bool is_template; /* the kernel is */
} ks_pruned;

/* `kernel` is its bare name or its mangled one. It goes by names, not types, and keeps whatever it
 * does not understand. Explicit instantiations of the kernel go too, if the caller adds its own. */
ks_pruned ks_prune(ks_tokens code, const char *kernel, bool drop_instantiations, ks_arena *arena);

#endif
