/* The `cuda` back end: a GPU's context and memory, and the way to its other parts. */
#include "backend/cuda/discover.h"
#include "backend/cuda/inspect.h"
#include "backend/cuda/launch.h"
#include "backend/cuda/module.h"
#include "backend/cuda/sharing.h"
#include "backend/cuda/tensor_map.h"
#include "backend/cuda/trace.h"

#include <math.h>
#include <stdlib.h>

struct ks_device {
    ks_device_info info;
    CUstream stream;
    ks_gpu_launcher *launcher;
    ks_gpu_checks *checks;
    ks_gpu_counters *counters;
    ks_litter *litter;
};

/* The context goes with the process, which is quicker than taking it apart. */
static void close_gpu(ks_device *gpu)
{
    ks_gpu_launcher_destroy(gpu->launcher);
    ks_gpu_counters_close(gpu->counters);
    free(gpu->litter);
    free(gpu->checks);
    free(gpu);
}

static ks_fault open_gpu(const char *uuid, ks_device **device, ks_error *err)
{
    ks_chain chain = {.err = err};
    ks_device *gpu = ks_alloc(1, sizeof *gpu);
    CUdevice handle = 0;
    CUcontext context = NULL;
    if (ks_gpu_find(&chain, uuid, &handle, &gpu->info) &&
        KS_CU(&chain, cuDevicePrimaryCtxRetain, &context, handle) &&
        KS_CU(&chain, cuCtxSetCurrent, context) &&
        KS_CU(&chain, cuStreamCreate, &gpu->stream, CU_STREAM_NON_BLOCKING) &&
        (gpu->launcher = ks_gpu_launcher_create(&chain, handle, gpu->stream, &gpu->info))) {
        gpu->litter = ks_litter_create(gpu->info.memory_bytes);
        *device = gpu;
    } else {
        close_gpu(gpu);
    }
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

/* Addresses are unified, so the GPU has it at the same one. */
static ks_fault allocate_on_host(ks_device *gpu, size_t bytes, ks_address *address, ks_error *err)
{
    (void)gpu;
    ks_chain chain = {.err = err};
    void *pointer = NULL;
    KS_CU(&chain, cuMemHostAlloc, &pointer, bytes, CU_MEMHOSTALLOC_DEVICEMAP);
    *address = (ks_address)pointer;
    return chain.fault;
}

static ks_fault release_on_host(ks_device *gpu, ks_address address, ks_error *err)
{
    ks_chain chain = {.err = err};
    if (KS_CU(&chain, cuStreamSynchronize, gpu->stream))
        KS_CU(&chain, cuMemFreeHost, (void *)address);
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

static ks_fault load_checks(ks_device *gpu, ks_bytes binary, ks_error *err)
{
    ks_chain chain = {.err = err};
    gpu->checks = ks_gpu_checks_load(&chain, gpu->stream, &gpu->info, binary);
    if (gpu->checks)
        ks_gpu_launcher_give_aids(gpu->launcher, ks_gpu_aids_of(gpu->checks));
    return chain.fault;
}

static ks_fault poison(ks_device *gpu, const ks_comparison *comparison, ks_error *err)
{
    return ks_gpu_poison(gpu->checks, comparison, err);
}

static ks_fault inspect(ks_device *gpu, const ks_inspection *inspection, ks_error *err)
{
    return ks_gpu_inspect(gpu->checks, inspection, err);
}

static ks_fault load(ks_device *gpu, ks_bytes binary, ks_module **module, ks_error *err)
{
    return ks_gpu_module_load(binary, gpu->litter, module, err);
}

static ks_fault find_kernel(ks_device *gpu, ks_module *module, size_t index, const char *entry,
                            void **kernel, ks_kernel_facts *facts, ks_error *err)
{
    (void)gpu;
    return ks_gpu_module_entry(module, index, entry, kernel, facts, err);
}

static ks_fault find_symbol(ks_device *gpu, ks_module *module, size_t index, const char *mangled,
                            ks_address *address, size_t *bytes, ks_error *err)
{
    (void)gpu, (void)index;
    return ks_gpu_module_symbol(module, mangled, address, bytes, err);
}

static ks_fault make_view(ks_device *gpu, ks_module *module, const ks_view *view, ks_address array,
                          void *value, ks_error *err)
{
    ks_chain chain = {.err = err};
    if (view->kind == KS_VIEW_TENSOR_MAP)
        ks_gpu_tensor_map(&chain, &gpu->info, view, array, value);
    else
        ks_gpu_images_add(&chain, ks_gpu_module_images(module), view, array, value);
    return chain.fault;
}

static ks_fault unload(ks_device *gpu, ks_module *module, ks_error *err)
{
    (void)gpu;
    return ks_gpu_module_unload(module, err);
}

static bool is_littered(ks_device *gpu)
{
    return ks_litter_is_too_much(gpu->litter);
}

static ks_timer use_timer(ks_device *gpu, ks_timer wanted, ks_error *why_not)
{
    return ks_gpu_use_timer(gpu->launcher, wanted, why_not);
}

static ks_fault prepare(ks_device *gpu, const ks_launch_order *order, ks_error *err)
{
    return ks_gpu_prepare(gpu->launcher, order, err);
}

static ks_fault launch(ks_device *gpu, const ks_launch_order *order, double *time_ms,
                       double *occupancy, ks_error *err)
{
    *occupancy = NAN;
    ks_gpu_module_enter(order->module);
    return ks_gpu_module_leave(order->module,
                               ks_gpu_launch(gpu->launcher, order, time_ms, occupancy, err));
}

static ks_fault sample(ks_device *gpu, const ks_launch_order *order, size_t count, double *times_ms,
                       ks_error *err)
{
    ks_gpu_module_enter(order->module);
    return ks_gpu_module_leave(order->module,
                               ks_gpu_sample(gpu->launcher, order, count, times_ms, err));
}

static ks_fault time_steps(ks_device *gpu, const ks_launch_order *order, double *times_ms,
                           ks_error *err)
{
    ks_gpu_module_enter(order->module);
    return ks_gpu_module_leave(order->module,
                               ks_gpu_time_steps(gpu->launcher, order, times_ms, err));
}

static ks_fault repeat(ks_device *gpu, const ks_launch_order *order, size_t count, double *total_ms,
                       ks_error *err)
{
    ks_gpu_module_enter(order->module);
    return ks_gpu_module_leave(order->module,
                               ks_gpu_repeat(gpu->launcher, order, count, total_ms, err));
}

static ks_fault find_late_work(ks_device *gpu, bool *found, ks_error *err)
{
    return ks_gpu_find_late_work(gpu->launcher, found, err);
}

static ks_fault gather(ks_device *gpu, const ks_gathering *gathering, ks_error *err)
{
    return ks_gpu_gather(gpu->checks, gathering, err);
}

static ks_fault time_call(ks_device *gpu, ks_callback call, const ks_launch_order *order,
                          double *time_ms, ks_error *err)
{
    ks_launch_order whole = *order;
    whole.steps = &(ks_device_step){.kernel = (void *)call, .is_function = true};
    whole.step_count = 1;
    whole.module = ks_gpu_module_of_nothing();
    ks_fault fault = ks_gpu_prepare(gpu->launcher, &whole, err);
    return fault ? fault : ks_gpu_sample(gpu->launcher, &whole, 1, time_ms, err);
}

static const ks_seen_kernel *seen_kernels(ks_device *gpu, size_t *count, double *copies_ms)
{
    (void)gpu;
    return ks_trace_last_others(count, copies_ms);
}

static bool open_counters(ks_device *gpu, const char *const *names, size_t count, ks_error *err)
{
    gpu->counters = ks_gpu_counters_open(names, count, err);
    return gpu->counters != NULL;
}

static ks_fault count_pass(ks_device *gpu, const ks_launch_order *order, ks_count *count,
                           ks_error *err)
{
    ks_gpu_module_enter(order->module);
    return ks_gpu_module_leave(order->module,
                               ks_gpu_count(gpu->launcher, gpu->counters, order, count, err));
}

static void stop_counting(ks_device *gpu)
{
    ks_gpu_counters_stop(gpu->counters);
}

const ks_backend ks_cuda_backend = {
    .name = "cuda",
    .labels = {.times = "GPU times", .name_prefix = ""},
    .is_exclusive = true,
    .has_sensors = true,
    .has_profilers = true,
#ifndef KS_PROBE
    .checks_program = ks_gpu_checks_program,
#endif
    .load_checks = load_checks,
    .single_out = ks_gpu_single_out,
    .list = ks_gpu_list,
    .open = open_gpu,
    .close = close_gpu,
    .is_recovering = ks_driver_is_recovering,
    .allocate = allocate,
    .allocate_on_host = allocate_on_host,
    .release_on_host = release_on_host,
    .release = release,
    .upload = upload,
    .download = download,
    .copy = copy,
    .set = set,
    .poison = poison,
    .inspect = inspect,
    .load = load,
    .kernel = find_kernel,
    .view = make_view,
    .is_littered = is_littered,
    .unload = unload,
    .symbol = find_symbol,
    .use_timer = use_timer,
    .prepare = prepare,
    .launch = launch,
    .sample = sample,
    .time_steps = time_steps,
    .repeat = repeat,
    .find_late_work = find_late_work,
    .share = ks_gpu_share,
    .attach = ks_gpu_attach,
    .detach = ks_gpu_detach,
    .gather = gather,
    .time_call = time_call,
    .seen_kernels = seen_kernels,
    .open_counters = open_counters,
    .count_pass = count_pass,
    .stop_counting = stop_counting,
};
