/* Takes out of preprocessed code the functions that one kernel does not need. */
#ifndef KS_FORMATS_SOURCE_PRUNE_H
#define KS_FORMATS_SOURCE_PRUNE_H

#include "formats/source/lexemes.h"

typedef struct {
    ks_lexemes code;
    bool found;       /* else nothing was taken out */
    bool is_template; /* the kernel is */
} ks_pruned;

/* `kernel` is its bare name or its mangled one. It goes by names, not types, and keeps whatever it
 * does not understand. Explicit instantiations of the kernel go too, if the caller adds its own. */
ks_pruned ks_prune(ks_lexemes code, const char *kernel, bool drop_instantiations, ks_arena *arena);

#endif
