/* Private to search/: what a strategy is, and what the search gives it to work with. */
#ifndef KS_SEARCH_STRATEGY_H
#define KS_SEARCH_STRATEGY_H

#include "search/trials.h"

/* Every candidate of a space, in an order that no result changes. */
typedef struct ks_sequence {
    /* False at the end. Repeats are possible only past KS_MAX_RANK candidates, and there rare. */
    bool (*next)(struct ks_sequence *self, uint32_t *candidate);
    void (*destroy)(struct ks_sequence *self);
} ks_sequence;

/* A strategy is either a fixed sequence, or learns: one file, and one row in strategies.c. */
typedef struct ks_strategy {
    const char *name;
    const char *const *aliases; /* other tuners' names for it; ends with NULL */

    /* Of one that does not learn. */
    ks_sequence *(*sequence)(const ks_space *space, const ks_search_options *options);

    /* Of one that learns. It is created at the first ask, when the trials hold any resumed rows and
     * hints. Whatever it allocates in their arena is released with them. */
    void *(*create)(ks_trials *trials);
    /* Gives a spot for which ks_trials_is_new holds, and which becomes the next trial. If it finds
     * none with bounded work it returns false, and a random one becomes the next trial instead. */
    bool (*propose)(void *state, uint32_t *spot);
    void (*learn)(void *state, size_t trial); /* optional: a result has come, after creation */
} ks_strategy;

extern const ks_strategy ks_exhaustive, ks_random, ks_genetic, ks_annealing, ks_local, ks_pso,
    ks_bayes, ks_auto;

#endif
