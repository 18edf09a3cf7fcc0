/* Decides which of a file's rows stand, and tells the searches and the leaders about them. */
#ifndef KS_SWEEP_RESUME_H
#define KS_SWEEP_RESUME_H

#include "store/results.h"
#include "sweep/client.h"
#include "sweep/leaders.h"
#include "sweep/program_table.h"
#include "sweep/proposer.h"

typedef struct {
    const ks_prepared_job *job;
    const ks_sweep_options *options;
    const ks_lanes *lanes;
    const ks_program_table *programs;
    ks_proposer *proposer;
    ks_leaders *leaders;
    const char *compilers; /* as the cluster has them */
    const ks_observer *observer;
    ks_client *client; /* or NULL */
} ks_resume_parts;

/* What earlier runs left. */
typedef struct {
    uint64_t rows, failed; /* of those that stand */
    bool any_succeeded;    /* at what this run does: compiling, or measuring */
    bool any_ran;
} ks_earlier;

/* Adds to *earlier. Tells the observer of failures that no longer stand because they were built
 * otherwise. Fails for a candidate that has changed under its id. */
bool ks_resume(const ks_resume_parts *parts, ks_results *previous, ks_earlier *earlier,
               ks_error *err);

#endif
