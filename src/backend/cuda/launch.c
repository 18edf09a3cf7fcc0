#include "backend/cuda/launch.h"

#include "backend/cuda/kernel.h"
#include "backend/cuda/module.h"
#include "backend/cuda/stepper.h"
#include "backend/cuda/trace.h"

#include <stdlib.h>

enum {
    MAX_GATED_CALLS =
        256,            /* the driver's queue holds about 1,000, and a full one blocks the host */
    CALLS_PER_STEP = 4, /* with room for its events, a flush, and large arguments */
};

struct ks_gpu_launcher {
    ks_gpu_scene scene;
    int threads_per_multiprocessor;
    ks_gpu_aids aids;
    ks_gpu_stepper *stepper;
    bool has_tried_cupti, has_cupti, traces;
    ks_error no_cupti;
};

ks_gpu_launcher *ks_gpu_launcher_create(ks_chain *chain, CUdevice handle, CUstream stream,
                                        const ks_device_info *gpu)
{
    ks_gpu_launcher *self = ks_alloc(1, sizeof *self);
    self->scene = (ks_gpu_scene){.gpu = gpu, .stream = stream};
    if (KS_CU(chain, cuDeviceGetAttribute, &self->threads_per_multiprocessor,
              CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_MULTIPROCESSOR, handle) &&
        (self->stepper = ks_gpu_stepper_create(chain, &self->scene)))
        return self;
    ks_gpu_launcher_destroy(self);
    return NULL;
}

void ks_gpu_launcher_destroy(ks_gpu_launcher *self)
{
    if (self)
        free(self->stepper);
    free(self);
}

void ks_gpu_launcher_give_aids(ks_gpu_launcher *self, ks_gpu_aids aids)
{
    self->aids = aids;
    ks_gpu_stepper_set_up(self->stepper, aids.hold, false);
}

/* In some virtual machines CUPTI starts, and then records nothing. */
static bool traces_a_kernel(const ks_gpu_launcher *self, ks_error *err)
{
    ks_chain chain = {.err = err};
    uint64_t nothing = 0;
    double time_ms = 0;
    ks_trace_expect(1, &time_ms);
    if (KS_CU(&chain, cuLaunchKernel, self->aids.sweep, 1, 1, 1, 1, 1, 1, 0, self->scene.stream,
              (void *[]){&nothing, &nothing}, NULL))
        KS_CU(&chain, cuStreamSynchronize, self->scene.stream);
    return ks_trace_settle(&chain);
}

ks_timer ks_gpu_use_timer(ks_gpu_launcher *self, ks_timer wanted, ks_error *why_not)
{
    bool is_recording = self->traces;
    if (wanted != KS_TIMER_EVENTS && !self->has_tried_cupti) {
        self->has_tried_cupti = true;
        is_recording = ks_trace_start(self->scene.stream, &self->no_cupti);
        self->has_cupti = is_recording && traces_a_kernel(self, &self->no_cupti);
    }
    self->traces = wanted != KS_TIMER_EVENTS && self->has_cupti;
    if (self->traces != is_recording)
        ks_trace_pause(!self->traces);
    ks_gpu_stepper_set_up(self->stepper, self->aids.hold, self->traces);
    self->scene.sweep = self->traces ? self->aids.sweep : NULL;
    if (!self->has_cupti)
        *why_not = self->no_cupti;
    return self->traces ? KS_TIMER_CUPTI : KS_TIMER_EVENTS;
}

ks_fault ks_gpu_prepare(ks_gpu_launcher *self, const ks_launch_order *order, ks_error *err)
{
    ks_chain chain = {.err = err};
    for (size_t i = 0; i < order->step_count; i++)
        if (!order->steps[i].is_function &&
            !ks_gpu_kernel_prepare(&chain, self->scene.gpu, order, i))
            return chain.fault;
    if (ks_gpu_images_suit(&chain, ks_gpu_module_images(order->module), order->step_count))
        ks_gpu_scene_prepare(&chain, &self->scene, order);
    return chain.fault;
}

/* How many launches may wait behind the gate together. It is 0 where even one could make the host
 * wait for the GPU. */
static size_t gated_launches(const ks_launch_order *order)
{
    size_t most = MAX_GATED_CALLS / (order->restore_count + order->preload_count +
                                     CALLS_PER_STEP * order->step_count);
    for (size_t i = 0; most && i < order->step_count; i++)
        if (order->steps[i].is_function || order->steps[i].cooperative)
            return 0;
    if (ks_gpu_images_have_copies(ks_gpu_module_images(order->module)))
        return 0;
    return order->flush_l2 ? KS_MIN(most, 1) : most; /* the host has its part in each flush */
}

