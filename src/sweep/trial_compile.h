/* Compiles one variant of a job, and its reference, and holds them against the job's arguments. */
#ifndef KS_SWEEP_TRIAL_COMPILE_H
#define KS_SWEEP_TRIAL_COMPILE_H

#include "sweep/prepared_job.h"

/* Adds a line about each to `report`. A failed compile is KS_FAILED, a mismatch KS_BAD_INPUT. */
bool ks_trial_compile(const ks_prepared_job *prepared, const char *arch, ks_buf *report,
                      ks_error *err);

#endif
