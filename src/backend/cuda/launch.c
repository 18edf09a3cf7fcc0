#include "backend/cuda/launch.h"

#include <math.h>

enum {
    /* A full queue would block the host before it opens the gate. The driver's holds about 1,000.
     */
    MAX_GATED_CALLS = 256,
    FLUSH_L2_MULTIPLE = 5,
    WARP = 32,
};

struct ks_gpu_launcher {
    CUstream stream;
    int threads_per_multiprocessor;
    CUevent starts[KS_MAX_BATCH], ends[KS_MAX_BATCH];
    volatile uint32_t *gate; /* in pinned memory; NULL where streams cannot wait on a value */
    CUdeviceptr gate_address;
    CUdeviceptr flush_buffer;
    size_t flush_bytes;
};

static bool prepare_timing(ks_chain *chain, ks_gpu_launcher *self)
{
    for (size_t i = 0; i < KS_MAX_BATCH; i++)
        if (!KS_CU(chain, cuEventCreate, &self->starts[i], CU_EVENT_DEFAULT) ||
            !KS_CU(chain, cuEventCreate, &self->ends[i], CU_EVENT_DEFAULT))
            return false;
    void *gate = NULL;
    if (!KS_CU(chain, cuMemHostAlloc, &gate, sizeof(uint32_t), CU_MEMHOSTALLOC_DEVICEMAP) ||
        !KS_CU(chain, cuMemHostGetDevicePointer, &self->gate_address, gate, 0))
        return false;
    *(uint32_t *)gate = 0;
    CUresult waits =
        ks_cu.cuStreamWaitValue32(self->stream, self->gate_address, 0, CU_STREAM_WAIT_VALUE_GEQ);
    if (waits == CUDA_ERROR_NOT_SUPPORTED)
        return true;
    self->gate = gate;
    return ks_driver_check(chain, waits, "cuStreamWaitValue32", false);
}

ks_gpu_launcher *ks_gpu_launcher_create(ks_chain *chain, CUdevice handle, CUstream stream,
                                        const ks_device_info *gpu)
{
    ks_gpu_launcher launcher = {.stream = stream,
                                .flush_bytes = KS_MAX(gpu->l2_bytes, 1) * FLUSH_L2_MULTIPLE};
    bool ready = KS_CU(chain, cuDeviceGetAttribute, &launcher.threads_per_multiprocessor,
                       CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_MULTIPROCESSOR, handle) &&
                 prepare_timing(chain, &launcher);
    return ready ? ks_copy(&launcher, sizeof launcher) : NULL;
}

static int threads_of(const ks_device_step *step)
{
    return (int)(step->block[0] * step->block[1] * step->block[2]);
}

static void explain_refusal(const ks_device_step *step, ks_error *err)
{
    int most = 0;
    int registers = 0;
    if (ks_cu.cuFuncGetAttribute(&most, CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK, step->kernel) ==
            CUDA_SUCCESS &&
        ks_cu.cuFuncGetAttribute(&registers, CU_FUNC_ATTRIBUTE_NUM_REGS, step->kernel) ==
            CUDA_SUCCESS &&
        threads_of(step) > most)
        ks_error_append(err,
                        ": with %d registers a thread and its launch bounds, a block may have %d "
                        "threads, not %d",
                        registers, most, threads_of(step));
}

static bool start_steps(ks_chain *chain, const ks_gpu_launcher *self, const ks_launch_order *order)
{
    for (const ks_device_step *s = order->steps; s < order->steps + order->step_count; s++) {
        if (KS_CU_TRY(chain, cuLaunchKernel, s->kernel, s->grid[0], s->grid[1], s->grid[2],
                      s->block[0], s->block[1], s->block[2], s->shared_bytes, self->stream,
                      s->arguments, NULL))
            continue;
        if (chain->fault == KS_FAULT_REFUSED)
            explain_refusal(s, chain->err);
        return false;
    }
    return true;
}

static bool queue_sample(ks_chain *chain, const ks_gpu_launcher *self, const ks_launch_order *order,
                         size_t index)
{
    for (size_t i = 0; i < order->restore_count; i++) {
        const ks_transfer *restore = &order->restores[i];
        if (restore->bytes && !KS_CU(chain, cuMemcpyDtoDAsync, restore->to, restore->from,
                                     restore->bytes, self->stream))
            return false;
    }
    if (order->flush_l2 &&
        !KS_CU(chain, cuMemsetD8Async, self->flush_buffer, 0, self->flush_bytes, self->stream))
        return false;
    return KS_CU(chain, cuEventRecord, self->starts[index], self->stream) &&
           start_steps(chain, self, order) &&
           KS_CU(chain, cuEventRecord, self->ends[index], self->stream);
}

