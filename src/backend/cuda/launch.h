/* Launches a plan's steps, and times them with events.
 *
 * Samples are queued behind a gate, a word of pinned memory that the stream waits on, and released
 * together. The GPU then never waits for the host between an event and its kernel, however busy
 * the host's cores are. A plan that cannot safely wait there goes through stepper.h. */
#ifndef KS_BACKEND_CUDA_LAUNCH_H
#define KS_BACKEND_CUDA_LAUNCH_H

#include "backend/cuda/driver.h"

typedef struct ks_gpu_launcher ks_gpu_launcher;

/* Borrows gpu. NULL on failure. */
ks_gpu_launcher *ks_gpu_launcher_create(ks_chain *chain, CUdevice handle, CUstream stream,
                                        const ks_device_info *gpu);
void ks_gpu_launcher_destroy(ks_gpu_launcher *launcher); /* accepts NULL */

/* Gives the kernel that stepper.h needs. This comes before any launch. */
void ks_gpu_launcher_hold_with(ks_gpu_launcher *launcher, CUfunction hold);

/* Obtains all that the order needs, or refuses it. This comes before ks_gpu_launch. */
ks_fault ks_gpu_prepare(ks_gpu_launcher *launcher, const ks_launch_order *order, ks_error *err);

/* As in backend.h, but an occupancy that is not known is left alone. */
ks_fault ks_gpu_launch(ks_gpu_launcher *launcher, const ks_launch_order *order, double *time_ms,
                       double *occupancy, ks_error *err);
ks_fault ks_gpu_sample(ks_gpu_launcher *launcher, const ks_launch_order *order, size_t count,
                       double *times_ms, ks_error *err);
ks_fault ks_gpu_time_steps(ks_gpu_launcher *launcher, const ks_launch_order *order,
                           double *times_ms, ks_error *err);
ks_fault ks_gpu_repeat(ks_gpu_launcher *launcher, const ks_launch_order *order, size_t count,
                       double *total_ms, ks_error *err);

#endif
