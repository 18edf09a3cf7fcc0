/* Runs a search against a results file in place of a GPU, and writes the rows that it chose. */
#ifndef KS_REPLAY_REPLAY_H
#define KS_REPLAY_REPLAY_H

#include "replay/recorded_space.h"

typedef struct {
    const char *input_path, *output_path, *command;
    bool overwrite; /* an earlier replay is replaced even without it */
    ks_search_settings search;
    uint64_t in_flight;
    ks_objective objective;   /* its text is NULL to keep the file's */
    const ks_metric *metrics; /* added to the file's, or in place of those of the same name */
    size_t metric_count;
    const char *const *restrictions;
    size_t restriction_count;
} ks_replay_options;

/* The search of one workload on one device model. */
typedef struct {
    const char *workload, *device, *objective, *strategy;
    const ks_replayed *log; /* of what was tried */
    size_t tried, available;
    double found, best;    /* the objective: of what was tried, and of all. NaN if none is ok */
    size_t found_after;    /* results */
    double chance_of_gain; /* as the search saw it at the end */
} ks_replay_outcome;

/* Starts as {0}. */
typedef struct {
    ks_replay_outcome *outcomes;
    size_t count;
    bool unfinished; /* the input is of a run that did not end */
} ks_replay_report;

/* The output is not touched until every search has run. The report lives in arena. */
bool ks_replay(const ks_replay_options *options, ks_arena *arena, ks_replay_report *report,
               ks_error *err);

#endif
