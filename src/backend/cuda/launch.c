#include "backend/cuda/launch.h"

#include "backend/cuda/kernel.h"
#include "backend/cuda/module.h"
#include "backend/cuda/stepper.h"

#include <stdlib.h>

enum {
    /* A full queue would block the host before it opens the gate. The driver's holds about 1,000.
     */
    MAX_GATED_CALLS = 256,
    CALLS_PER_STEP = 4, /* with room for its events, a flush, and large arguments */
    FLUSH_L2_MULTIPLE = 5,
};

struct ks_gpu_launcher {
    const ks_device_info *gpu;
    CUstream stream;
    int threads_per_multiprocessor;
    CUevent starts[KS_MAX_BATCH], ends[KS_MAX_BATCH];
    volatile uint32_t *gate; /* in pinned memory; NULL where streams cannot wait on a value */
    CUdeviceptr gate_address;
    CUdeviceptr flush_buffer;
    size_t flush_bytes;
    CUfunction hold;
    ks_gpu_stepper *stepper; /* made when it is first needed */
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
    ks_gpu_launcher launcher = {
        .gpu = gpu, .stream = stream, .flush_bytes = KS_MAX(gpu->l2_bytes, 1) * FLUSH_L2_MULTIPLE};
    bool ready = KS_CU(chain, cuDeviceGetAttribute, &launcher.threads_per_multiprocessor,
                       CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_MULTIPROCESSOR, handle) &&
                 prepare_timing(chain, &launcher);
    return ready ? ks_copy(&launcher, sizeof launcher) : NULL;
}

void ks_gpu_launcher_destroy(ks_gpu_launcher *self)
{
    if (self)
        free(self->stepper);
    free(self);
}

void ks_gpu_launcher_hold_with(ks_gpu_launcher *self, CUfunction hold)
{
    self->hold = hold;
}

ks_fault ks_gpu_prepare(ks_gpu_launcher *self, const ks_launch_order *order, ks_error *err)
{
    ks_chain chain = {.err = err};
    for (size_t i = 0; i < order->step_count; i++)
        if (!order->steps[i].is_function && !ks_gpu_kernel_prepare(&chain, self->gpu, order, i))
            return chain.fault;
    if (ks_gpu_images_suit(&chain, ks_gpu_module_images(order->module), order->step_count) &&
        order->flush_l2 && !self->flush_buffer)
        KS_CU(&chain, cuMemAlloc, &self->flush_buffer, self->flush_bytes);
    return chain.fault;
}

/* How many launches may wait behind the gate together. It is 0 where even one could make the host
 * wait for the GPU, which would be for ever. */
static size_t gated_launches(const ks_launch_order *order)
{
    size_t most = MAX_GATED_CALLS / (order->restore_count + CALLS_PER_STEP * order->step_count);
    for (size_t i = 0; most && i < order->step_count; i++)
        if (order->steps[i].is_function || order->steps[i].cooperative)
            return 0;
    return ks_gpu_images_have_copies(ks_gpu_module_images(order->module)) ? 0 : most;
}

static bool set_scene(ks_chain *chain, const ks_gpu_launcher *self, const ks_launch_order *order)
{
    for (size_t i = 0; i < order->restore_count; i++) {
        const ks_transfer *restore = &order->restores[i];
        if (restore->bytes && !KS_CU(chain, cuMemcpyDtoDAsync, restore->to, restore->from,
                                     restore->bytes, self->stream))
            return false;
    }
    return ks_gpu_images_fill(chain, ks_gpu_module_images(order->module), self->stream) &&
           (!order->flush_l2 ||
            KS_CU(chain, cuMemsetD8Async, self->flush_buffer, 0, self->flush_bytes, self->stream));
}

static bool queue_sample(ks_chain *chain, const ks_gpu_launcher *self, const ks_launch_order *order,
                         size_t index)
{
    bool queued = set_scene(chain, self, order) &&
                  KS_CU(chain, cuEventRecord, self->starts[index], self->stream);
    for (size_t i = 0; queued && i < order->step_count; i++)
        queued = ks_gpu_kernel_start(chain, self->gpu, order, i, self->stream);
    return queued && KS_CU(chain, cuEventRecord, self->ends[index], self->stream);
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

static bool has_stepper(ks_chain *chain, ks_gpu_launcher *self)
{
    if (!self->stepper)
        self->stepper = ks_gpu_stepper_create(chain, self->gpu, self->stream, self->hold);
    return self->stepper != NULL;
}

static bool step_through(ks_chain *chain, ks_gpu_launcher *self, const ks_launch_order *order,
                         ks_stepping how, double *times_ms)
{
    return has_stepper(chain, self) && set_scene(chain, self, order) &&
           ks_gpu_step_through(chain, self->stepper, order, how, times_ms) &&
           ks_gpu_images_copy_back(chain, ks_gpu_module_images(order->module), self->stream);
}

ks_fault ks_gpu_launch(ks_gpu_launcher *self, const ks_launch_order *order, double *time_ms,
                       double *occupancy, ks_error *err)
{
    ks_chain chain = {.err = err};
    bool ran = gated_launches(order)
                   ? queue_sample(&chain, self, order, 0) && read_samples(&chain, self, 1, time_ms)
                   : step_through(&chain, self, order, KS_STEP_FIRST, time_ms);
    int threads = 0;
    if (ran && !order->steps[0].is_function &&
        ks_gpu_kernel_residents(&chain, self->gpu, &order->steps[0], &threads) && threads)
        *occupancy = (double)threads / self->threads_per_multiprocessor;
    return chain.fault;
}

ks_fault ks_gpu_sample(ks_gpu_launcher *self, const ks_launch_order *order, size_t count,
                       double *times_ms, ks_error *err)
{
    ks_chain chain = {.err = err};
    size_t most = gated_launches(order);
    for (size_t done = 0; done < count && !chain.fault; done += KS_MAX(most, 1)) {
        if (most)
            sample_batch(&chain, self, order, KS_MIN(most, count - done), times_ms + done);
        else
            step_through(&chain, self, order, KS_STEP_WHOLE, times_ms + done);
    }
    return chain.fault;
}

ks_fault ks_gpu_time_steps(ks_gpu_launcher *self, const ks_launch_order *order, double *times_ms,
                           ks_error *err)
{
    ks_chain chain = {.err = err};
    step_through(&chain, self, order, KS_STEP_EACH, times_ms);
    return chain.fault;
}

ks_fault ks_gpu_repeat(ks_gpu_launcher *self, const ks_launch_order *order, size_t count,
                       double *total_ms, ks_error *err)
{
    ks_chain chain = {.err = err};
    if (has_stepper(&chain, self))
        ks_gpu_step_repeatedly(&chain, self->stepper, order, count, total_ms);
    return chain.fault;
}
