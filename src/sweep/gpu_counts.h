/* Opens a job for the GPUs of a run, which may differ in their count of multiprocessors. */
#ifndef KS_SWEEP_GPU_COUNTS_H
#define KS_SWEEP_GPU_COUNTS_H

#include "cluster/members.h"
#include "sweep/prepared_job.h"

/* The job once for each count. The first is the sweep's, and its source knows of the others
 * (ks_source_on). Starts as {0}. */
typedef struct {
    ks_prepared_job **items;
    size_t count, capacity;
} ks_job_copies;

/* For a command with no GPU, or a job that may not need one. Says what count it has assumed. */
bool ks_open_without_gpus(ks_job_copies *copies, const char *path, const ks_job_options *options,
                          const ks_observer *observer, ks_error *err);

/* Some rank must have a device. Refuses counts that differ, if all rows must share one. */
bool ks_open_for_gpus(ks_job_copies *copies, const char *path, ks_job_options options,
                      const ks_cluster *cluster, const ks_observer *observer, ks_error *err);

/* One of those two, as the job needs, and without a word. */
bool ks_open_like_rank_0(ks_job_copies *copies, const char *path, const ks_job_options *options,
                         const ks_cluster *cluster, ks_error *err);

void ks_job_copies_free(ks_job_copies *copies);

/* Does nothing for a job that did not need the count. */
void ks_tell_assumed_count(const ks_job *job, const ks_observer *observer);

#endif
