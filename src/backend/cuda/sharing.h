/* GPU memory that several processes reach. The functions are backend.h's. */
#ifndef KS_BACKEND_CUDA_SHARING_H
#define KS_BACKEND_CUDA_SHARING_H

#include "backend/cuda/driver.h"

ks_fault ks_gpu_share(ks_device *gpu, size_t bytes, ks_shared_memory *memory, ks_address *address,
                      ks_error *err);
ks_fault ks_gpu_attach(ks_device *gpu, const ks_shared_memory *memory, ks_address *address,
                       ks_error *err);
ks_fault ks_gpu_detach(ks_device *gpu, ks_address address, bool is_owner, ks_error *err);

#endif
