#include "backend/cuda/sharing.h"

#include <string.h>

/* Smaller allocations lie together in blocks of this size, and the driver shares whole blocks. */
enum { BLOCK_BYTES = 2 << 20 };

_Static_assert(sizeof(CUipcMemHandle) == sizeof((ks_shared_memory *)NULL)->handle, "it must fit");

ks_fault ks_gpu_share(ks_device *gpu, size_t bytes, ks_shared_memory *memory, ks_address *address,
                      ks_error *err)
{
    (void)gpu;
    ks_chain chain = {.err = err};
    CUdeviceptr pointer = 0;
    CUipcMemHandle handle = {{0}};
    memory->bytes = (bytes / BLOCK_BYTES + 1) * BLOCK_BYTES;
    if (!ks_cu.share)
        (void)ks_chain_fail(&chain, KS_FAULT_DEVICE, "the driver has no cuIpcGetMemHandle");
    else if (KS_CU(&chain, cuMemAlloc, &pointer, memory->bytes))
        ks_driver_check(&chain, ks_cu.share(&handle, pointer), "cuIpcGetMemHandle", false);
    memcpy(memory->handle, &handle, sizeof handle);
    *address = pointer;
    return chain.fault;
}

ks_fault ks_gpu_attach(ks_device *gpu, const ks_shared_memory *memory, ks_address *address,
                       ks_error *err)
{
    (void)gpu;
    ks_chain chain = {.err = err};
    CUdeviceptr pointer = 0;
    CUipcMemHandle handle;
    memcpy(&handle, memory->handle, sizeof handle);
    ks_driver_check(&chain, ks_cu.attach(&pointer, handle, CU_IPC_MEM_LAZY_ENABLE_PEER_ACCESS),
                    "cuIpcOpenMemHandle", false);
    *address = pointer;
    return chain.fault;
}

ks_fault ks_gpu_detach(ks_device *gpu, ks_address address, bool is_owner, ks_error *err)
{
    (void)gpu;
    ks_chain chain = {.err = err};
    if (ks_driver_wait(&chain))
        ks_driver_check(&chain, (is_owner ? ks_cu.cuMemFree : ks_cu.detach)(address),
                        is_owner ? "cuMemFree" : "cuIpcCloseMemHandle", false);
    return chain.fault;
}
