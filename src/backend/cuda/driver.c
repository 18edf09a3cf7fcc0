#include "backend/cuda/driver.h"

#include <dlfcn.h>

/* CUDA 12.0's header lacks this one. A kernel ended without freeing its tensor memory. */
enum { TENSOR_MEMORY_LEAK = 721 };

ks_driver ks_cu;
static bool is_recovering;

bool ks_driver_start(ks_error *err)
{
    void *library = dlopen("libcuda.so.1", RTLD_LAZY);
    if (!library)
        return ks_fail(err, KS_FAILED, "no NVIDIA driver: %s", dlerror());
    const char *missing = NULL;
#define BIND(name) ks_library_bind(library, KS_QUOTE(name), &ks_cu.name, &missing);
    KS_DRIVER_FUNCTIONS(BIND)
    KS_FEATURE_FUNCTIONS(BIND)
#undef BIND
    ks_library_bind(library, "cuDeviceGetUuid_v2", &ks_cu.device_uuid, &missing);
    ks_library_bind(library, "cuEventElapsedTime", &ks_cu.elapsed_ms, &missing);
    ks_library_bind(library, "cuCtxRecordEvent", &ks_cu.cuCtxRecordEvent, NULL);
    ks_library_bind(library, "cuCtxWaitEvent", &ks_cu.cuCtxWaitEvent, NULL);
    ks_library_bind(library, "cuIpcGetMemHandle", &ks_cu.share, NULL);
    ks_library_bind(library, "cuIpcOpenMemHandle_v2", &ks_cu.attach, NULL);
    ks_library_bind(library, "cuIpcCloseMemHandle", &ks_cu.detach, NULL);
    if (missing)
        return ks_fail(err, KS_FAILED,
                       "the NVIDIA driver has no %s; ksweep needs one for CUDA 12 or later",
                       missing);
    return KS_CU(&(ks_chain){.err = err}, cuInit, 0);
}

/* Of the errors that end a context, those that hardware can also cause (ECC, NVLink, a contained
 * error) or another process (MPS) stay the device's. A plan that keeps causing one is blamed. */
static ks_fault fault_of(CUresult result, bool may_refuse)
{
    switch ((int)result) {
    case CUDA_ERROR_OUT_OF_MEMORY:
        return KS_FAULT_MEMORY;
    case CUDA_ERROR_ILLEGAL_ADDRESS:
    case CUDA_ERROR_MISALIGNED_ADDRESS:
    case CUDA_ERROR_INVALID_ADDRESS_SPACE:
    case CUDA_ERROR_ILLEGAL_INSTRUCTION:
    case CUDA_ERROR_INVALID_PC:
    case CUDA_ERROR_HARDWARE_STACK_ERROR:
    case CUDA_ERROR_ASSERT:
    case CUDA_ERROR_LAUNCH_FAILED:
    case CUDA_ERROR_LAUNCH_TIMEOUT:
    case TENSOR_MEMORY_LEAK:
        return KS_FAULT_KERNEL;
    case CUDA_ERROR_INVALID_VALUE:
    case CUDA_ERROR_LAUNCH_OUT_OF_RESOURCES:
    case CUDA_ERROR_INVALID_CLUSTER_SIZE:
    case CUDA_ERROR_COOPERATIVE_LAUNCH_TOO_LARGE:
    case CUDA_ERROR_INVALID_IMAGE:
    case CUDA_ERROR_INVALID_PTX:
    case CUDA_ERROR_INVALID_SOURCE:
    case CUDA_ERROR_UNSUPPORTED_PTX_VERSION:
    case CUDA_ERROR_NO_BINARY_FOR_GPU:
    case CUDA_ERROR_SHARED_OBJECT_SYMBOL_NOT_FOUND:
    case CUDA_ERROR_LAUNCH_INCOMPATIBLE_TEXTURING:
    case CUDA_ERROR_UNSUPPORTED_DEVSIDE_SYNC:
    case CUDA_ERROR_CDP_NOT_SUPPORTED:
    case CUDA_ERROR_CDP_VERSION_MISMATCH:
    case CUDA_ERROR_NOT_FOUND:
    case CUDA_ERROR_NOT_SUPPORTED:
        return may_refuse ? KS_FAULT_REFUSED : KS_FAULT_DEVICE;
    default:
        return KS_FAULT_DEVICE;
    }
}

bool ks_driver_check(ks_chain *chain, CUresult result, const char *name, bool may_refuse)
{
    if (result == CUDA_SUCCESS)
        return true;
    if (chain->fault)
        return false;
    const char *code = NULL;
    const char *meaning = NULL;
    if (ks_cu.cuGetErrorName(result, &code) != CUDA_SUCCESS ||
        ks_cu.cuGetErrorString(result, &meaning) != CUDA_SUCCESS)
        ks_error_set(chain->err, KS_FAILED, "CUDA error %d in %s", (int)result, name);
    else
        ks_error_set(chain->err, KS_FAILED, "%s (%s in %s)", meaning, code, name);
    chain->fault = fault_of(result, may_refuse);
    is_recovering =
        result == CUDA_ERROR_MPS_SERVER_NOT_READY || result == CUDA_ERROR_MPS_MAX_CLIENTS_REACHED;
    if (is_recovering)
        ks_error_append(chain->err, "; see the MPS server's log, and end its other clients");
    return false;
}

bool ks_driver_is_recovering(void)
{
    return is_recovering;
}

bool ks_driver_wait(ks_chain *chain)
{
    return ks_driver_check(chain, ks_cu.cuCtxSynchronize(), "cuCtxSynchronize", false);
}
