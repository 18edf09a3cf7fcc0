/* Finds the faults in candidates' own settings that show only beside the whole job. Private to
 * job_file/. */
#ifndef KS_JOB_FILE_CANDIDATE_TRIAL_H
#define KS_JOB_FILE_CANDIDATE_TRIAL_H

#include "job/job.h"
#include "job_file/known_faults.h"

/* Tries each candidate's restrictions and, if the job has its arguments, the first of its variants
 * in each workload. Adds those that fail to `known`, which then needs another reading. */
void ks_try_candidates(const ks_job *job, bool has_arguments, ks_known_faults *known);

/* The same for the job of one submitted line, whose fault is an error. */
bool ks_try_submitted(const ks_job *job, ks_error *err);

#endif
