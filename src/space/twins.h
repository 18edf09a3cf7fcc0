/* Finds the workloads that have one space, without building any. */
#ifndef KS_SPACE_TWINS_H
#define KS_SPACE_TWINS_H

#include "job/job.h"

/* For each workload, the first whose space is surely the same: itself, if there is none before it.
 * The caller frees the result. */
size_t *ks_find_twins(const ks_job *job);

#endif
