/* A job, with all that can be built and checked from it before anything is compiled. */
#ifndef KS_SWEEP_PREPARED_JOB_H
#define KS_SWEEP_PREPARED_JOB_H

#include "base/observer.h"
#include "job_file/load.h"
#include "source/source.h"
#include "store/scorer.h"

typedef struct {
    ks_job *job;
    ks_source *source;
    ks_manifest manifest;
    ks_scorer *scorer;
    ks_arena arena;
} ks_prepared_job;

/* Finds what it can of a bad job, and tells the observer of what looks like a slip. */
ks_prepared_job *ks_prepared_job_open(const char *path, const ks_job_options *options,
                                      const ks_observer *observer, ks_error *err);
void ks_prepared_job_close(ks_prepared_job *prepared); /* accepts NULL */

#endif
