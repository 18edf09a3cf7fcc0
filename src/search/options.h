#ifndef KS_SEARCH_OPTIONS_H
#define KS_SEARCH_OPTIONS_H

#include "job/job.h"

enum { KS_SEARCH_PEERS = 4 }; /* other searches that one can learn from */

#define KS_WORTHY_GAIN 0.02 /* of the objective: a search that may stop goes on for no less */

typedef struct {
    ks_search_settings settings; /* the caller keeps the time limit and reads the hint */
    /* The shards of one search are disjoint, and share its budget. With `exhaustive` and `random`
     * they add up to exactly the unsharded search. A count of 0 means no sharding. */
    uint32_t shard_index, shard_count;
    /* Optional, for each parameter: it does not change the compiled program. `exhaustive` varies
     * these fastest, so that variants which share a compile come together. */
    const bool *inner;
    /* Unless it learns, it is told nothing after the first ask. So it need not remember what it
     * has proposed. */
    bool is_told_first;
} ks_search_options;

#endif
