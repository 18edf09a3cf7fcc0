/* Strategies behind one ask/tell interface. They do no I/O, take results in any order, and never
 * propose a point twice, or one that they have been told about. */
#ifndef KS_SEARCH_SEARCH_H
#define KS_SEARCH_SEARCH_H

#include "space/space.h"

typedef struct ks_search ks_search;

typedef struct {
    ks_search_settings settings; /* the caller keeps the time limit and reads the hint */
    /* The shards of one search are disjoint, and share its budget. With `exhaustive` and `random`
     * they add up to exactly the unsharded search. A count of 0 means no sharding. */
    uint32_t shard_index, shard_count;
    /* Optional, for each parameter: it does not change the compiled program. `exhaustive` varies
     * these fastest, so that variants which share a compile come together. */
    const bool *inner;
} ks_search_options;

typedef enum {
    KS_ASK_READY,
    KS_ASK_WAIT, /* nothing now: ask again later. Also ends a long run of skipped points. */
    KS_ASK_DONE,
    KS_ASK_FAILED,
} ks_ask;

/* The canonical name of the strategy that these settings choose: with none named, `auto` if there
 * is any budget and `exhaustive` if not. NULL, with err filled, for an unknown name. */
const char *ks_search_strategy(const ks_search_settings *settings, ks_error *err);
const char *ks_search_strategy_at(size_t index); /* its name, or NULL past the last */

/* Borrows space. */
ks_search *ks_search_create(const ks_space *space, const ks_search_options *options, ks_error *err);
void ks_search_destroy(ks_search *search); /* accepts NULL */

ks_ask ks_search_ask(ks_search *search, uint32_t *point, ks_error *err);

/* A lower cost is better, and may be negative; NaN is a failure. A point that was never asked for,
 * such as a row of a resumed file, is learnt from and spends budget like any other. */
void ks_search_tell(ks_search *search, const uint32_t *point, double cost);

/* A cost from another GPU or problem size: guidance that spends no budget. Before the first ask. */
void ks_search_hint(ks_search *search, const uint32_t *point, double cost);

bool ks_search_learns(const ks_search *search);  /* its proposals depend on the costs */
double ks_search_total(const ks_search *search); /* points it will have been told by the end */

#endif
