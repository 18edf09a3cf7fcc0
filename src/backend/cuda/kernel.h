/* Starts the steps that are kernels, and explains why the driver refuses one. */
#ifndef KS_BACKEND_CUDA_KERNEL_H
#define KS_BACKEND_CUDA_KERNEL_H

#include "backend/cuda/driver.h"

/* Lets the kernel of step `index` have the shared memory and the cluster that the step needs. */
bool ks_gpu_kernel_prepare(ks_chain *chain, const ks_device_info *gpu, const ks_launch_order *order,
                           size_t index);

bool ks_gpu_kernel_start(ks_chain *chain, const ks_device_info *gpu, const ks_launch_order *order,
                         size_t index, CUstream stream);

/* Gives how many threads, in whole warps, fit on a multiprocessor; 0 if that is not known. */
bool ks_gpu_kernel_residents(ks_chain *chain, const ks_device_info *gpu, const ks_device_step *step,
                             int *threads);

/* Says in the chain's message which of several steps has failed. Always false. */
bool ks_gpu_step_failed(ks_chain *chain, const ks_launch_order *order, size_t index);

#endif
