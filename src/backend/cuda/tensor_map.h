/* Tensor maps, which tell the tensor memory accelerator (TMA) how an array is laid out. */
#ifndef KS_BACKEND_CUDA_TENSOR_MAP_H
#define KS_BACKEND_CUDA_TENSOR_MAP_H

#include "backend/cuda/driver.h"

/* Writes a CUtensorMap to `value`. It holds nothing that needs to be freed. */
bool ks_gpu_tensor_map(ks_chain *chain, const ks_device_info *gpu, const ks_view *view,
                       ks_address array, void *value);

#endif
