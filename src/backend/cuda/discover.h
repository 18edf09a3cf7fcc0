/* Which GPUs this process can see. */
#ifndef KS_BACKEND_CUDA_DISCOVER_H
#define KS_BACKEND_CUDA_DISCOVER_H

#include "backend/cuda/driver.h"

size_t ks_gpu_list(ks_device_info *devices, ks_error *err);
bool ks_gpu_find(ks_chain *chain, const char *uuid, CUdevice *handle, ks_device_info *info);
void ks_gpu_single_out(const ks_device_info *device, ks_buf *setting);

#endif
