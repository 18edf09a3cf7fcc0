/* Runs and times one launch of any plan, however long, and whatever its host functions do.
 *
 * The steps are queued in parts. Each part waits behind a kernel that spins until the host has
 * queued all of it, so the time has none of the host's delays. Unlike the gate of launch.h, that
 * kernel soon gives up, and a host that waits for the GPU meanwhile is only delayed.
 *
 * A plan with a host function runs on the default stream, as most functions do. Every other stream
 * is made to wait for that one before the call, and is waited for after it. */
#ifndef KS_BACKEND_CUDA_STEPPER_H
#define KS_BACKEND_CUDA_STEPPER_H

#include "backend/cuda/driver.h"

typedef struct ks_gpu_stepper ks_gpu_stepper; /* released with free() */

typedef enum {
    KS_STEP_FIRST, /* one time, with the host's delays in it; this comes before the others */
    KS_STEP_WHOLE, /* one time */
    KS_STEP_EACH,  /* a time for each step */
} ks_stepping;

/* Borrows gpu. `hold` is the kernel ks_hold, or NULL to hold nothing. NULL on failure. */
ks_gpu_stepper *ks_gpu_stepper_create(ks_chain *chain, const ks_device_info *gpu, CUstream stream,
                                      CUfunction hold);

/* Both follow the work that is on that stream, and wait. They make no restores or flushes. */
bool ks_gpu_step_through(ks_chain *chain, ks_gpu_stepper *stepper, const ks_launch_order *order,
                         ks_stepping how, double *times_ms);
bool ks_gpu_step_repeatedly(ks_chain *chain, ks_gpu_stepper *stepper, const ks_launch_order *order,
                            size_t count, double *total_ms);

#endif
