/* Runs and times launches of any plan, however long, and whatever its host functions do.
 *
 * The steps are queued in parts. Each part waits behind the gate: a kernel that spins until the
 * host has queued all of it, so that the times have none of the host's delays. The gate soon gives
 * up. A host that waits for the GPU meanwhile, as every launch does under a profiler, is only
 * delayed.
 *
 * A plan with a host function runs on the default stream, as most functions do. Every other stream
 * is made to wait for that one before the call, and is waited for after it. */
#ifndef KS_BACKEND_CUDA_STEPPER_H
#define KS_BACKEND_CUDA_STEPPER_H

#include "backend/cuda/scene.h"

typedef struct ks_gpu_stepper ks_gpu_stepper; /* released with free() */

typedef enum {
    KS_STEP_FIRST, /* one time by events, with the host's delays in it; before the others */
    KS_STEP_WHOLE, /* one time */
    KS_STEP_EACH,  /* a time for each step */
} ks_stepping;

/* Borrows scene, and works on its stream. NULL on failure. */
ks_gpu_stepper *ks_gpu_stepper_create(ks_chain *chain, const ks_gpu_scene *scene);

/* `hold` is the kernel ks_hold; until it is given there is no gate. A stepper that `traces` times
 * by trace.h in place of events. Its times are then only complete after ks_trace_settle. */
void ks_gpu_stepper_set_up(ks_gpu_stepper *stepper, CUfunction hold, bool traces);

/* These follow the work that is on that stream, and wait. The first two do not set the scene. */
bool ks_gpu_step_through(ks_chain *chain, ks_gpu_stepper *stepper, const ks_launch_order *order,
                         ks_stepping how, double *times_ms);
bool ks_gpu_step_repeatedly(ks_chain *chain, ks_gpu_stepper *stepper, const ks_launch_order *order,
                            size_t count, double *total_ms); /* by events */

/* Times up to KS_MAX_BATCH launches of a plan without functions, scenes and all behind one gate. */
bool ks_gpu_step_batch(ks_chain *chain, ks_gpu_stepper *stepper, const ks_launch_order *order,
                       size_t count, double *times_ms);

#endif
