/* The measured rows of one workload on one device model, as a space that a search can be run in. */
#ifndef KS_REPLAY_RECORDED_SPACE_H
#define KS_REPLAY_RECORDED_SPACE_H

#include "search/search.h"
#include "store/results.h"
#include "store/scorer.h"

typedef struct {
    size_t row;       /* in the file */
    double cost;      /* NaN for a failure */
    double work_s;    /* what compiling and running it took; NaN if the file does not say */
    double compile_s; /* the part of that in which it can be withdrawn */
    ks_demand demand;
} ks_recorded_row;

typedef struct {
    ks_space *space;          /* NULL when no row is left */
    ks_recorded_row *records; /* by the rank of their points */
    size_t count;
} ks_recorded_space;

typedef struct {
    int32_t workload, device; /* any device of the model; rows with no device count for all */
    ks_scorer *scorer;
    const ks_expr *const *restrictions; /* parsed by the scorer */
    size_t restriction_count;
} ks_recorded_space_options;

/* The order of the file's rows leaves no trace in the space, which the caller destroys. The rest
 * lives in arena. */
bool ks_recorded_space_load(ks_results *results, const ks_recorded_space_options *options,
                            ks_arena *arena, ks_recorded_space *recording, ks_error *err);

typedef struct {
    const ks_recorded_row *record;
    int64_t proposal;
    int32_t worker;
    double elapsed_s; /* simulated; NaN unless every record has its work_s */
} ks_replayed;

/* Runs a search to its end as `workers` workers would, each busy with a variant for as long as it
 * took when it was recorded, or all equally long if that is not known. Stops asking at a simulated
 * time limit, unless that is 0, and withdraws the variants that the search has no patience for.
 * `log` has room for every record, and is filled in order of arrival.
 */
bool ks_recorded_space_play(const ks_recorded_space *recording, ks_search *search, size_t workers,
                            double time_limit_s, ks_replayed *log, size_t *count, ks_error *err);

#endif