static bool read_samples(ks_chain *chain, const ks_gpu_launcher *self, size_t count,
                         double *times_ms)
{
    if (!KS_CU(chain, cuStreamSynchronize, self->stream))
        return false;
    for (size_t i = 0; i < count; i++) {
        float time_ms = 0;
        if (!KS_CU(chain, elapsed_ms, &time_ms, self->starts[i], self->ends[i]))
            return false;
        times_ms[i] = time_ms;
    }
    return true;
}

/* Static and dynamic shared memory may pass 48 KiB together only if a kernel opts in. Steps may
 * share a kernel, which then needs the most that any of them asks for. */
static bool allow_shared_memory(ks_chain *chain, const ks_launch_order *order)
{
    const ks_device_step *end = order->steps + order->step_count;
    for (const ks_device_step *step = order->steps; step < end; step++) {
        bool is_most = step->shared_bytes > 0;
        for (const ks_device_step *other = order->steps; is_most && other < end; other++)
            is_most = other->kernel != step->kernel || other->shared_bytes <= step->shared_bytes;
        if (is_most &&
            !KS_CU_TRY(chain, cuFuncSetAttribute, step->kernel,
                       CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES, (int)step->shared_bytes))
            return false;
    }
    return true;
}

ks_fault ks_gpu_launch(ks_gpu_launcher *self, const ks_launch_order *order, double *time_ms,
                       double *occupancy, ks_error *err)
{
    ks_chain chain = {.err = err};
    const ks_device_step *first = &order->steps[0];
    int blocks = 0;
    bool launched = allow_shared_memory(&chain, order) &&
                    (!order->flush_l2 || self->flush_buffer ||
                     KS_CU(&chain, cuMemAlloc, &self->flush_buffer, self->flush_bytes)) &&
                    queue_sample(&chain, self, order, 0) &&
                    KS_CU(&chain, cuOccupancyMaxActiveBlocksPerMultiprocessor, &blocks,
                          first->kernel, threads_of(first), first->shared_bytes) &&
                    read_samples(&chain, self, 1, time_ms);
    int warps = blocks * ((threads_of(first) + WARP - 1) / WARP);
    *occupancy = launched ? (double)(warps * WARP) / self->threads_per_multiprocessor : NAN;
    return chain.fault;
}

static bool sample_batch(ks_chain *chain, ks_gpu_launcher *self, const ks_launch_order *order,
                         size_t count, double *times_ms)
{
    uint32_t open = self->gate ? *self->gate + 1 : 0;
    bool queued = !self->gate || KS_CU(chain, cuStreamWaitValue32, self->stream, self->gate_address,
                                       open, CU_STREAM_WAIT_VALUE_GEQ);
    for (size_t i = 0; queued && i < count; i++)
        queued = queue_sample(chain, self, order, i);
    if (self->gate)
        __atomic_store_n(self->gate, open, __ATOMIC_SEQ_CST);
    return queued && read_samples(chain, self, count, times_ms);
}

ks_fault ks_gpu_sample(ks_gpu_launcher *self, const ks_launch_order *order, size_t count,
                       double *times_ms, ks_error *err)
{
    ks_chain chain = {.err = err};
    size_t most = KS_MAX(MAX_GATED_CALLS / (order->restore_count + order->step_count + 3), 1);
    for (size_t done = 0; done < count && !chain.fault; done += most)
        sample_batch(&chain, self, order, KS_MIN(most, count - done), times_ms + done);
    return chain.fault;
}

ks_fault ks_gpu_repeat(ks_gpu_launcher *self, const ks_launch_order *order, size_t count,
                       double *total_ms, ks_error *err)
{
    ks_chain chain = {.err = err};
    bool queued = KS_CU(&chain, cuEventRecord, self->starts[0], self->stream);
    for (size_t i = 0; queued && i < count; i++)
        queued = start_steps(&chain, self, order);
    if (queued && KS_CU(&chain, cuEventRecord, self->ends[0], self->stream))
        read_samples(&chain, self, 1, total_ms);
    return chain.fault;
}