static bool set_scene(ks_chain *chain, const ks_gpu_launcher *self, const ks_launch_order *order)
{
    return ks_gpu_scene_release_lines(chain, &self->scene, order) &&
           ks_gpu_scene_set(chain, &self->scene, order);
}

static bool copy_back(ks_chain *chain, const ks_gpu_launcher *self, const ks_launch_order *order)
{
    return ks_gpu_images_copy_back(chain, ks_gpu_module_images(order->module), self->scene.stream);
}

static bool step_through(ks_chain *chain, ks_gpu_launcher *self, const ks_launch_order *order,
                         ks_stepping how, double *times_ms)
{
    if (set_scene(chain, self, order))
        ks_gpu_step_through(chain, self->stepper, order, how, times_ms);
    return ks_trace_settle(chain) && copy_back(chain, self, order);
}

ks_fault ks_gpu_launch(ks_gpu_launcher *self, const ks_launch_order *order, double *time_ms,
                       double *occupancy, ks_error *err)
{
    ks_chain chain = {.err = err};
    int threads = 0;
    if (step_through(&chain, self, order, KS_STEP_FIRST, time_ms) && !order->steps[0].is_function &&
        ks_gpu_kernel_residents(&chain, self->scene.gpu, &order->steps[0], &threads) && threads)
        *occupancy = (double)threads / self->threads_per_multiprocessor;
    return chain.fault;
}

ks_fault ks_gpu_sample(ks_gpu_launcher *self, const ks_launch_order *order, size_t count,
                       double *times_ms, ks_error *err)
{
    ks_chain chain = {.err = err};
    size_t most = gated_launches(order);
    for (size_t done = 0; done < count && !chain.fault; done += KS_MAX(most, 1)) {
        if (!most)
            step_through(&chain, self, order, KS_STEP_WHOLE, times_ms + done);
        else if (ks_gpu_scene_release_lines(&chain, &self->scene, order))
            ks_gpu_step_batch(&chain, self->stepper, order, KS_MIN(most, count - done),
                              times_ms + done);
    }
    ks_trace_settle(&chain);
    return chain.fault;
}

ks_fault ks_gpu_time_steps(ks_gpu_launcher *self, const ks_launch_order *order, double *times_ms,
                           ks_error *err)
{
    ks_chain chain = {.err = err};
    step_through(&chain, self, order, KS_STEP_EACH, times_ms);
    return chain.fault;
}

static void pause_trace(const ks_gpu_launcher *self, bool paused)
{
    if (self->traces)
        ks_trace_pause(paused);
}

ks_fault ks_gpu_repeat(ks_gpu_launcher *self, const ks_launch_order *order, size_t count,
                       double *total_ms, ks_error *err)
{
    ks_chain chain = {.err = err};
    pause_trace(self, true);
    ks_gpu_step_repeatedly(&chain, self->stepper, order, count, total_ms);
    pause_trace(self, false);
    return chain.fault;
}

ks_fault ks_gpu_count(ks_gpu_launcher *self, ks_gpu_counters *counters,
                      const ks_launch_order *order, ks_count *count, ks_error *err)
{
    ks_chain chain = {.err = err};
    bool is_lone_kernel = order->step_count == 1 && !order->steps[0].is_function;
    pause_trace(self, true);
    if (set_scene(&chain, self, order) && ks_driver_wait(&chain)) {
        bool counts = ks_gpu_counters_begin_pass(counters, is_lone_kernel, &count->why_not);
        if (ks_gpu_step_through(&chain, self->stepper, order, KS_STEP_FIRST, &count->time_ms))
            count->has_failed =
                !counts || !ks_gpu_counters_end_pass(counters, count->values, &count->is_done,
                                                     &count->why_not);
    }
    if (chain.fault >= KS_FAULT_KERNEL)
        return chain.fault; /* CUPTI could hang on a context that has crashed */
    if (chain.fault || count->has_failed || count->is_done)
        ks_gpu_counters_stop(counters);
    pause_trace(self, false);
    if (!chain.fault)
        copy_back(&chain, self, order);
    return chain.fault;
}

ks_fault ks_gpu_find_late_work(ks_gpu_launcher *self, bool *found, ks_error *err)
{
    ks_chain chain = {.err = err};
    double time_ms = 0;
    *found = self->traces && ks_driver_wait(&chain) && ks_trace_take_others(&chain, &time_ms) &&
             time_ms > 0;
    return chain.fault;
}
