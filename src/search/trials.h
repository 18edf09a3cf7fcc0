/* Private to search/: what a learning strategy knows.
 *
 * Strategies work with spots, not points. A spot leaves out the parameters that have one value, and
 * gives each of the others, its axes, a level: the value's place in rising order. So neighbouring
 * levels are neighbouring values, however the job lists them. */
#ifndef KS_SEARCH_TRIALS_H
#define KS_SEARCH_TRIALS_H

#include "base/map.h"
#include "search/demand.h"
#include "search/forecast.h"
#include "search/options.h"
#include "space/space.h"

enum { KS_MOST_LEADERS = 64 };

typedef struct {
    size_t param;
    uint32_t levels;
    bool ordered;             /* its values are numbers */
    const uint32_t *index_of; /* of each level, in the parameter's list */
    const uint32_t *level_of; /* the reverse */
} ks_axis;

typedef struct {
    const uint32_t *spot;
    double cost; /* INFINITY for a failure, and while it is pending */
    bool pending;
    bool withdrawn;   /* it ended without a result, so it only looks like a failure */
    bool passed_over; /* its cost is another's */
    float work_s;     /* what it took to compile and measure, or 0 */
    ks_demand demand;
    size_t arrival; /* how many had ended when it did, itself included */
    void *agent;    /* the part of the strategy that proposed it, or NULL */
} ks_trial;

typedef struct ks_trials {
    const ks_space *space;
    ks_axis *axes;
    size_t axis_count;
    double budget; /* trials in all, at most; may be far more than a time limit allows */
    ks_rng rng;
    ks_arena arena;

    ks_trial *all; /* in the order they were asked for or told; moves as it grows */
    size_t count, pending_count;
    size_t leaders[KS_MOST_LEADERS]; /* the best trials that succeeded, lowest cost first */
    size_t leader_count;
    void *next_agent; /* a strategy may set it, for the trial that it is proposing */
    ks_trial *hints;  /* from the first ask on, the lowest cost comes first */
    size_t hint_count;
    const struct ks_trials *peers[KS_SEARCH_PEERS]; /* searches of the same parameters */
    size_t peer_count;

    ks_forecast *forecast; /* of the seconds that a point takes; NULL until one has been timed */
    double left_s;         /* infinite without a time limit */
    bool is_hurried;       /* what a trial takes counts against it */

    /* For trials.c and moves.c alone. */
    size_t capacity, hint_capacity;
    ks_map by_key, hints_by_key;
    uint32_t *point, *origin; /* scratch */
    uint32_t shard_index, shard_count;
} ks_trials;

#define KS_NO_TRIAL ((size_t)KS_ABSENT)

ks_trials *ks_trials_create(const ks_space *space, const ks_search_options *options, double budget);
void ks_trials_destroy(ks_trials *trials); /* accepts NULL */

void ks_trials_to_point(const ks_trials *trials, const uint32_t *spot, uint32_t *point);
void ks_trials_to_spot(const ks_trials *trials, const uint32_t *point, uint32_t *spot);
uint32_t *ks_trials_new_spot(ks_trials *trials); /* in the arena */
void ks_trials_copy_spot(const ks_trials *trials, uint32_t *to, const uint32_t *from);

/* Finds the spot with the same values as a peer's. It need not be valid here. */
bool ks_trials_translate(const ks_trials *trials, const ks_trials *peer, const uint32_t *theirs,
                         uint32_t *spot);

size_t ks_trials_add(ks_trials *trials, const uint32_t *spot); /* as pending */
void ks_trials_finish(ks_trials *trials, size_t trial, double cost);
void ks_trials_learn_time(ks_trials *trials, const uint32_t *point, double seconds);
void ks_trials_add_hint(ks_trials *trials, const uint32_t *spot, double cost);
void ks_trials_sort_hints(ks_trials *trials);

bool ks_trial_has_failed(const ks_trial *trial);
double ks_trials_cost(const ks_trials *trials, size_t trial); /* INFINITY for KS_NO_TRIAL */
double ks_trials_forecast_s(const ks_trials *trials, const uint32_t *spot); /* 0 if none is timed */

size_t ks_trials_best(const ks_trials *trials);                            /* or KS_NO_TRIAL */
size_t ks_trials_find(const ks_trials *trials, const uint32_t *spot);      /* or KS_NO_TRIAL */
size_t ks_trials_find_hint(const ks_trials *trials, const uint32_t *spot); /* once sorted */
bool ks_trials_owns(const ks_trials *trials, const uint32_t *spot);        /* it is this shard's */
bool ks_trials_is_valid(const ks_trials *trials, const uint32_t *spot);
bool ks_trials_is_new(const ks_trials *trials, const uint32_t *spot); /* valid, owned, untried */

#endif
