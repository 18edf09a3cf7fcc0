/* Launches a variant, and times it with events.
 *
 * Samples are queued behind a gate, a word of pinned memory that the stream waits on, and released
 * together. The GPU then never waits for the host between an event and its kernel, however busy
 * the host's cores are. */
#include "backend/cuda/gpu.h"
#include "base/memory.h"

#include <math.h>

enum {
    /* A full queue would block the host before it opens the gate. The driver's holds about 1,000.
     */
    MAX_GATED_CALLS = 256,
    FLUSH_L2_MULTIPLE = 5,
    WARP = 32,
};

bool ks_gpu_prepare_timing(ks_chain *chain, ks_device *gpu)
{
    for (size_t i = 0; i < KS_MAX_BATCH; i++)
        if (!KS_CU(chain, cuEventCreate, &gpu->starts[i], CU_EVENT_DEFAULT) ||
            !KS_CU(chain, cuEventCreate, &gpu->ends[i], CU_EVENT_DEFAULT))
            return false;
    void *gate = NULL;
    if (!KS_CU(chain, cuMemHostAlloc, &gate, sizeof(uint32_t), CU_MEMHOSTALLOC_DEVICEMAP) ||
        !KS_CU(chain, cuMemHostGetDevicePointer, &gpu->gate_address, gate, 0))
        return false;
    *(uint32_t *)gate = 0;
    CUresult waits =
        ks_cu.cuStreamWaitValue32(gpu->stream, gpu->gate_address, 0, CU_STREAM_WAIT_VALUE_GEQ);
    if (waits == CUDA_ERROR_NOT_SUPPORTED)
        return true;
    gpu->gate = gate;
    return ks_driver_check(chain, waits, "cuStreamWaitValue32", false);
}

static size_t flush_bytes(const ks_device *gpu)
{
    return (size_t)KS_MAX(gpu->info.l2_bytes, 1) * FLUSH_L2_MULTIPLE;
}

static bool start_kernel(ks_chain *chain, const ks_device *gpu, const ks_launch_order *order)
{
    return KS_CU_TRY(chain, cuLaunchKernel, order->module->function, order->grid[0], order->grid[1],
                     order->grid[2], order->block[0], order->block[1], order->block[2],
                     order->shared_bytes, gpu->stream, order->arguments, NULL);
}

static bool queue_sample(ks_chain *chain, const ks_device *gpu, const ks_launch_order *order,
                         size_t index)
{
    for (size_t i = 0; i < order->restore_count; i++) {
        const ks_transfer *restore = &order->restores[i];
        if (restore->bytes && !KS_CU(chain, cuMemcpyDtoDAsync, restore->to, restore->from,
                                     restore->bytes, gpu->stream))
            return false;
    }
    if (order->flush_l2 &&
        !KS_CU(chain, cuMemsetD8Async, gpu->flush_buffer, 0, flush_bytes(gpu), gpu->stream))
        return false;
    return KS_CU(chain, cuEventRecord, gpu->starts[index], gpu->stream) &&
           start_kernel(chain, gpu, order) &&
           KS_CU(chain, cuEventRecord, gpu->ends[index], gpu->stream);
}

static bool read_samples(ks_chain *chain, const ks_device *gpu, size_t count, double *times_ms)
{
    if (!KS_CU(chain, cuStreamSynchronize, gpu->stream))
        return false;
    for (size_t i = 0; i < count; i++) {
        float time_ms = 0;
        if (!KS_CU(chain, elapsed_ms, &time_ms, gpu->starts[i], gpu->ends[i]))
            return false;
        times_ms[i] = time_ms;
    }
    return true;
}

static void explain_refusal(const ks_launch_order *order, int threads, ks_error *err)
{
    int most = 0;
    int registers = 0;
    CUfunction function = order->module->function;
    if (ks_cu.cuFuncGetAttribute(&most, CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK, function) ==
            CUDA_SUCCESS &&
        ks_cu.cuFuncGetAttribute(&registers, CU_FUNC_ATTRIBUTE_NUM_REGS, function) ==
            CUDA_SUCCESS &&
        threads > most)
        ks_error_append(err,
                        ": with %d registers a thread and its launch bounds, a block may have %d "
                        "threads, not %d",
                        registers, most, threads);
}

ks_fault ks_gpu_launch(ks_device *gpu, const ks_launch_order *order, double *time_ms,
                       double *occupancy, ks_error *err)
{
    ks_chain chain = {.err = err};
    CUfunction function = order->module->function;
    int threads = (int)(order->block[0] * order->block[1] * order->block[2]);
    int blocks = 0;
    /* Static and dynamic shared memory may pass 48 KiB together only if the kernel opts in. */
    bool launched =
        (!order->shared_bytes ||
         KS_CU_TRY(&chain, cuFuncSetAttribute, function,
                   CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES, (int)order->shared_bytes)) &&
        (!order->flush_l2 || gpu->flush_buffer ||
         KS_CU(&chain, cuMemAlloc, &gpu->flush_buffer, flush_bytes(gpu))) &&
        queue_sample(&chain, gpu, order, 0) &&
        KS_CU(&chain, cuOccupancyMaxActiveBlocksPerMultiprocessor, &blocks, function, threads,
              order->shared_bytes) &&
        read_samples(&chain, gpu, 1, time_ms);
    int warps = blocks * ((threads + WARP - 1) / WARP);
    *occupancy = launched ? (double)(warps * WARP) / gpu->threads_per_multiprocessor : NAN;
    if (chain.fault == KS_FAULT_REFUSED)
        explain_refusal(order, threads, err);
    return chain.fault;
}

static bool sample_batch(ks_chain *chain, ks_device *gpu, const ks_launch_order *order,
                         size_t count, double *times_ms)
{
    uint32_t open = gpu->gate ? *gpu->gate + 1 : 0;
    bool queued = !gpu->gate || KS_CU(chain, cuStreamWaitValue32, gpu->stream, gpu->gate_address,
                                      open, CU_STREAM_WAIT_VALUE_GEQ);
    for (size_t i = 0; queued && i < count; i++)
        queued = queue_sample(chain, gpu, order, i);
    if (gpu->gate)
        __atomic_store_n(gpu->gate, open, __ATOMIC_SEQ_CST);
    return queued && read_samples(chain, gpu, count, times_ms);
}

ks_fault ks_gpu_sample(ks_device *gpu, const ks_launch_order *order, size_t count, double *times_ms,
                       ks_error *err)
{
    ks_chain chain = {.err = err};
    size_t most = KS_MAX(MAX_GATED_CALLS / (order->restore_count + 4), 1);
    for (size_t done = 0; done < count && !chain.fault; done += most)
        sample_batch(&chain, gpu, order, KS_MIN(most, count - done), times_ms + done);
    return chain.fault;
}

ks_fault ks_gpu_repeat(ks_device *gpu, const ks_launch_order *order, size_t count, double *total_ms,
                       ks_error *err)
{
    ks_chain chain = {.err = err};
    bool queued = KS_CU(&chain, cuEventRecord, gpu->starts[0], gpu->stream);
    for (size_t i = 0; queued && i < count; i++)
        queued = start_kernel(&chain, gpu, order);
    if (queued && KS_CU(&chain, cuEventRecord, gpu->ends[0], gpu->stream))
        read_samples(&chain, gpu, 1, total_ms);
    return chain.fault;
}
