/* Launches the kernels of embed/checks.cu, so that no output has to leave the GPU. */
#ifndef KS_BACKEND_CUDA_INSPECT_H
#define KS_BACKEND_CUDA_INSPECT_H

#include "backend/cuda/driver.h"

typedef struct ks_gpu_checks ks_gpu_checks; /* released with free() */

ks_program ks_gpu_checks_program(ks_file *header);

/* Takes that program's binary. NULL on failure. */
ks_gpu_checks *ks_gpu_checks_load(ks_chain *chain, CUstream stream, const ks_device_info *gpu,
                                  ks_bytes binary);

/* That program's kernels for timing: see stepper.h and scene.h. */
typedef struct {
    CUfunction hold, sweep;
} ks_gpu_aids;

ks_gpu_aids ks_gpu_aids_of(const ks_gpu_checks *checks);

/* As in backend.h. */
ks_fault ks_gpu_gather(ks_gpu_checks *checks, const ks_gathering *gathering, ks_error *err);
ks_fault ks_gpu_poison(ks_gpu_checks *checks, const ks_comparison *comparison, ks_error *err);
ks_fault ks_gpu_inspect(ks_gpu_checks *checks, const ks_inspection *inspection, ks_error *err);

#endif
