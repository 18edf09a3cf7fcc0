/* A program with host functions: a shared library, as variant/function_library.h describes it.
 * Whatever runs its code fails with KS_FAULT_KERNEL if that code takes the context away. */
#ifndef KS_BACKEND_CUDA_LIBRARY_H
#define KS_BACKEND_CUDA_LIBRARY_H

#include "backend/cuda/driver.h"

typedef struct ks_gpu_library ks_gpu_library;

bool ks_is_gpu_library(ks_bytes binary); /* and not a cubin or PTX */

/* NULL on failure. The libraries that it needs stay loaded, since they are slow to start. */
ks_gpu_library *ks_gpu_library_load(ks_chain *chain, ks_bytes binary);

/* Frees the struct, and says whether the library has left the process. With keep_code, for threads
 * that may be running it, only its handles are destroyed. */
bool ks_gpu_library_unload(ks_chain *chain, ks_gpu_library *library, bool keep_code);

/* Gives a CUfunction, or a host function for ks_gpu_function_call. */
bool ks_gpu_library_entry(ks_chain *chain, const ks_gpu_library *library, size_t index,
                          void **entry, bool *is_function);
bool ks_gpu_library_symbol(ks_chain *chain, const ks_gpu_library *library, const char *mangled,
                           ks_address *address, size_t *bytes);

/* An error that the function returns is KS_FAULT_REFUSED. It does not wait for the GPU. */
bool ks_gpu_function_call(ks_chain *chain, const ks_device_step *step, CUstream stream);

#endif
