/* Loads a job again from what a results file keeps of it, to make one of its variants. */
#ifndef KS_JOB_FILE_STORED_JOB_H
#define KS_JOB_FILE_STORED_JOB_H

#include "job_file/load.h"

typedef struct {
    const char *path, *text;
    const ks_constant *constants; /* of the variant's workload, which --set may have changed */
    const ks_value *values;
    size_t constant_count;
} ks_stored_job;

/* Every workload of the result has those constants. It has no reference, search or metrics. */
ks_job *ks_job_reload(const ks_stored_job *stored, ks_job_options options, ks_error *err);

/* Fills the constants' slots of a reloaded job. */
void ks_stored_job_bind(const ks_stored_job *stored, const ks_job *job, ks_value *slots);

#endif
