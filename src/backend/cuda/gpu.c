/* The `cuda` device: its context, memory and modules. */
#include "backend/cuda/gpu.h"

#include "base/memory.h"

#include <stdlib.h>

/* The context goes with the process, which is quicker than taking it apart. */
static void close_gpu(ks_device *gpu)
{
    free(gpu);
}

static ks_fault open_gpu(const char *uuid, ks_device **device, ks_error *err)
{
    ks_chain chain = {.err = err};
    ks_device *gpu = ks_alloc(1, sizeof *gpu);
    CUdevice handle = 0;
    CUcontext context = NULL;
    if (ks_gpu_find(&chain, uuid, &handle, &gpu->info) &&
        KS_CU(&chain, cuDeviceGetAttribute, &gpu->threads_per_multiprocessor,
              CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_MULTIPROCESSOR, handle) &&
        KS_CU(&chain, cuDevicePrimaryCtxRetain, &context, handle) &&
        KS_CU(&chain, cuCtxSetCurrent, context) &&
        KS_CU(&chain, cuStreamCreate, &gpu->stream, CU_STREAM_NON_BLOCKING) &&
        ks_gpu_prepare_timing(&chain, gpu))
        *device = gpu;
    else
        close_gpu(gpu);
    return chain.fault;
}

static ks_fault allocate(ks_device *gpu, size_t bytes, ks_address *address, ks_error *err)
{
    (void)gpu;
    ks_chain chain = {.err = err};
    CUdeviceptr pointer = 0;
    KS_CU(&chain, cuMemAlloc, &pointer, KS_MAX(bytes, 1));
    *address = pointer;
    return chain.fault;
}

static ks_fault release(ks_device *gpu, ks_address address, ks_error *err)
{
    ks_chain chain = {.err = err};
    if (KS_CU(&chain, cuStreamSynchronize, gpu->stream))
        KS_CU(&chain, cuMemFree, address);
    return chain.fault;
}

static ks_fault upload(ks_device *gpu, ks_address to, ks_bytes from, ks_error *err)
{
    /* The driver has taken its copy of pageable memory by the time the call returns. */
    ks_chain chain = {.err = err};
    KS_CU(&chain, cuMemcpyHtoDAsync, to, from.data, from.size, gpu->stream);
    return chain.fault;
}

static ks_fault download(ks_device *gpu, void *to, ks_address from, size_t bytes, ks_error *err)
{
    ks_chain chain = {.err = err};
    if (KS_CU(&chain, cuMemcpyDtoHAsync, to, from, bytes, gpu->stream))
        KS_CU(&chain, cuStreamSynchronize, gpu->stream);
    return chain.fault;
}

static ks_fault copy(ks_device *gpu, ks_transfer transfer, ks_error *err)
{
    ks_chain chain = {.err = err};
    KS_CU(&chain, cuMemcpyDtoDAsync, transfer.to, transfer.from, transfer.bytes, gpu->stream);
    return chain.fault;
}

static ks_fault set(ks_device *gpu, ks_address to, uint8_t byte, size_t bytes, ks_error *err)
{
    ks_chain chain = {.err = err};
    KS_CU(&chain, cuMemsetD8Async, to, byte, bytes, gpu->stream);
    return chain.fault;
}

static bool read_facts(ks_chain *chain, CUfunction function, ks_kernel_facts *facts)
{
    int registers = 0;
    int shared_bytes = 0;
    int local_bytes = 0;
    bool known =
        KS_CU(chain, cuFuncGetAttribute, &registers, CU_FUNC_ATTRIBUTE_NUM_REGS, function) &&
        KS_CU(chain, cuFuncGetAttribute, &shared_bytes, CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES,
              function) &&
        KS_CU(chain, cuFuncGetAttribute, &local_bytes, CU_FUNC_ATTRIBUTE_LOCAL_SIZE_BYTES,
              function);
    facts->registers = registers;
    facts->static_shared_bytes = shared_bytes;
    facts->local_bytes = local_bytes;
    return known;
}

static ks_fault load(ks_device *gpu, ks_bytes binary, const char *entry, ks_module **module,
                     ks_kernel_facts *facts, ks_error *err)
{
    (void)gpu;
    ks_chain chain = {.err = err};
    char log[1024] = ""; /* from assembling PTX */
    CUjit_option options[] = {CU_JIT_ERROR_LOG_BUFFER, CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES};
    void *values[] = {log, (void *)(sizeof log - 1)};
    void *image = ks_copy(binary.data, binary.size); /* aligned */
    ks_module loaded = {0};
    if (KS_CU_TRY(&chain, cuModuleLoadDataEx, &loaded.module, image, KS_COUNT(options), options,
                  values) &&
        KS_CU_TRY(&chain, cuModuleGetFunction, &loaded.function, loaded.module, entry) &&
        read_facts(&chain, loaded.function, facts))
        *module = ks_copy(&loaded, sizeof loaded);
    else if (loaded.module)
        KS_CU(&chain, cuModuleUnload, loaded.module);
    if (chain.fault && log[0])
        ks_error_append(err, "\n%s", log);
    free(image);
    return chain.fault;
}

static ks_fault unload(ks_device *gpu, ks_module *module, ks_error *err)
{
    (void)gpu;
    ks_chain chain = {.err = err};
    KS_CU(&chain, cuModuleUnload, module->module);
    free(module);
    return chain.fault;
}

static ks_fault find_symbol(ks_device *gpu, ks_module *module, size_t index, const char *mangled,
                            ks_address *address, size_t *bytes, ks_error *err)
{
    (void)gpu, (void)index;
    ks_chain chain = {.err = err};
    CUdeviceptr pointer = 0;
    KS_CU_TRY(&chain, cuModuleGetGlobal, &pointer, bytes, module->module, mangled);
    *address = pointer;
    return chain.fault;
}

const ks_device_kind ks_cuda_device = {
    .name = "cuda",
    .list = ks_gpu_list,
    .open = open_gpu,
    .load_checks = ks_gpu_load_checks,
    .close = close_gpu,
    .allocate = allocate,
    .release = release,
    .upload = upload,
    .download = download,
    .copy = copy,
    .set = set,
    .poison = ks_gpu_poison,
    .inspect = ks_gpu_inspect,
    .load = load,
    .unload = unload,
    .symbol = find_symbol,
    .launch = ks_gpu_launch,
    .sample = ks_gpu_sample,
    .repeat = ks_gpu_repeat,
};
