/* Launches a plan's steps, and times them with events.
 *
 * Samples are queued behind a gate, a word of pinned memory that the stream waits on, and released
 * together. The GPU then never waits for the host between an event and its kernel, however busy
 * the host's cores are. */
#ifndef KS_BACKEND_CUDA_LAUNCH_H
#define KS_BACKEND_CUDA_LAUNCH_H

#include "backend/cuda/driver.h"

typedef struct ks_gpu_launcher ks_gpu_launcher; /* released with free() */

/* NULL on failure. */
ks_gpu_launcher *ks_gpu_launcher_create(ks_chain *chain, CUdevice handle, CUstream stream,
                                        const ks_device_info *gpu);

/* As in backend.h. Each step's kernel is a CUfunction. */
ks_fault ks_gpu_launch(ks_gpu_launcher *launcher, const ks_launch_order *order, double *time_ms,
                       double *occupancy, ks_error *err);
ks_fault ks_gpu_sample(ks_gpu_launcher *launcher, const ks_launch_order *order, size_t count,
                       double *times_ms, ks_error *err);
ks_fault ks_gpu_repeat(ks_gpu_launcher *launcher, const ks_launch_order *order, size_t count,
                       double *total_ms, ks_error *err);

#endif
