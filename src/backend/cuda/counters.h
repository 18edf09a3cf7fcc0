/* Hardware counters, by CUPTI's range profiler. A GPU counts only so many things at once, so one
 * set of values may take several passes, each of one launch. */
#ifndef KS_BACKEND_CUDA_COUNTERS_H
#define KS_BACKEND_CUDA_COUNTERS_H

#include "backend/cuda/driver.h"

typedef struct ks_gpu_counters ks_gpu_counters;

/* Copies the names. NULL on failure: with KS_BAD_INPUT if the GPU has no counter of one name. */
ks_gpu_counters *ks_gpu_counters_open(const char *const *names, size_t count, ks_error *err);
void ks_gpu_counters_close(ks_gpu_counters *counters); /* accepts NULL */

/* These go round the launch of a pass. A lone kernel is counted from its own start to its end, and
 * anything else from the one call to the other. After the last pass, *is_done and values are set.
 */
bool ks_gpu_counters_begin_pass(ks_gpu_counters *counters, bool is_lone_kernel, ks_error *err);
bool ks_gpu_counters_end_pass(ks_gpu_counters *counters, double *values, bool *is_done,
                              ks_error *err);

/* Gives up the passes so far, if any. */
void ks_gpu_counters_stop(ks_gpu_counters *counters);

#endif
