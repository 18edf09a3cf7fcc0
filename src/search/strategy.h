/* Private to search/: what a strategy is, and what the search gives it to work with. */
#ifndef KS_SEARCH_STRATEGY_H
#define KS_SEARCH_STRATEGY_H

#include "search/trials.h"

/* A strategy is either a fixed sequence, or learns: one file, and one row in strategies.c. */
typedef struct ks_strategy {
    const char *name;
    const char *const *aliases; /* other tuners' names for it; ends with NULL */

    /* Of one that does not learn: every candidate, in an order that no result changes. */
    void *(*start)(const ks_space *space, const ks_search_options *options);
    /* False at the end. Repeats are possible only past KS_MAX_RANK candidates, and there rare. */
    bool (*next)(void *sequence, uint32_t *candidate);
    void (*skip)(void *sequence, uint64_t count); /* of a new one, below KS_MAX_RANK candidates */
    void (*stop)(void *sequence);

    /* Of one that learns. Its state, if it needs any, is created at the first ask, when the trials
     * hold any resumed rows and hints. What it allocates in their arena is released with them. */
    void *(*create)(ks_trials *trials);
    /* Gives a spot for which ks_trials_is_new holds, and which becomes the next trial. If it finds
     * none with bounded work it returns false, and a random one becomes the next trial instead. */
    bool (*propose)(ks_trials *trials, void *state, uint32_t *spot);
    /* Optional: a result has come, after creation. */
    void (*learn)(ks_trials *trials, void *state, size_t trial);
} ks_strategy;

extern const ks_strategy ks_exhaustive, ks_random, ks_genetic, ks_annealing, ks_local, ks_pso,
    ks_bayes, ks_auto;

#endif
