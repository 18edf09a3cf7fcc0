/* Launches a plan's steps, and times them with CUPTI or with events. */
#ifndef KS_BACKEND_CUDA_LAUNCH_H
#define KS_BACKEND_CUDA_LAUNCH_H

#include "backend/cuda/counters.h"
#include "backend/cuda/inspect.h"

typedef struct ks_gpu_launcher ks_gpu_launcher;

/* Borrows gpu. NULL on failure. */
ks_gpu_launcher *ks_gpu_launcher_create(ks_chain *chain, CUdevice handle, CUstream stream,
                                        const ks_device_info *gpu);
void ks_gpu_launcher_destroy(ks_gpu_launcher *launcher); /* accepts NULL */

/* This comes before any of the functions below but the next two. */
void ks_gpu_launcher_give_aids(ks_gpu_launcher *launcher, ks_gpu_aids aids);

/* Obtains all that the order needs, or refuses it. This comes before its launches. */
ks_fault ks_gpu_prepare(ks_gpu_launcher *launcher, const ks_launch_order *order, ks_error *err);

/* As in backend.h, but an occupancy that is not known is left alone. */
ks_fault ks_gpu_launch(ks_gpu_launcher *launcher, const ks_launch_order *order, double *time_ms,
                       double *occupancy, ks_error *err);
ks_timer ks_gpu_use_timer(ks_gpu_launcher *launcher, ks_timer wanted, ks_error *why_not);
ks_fault ks_gpu_sample(ks_gpu_launcher *launcher, const ks_launch_order *order, size_t count,
                       double *times_ms, ks_error *err);
ks_fault ks_gpu_time_steps(ks_gpu_launcher *launcher, const ks_launch_order *order,
                           double *times_ms, ks_error *err);
ks_fault ks_gpu_repeat(ks_gpu_launcher *launcher, const ks_launch_order *order, size_t count,
                       double *total_ms, ks_error *err);
ks_fault ks_gpu_count(ks_gpu_launcher *launcher, ks_gpu_counters *counters,
                      const ks_launch_order *order, ks_count *count, ks_error *err);
ks_fault ks_gpu_find_late_work(ks_gpu_launcher *launcher, bool *found, ks_error *err);

#endif
