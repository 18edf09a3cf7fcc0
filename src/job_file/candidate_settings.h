/* What a candidate's `ksweep` object says about its variants. The job's parameters are `id` and
 * then those of all its candidates, so every variant has the same slots. */
#ifndef KS_JOB_FILE_CANDIDATE_SETTINGS_H
#define KS_JOB_FILE_CANDIDATE_SETTINGS_H

#include "job/job.h"

#include <math.h>

#define KS_NO_VALUE ks_float(NAN) /* of a parameter that the candidate does not have */
#define KS_EVERY_WORKLOAD SIZE_MAX

typedef struct {
    ks_param param;
    size_t slot;
    const ks_value *values; /* a list for each workload that the candidate may run in */
} ks_own_param;

typedef struct ks_own_settings {
    size_t candidate; /* its index among the ids */
    size_t workload;
    const ks_own_param *params;
    size_t param_count;
    const ks_rule *restrictions;
    size_t restriction_count;
    bool has_call; /* the object says what to run, or how */
    const char *where;
} ks_own_settings;

static inline bool ks_runs_in(const ks_own_settings *own, size_t workload)
{
    return own->workload == KS_EVERY_WORKLOAD || own->workload == workload;
}

static inline ks_value ks_own_values(const ks_own_settings *own, size_t param, size_t workload)
{
    return own->params[param].values[own->workload == KS_EVERY_WORKLOAD ? workload : 0];
}

/* The job as one candidate sees it: with its parameters and restrictions. Those of the others keep
 * their slots, but have no names. It borrows from both. */
ks_job *ks_job_of_candidate(const ks_job *job, const ks_own_settings *own, ks_arena *arena);

/* One of the job's workloads with the candidate's values alone. With no `own`, with every id. */
ks_workload ks_workload_of_candidate(const ks_job *job, const ks_own_settings *own, size_t workload,
                                     ks_arena *arena);

/* The job with that workload alone, as the candidate sees it. */
ks_job *ks_job_narrowed(const ks_job *job, const ks_own_settings *own, size_t workload,
                        ks_arena *arena);

#endif
