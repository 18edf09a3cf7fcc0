/* The CUDA Driver API, loaded at run time, and what its results mean to a sweep. */
#ifndef KS_BACKEND_CUDA_DRIVER_H
#define KS_BACKEND_CUDA_DRIVER_H

#include "backend/backend.h"
#include "base/library.h"

#include <cuda.h>

// clang-format off
#define KS_DRIVER_FUNCTIONS(X)                                                                     \
    X(cuInit) X(cuDriverGetVersion) X(cuGetErrorName) X(cuGetErrorString)                          \
    X(cuDeviceGetCount) X(cuDeviceGet) X(cuDeviceGetName) X(cuDeviceGetAttribute)                  \
    X(cuDeviceTotalMem) X(cuDevicePrimaryCtxRetain) X(cuCtxSetCurrent)                             \
    X(cuStreamCreate) X(cuStreamSynchronize) X(cuCtxResetPersistingL2Cache)                        \
    X(cuEventCreate) X(cuEventRecord)                                                              \
    X(cuMemAlloc) X(cuMemFree) X(cuMemHostAlloc) X(cuMemHostGetDevicePointer)                      \
    X(cuMemcpyHtoDAsync) X(cuMemcpyDtoHAsync) X(cuMemcpyDtoDAsync) X(cuMemsetD8Async)              \
    X(cuModuleLoadDataEx) X(cuModuleUnload) X(cuModuleGetFunction) X(cuModuleGetGlobal)            \
    X(cuFuncGetAttribute) X(cuFuncSetAttribute) X(cuOccupancyMaxActiveBlocksPerMultiprocessor)     \
    X(cuLaunchKernel)

/* Those that a sweep of plain kernels can do without. CUDA 12.0 has them too. */
#define KS_FEATURE_FUNCTIONS(X)                                                                    \
    X(cuLaunchKernelEx) X(cuOccupancyMaxActiveClusters) X(cuOccupancyMaxPotentialClusterSize)      \
    X(cuTensorMapEncodeTiled) X(cuArray3DCreate) X(cuArrayDestroy) X(cuMemcpy3DAsync)              \
    X(cuTexObjectCreate) X(cuTexObjectDestroy) X(cuSurfObjectCreate) X(cuSurfObjectDestroy)        \
    X(cuCtxGetCurrent) X(cuCtxGetId) X(cuCtxGetDevice) X(cuCtxSynchronize) X(cuStreamWaitEvent)    \
    X(cuCtxGetLimit) X(cuCtxGetCacheConfig) X(cuMemGetInfo) X(cuMemFreeHost)
// clang-format on

typedef struct {
    KS_DRIVER_FUNCTIONS(KS_FUNCTION_MEMBER)
    KS_FEATURE_FUNCTIONS(KS_FUNCTION_MEMBER)
    /* CUDA 12 and 13 give these two different names, so they are asked for by their own. */
    CUresult (*device_uuid)(CUuuid *uuid, CUdevice device);
    CUresult (*elapsed_ms)(float *time_ms, CUevent start, CUevent end);
    /* NULL before CUDA 12.5. */
    CUresult (*cuCtxRecordEvent)(CUcontext context, CUevent event);
    CUresult (*cuCtxWaitEvent)(CUcontext context, CUevent event);
    /* Only PyTorch's solutions need these. */
    CUresult (*share)(CUipcMemHandle *handle, CUdeviceptr address);
    CUresult (*attach)(CUdeviceptr *address, CUipcMemHandle handle, unsigned flags);
    CUresult (*detach)(CUdeviceptr address);
} ks_driver;

extern ks_driver ks_cu;

/* Loads the library and starts the driver. */
bool ks_driver_start(ks_error *err);

/* Keeps the first failure of a run of calls, so that they can be chained with &&. */
typedef struct {
    ks_fault fault;
    ks_error *err;
} ks_chain;

/* With may_refuse, a result that rejects the request is the request's fault, not the device's. */
bool ks_driver_check(ks_chain *chain, CUresult result, const char *name, bool may_refuse);

/* Whether the last failure said that a later process may fare better. */
bool ks_driver_is_recovering(void);

/* Waits for all the context's streams. */
bool ks_driver_wait(ks_chain *chain);

/* Fails for a reason that is not a driver's result, and is false. */
#define ks_chain_fail(chain, kind, ...)                                                            \
    ((chain)->fault = (kind), ks_fail((chain)->err, KS_FAILED, __VA_ARGS__))

#define KS_CU(chain, name, ...) ks_driver_check(chain, ks_cu.name(__VA_ARGS__), #name, false)
#define KS_CU_TRY(chain, name, ...) ks_driver_check(chain, ks_cu.name(__VA_ARGS__), #name, true)

#endif
