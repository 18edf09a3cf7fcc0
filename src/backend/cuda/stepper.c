#include "backend/cuda/stepper.h"

#include "backend/cuda/kernel.h"
#include "backend/cuda/library.h"
#include "base/stats.h"

#include <math.h>

enum { PART_STEPS = 256, PART_SPANS = 32, JOIN_SAMPLES = 9 };
/* A function that waits for the GPU spends all of its patience at each launch. */
static const uint64_t FUNCTION_PATIENCE_NS = 2000000, PATIENCE_PER_STEP_NS = 20000;
static const uint64_t KERNEL_PATIENCE_NS = 20000000;

/* The events round a run of steps that is timed as one. */
typedef struct {
    CUevent start, end;
    CUevent joined; /* after a last step that is a function, and the work on its other streams */
} span_events;

struct ks_gpu_stepper {
    const ks_device_info *gpu;
    CUstream stream;
    span_events spans[PART_SPANS];
    CUfunction hold;
    volatile uint32_t *gate; /* in pinned memory */
    CUdeviceptr gate_address;
    /* For host functions. */
    CUcontext context;
    CUevent before, after;
    bool orders_on_gpu; /* else the host orders the streams, by waiting for them */
    double join_ms;     /* what a join takes with nothing to wait for; NaN until it is measured */
};

/* Steps that are queued together. Their numbers wrap round at the end of the order. */
typedef struct {
    const ks_launch_order *order;
    bool has_function, is_held;
    size_t first, span_count, span_steps;
} part;

static bool prepare_ordering(ks_chain *chain, ks_gpu_stepper *self)
{
    if (!(KS_CU(chain, cuCtxGetCurrent, &self->context) &&
          KS_CU(chain, cuEventCreate, &self->before, CU_EVENT_DISABLE_TIMING) &&
          KS_CU(chain, cuEventCreate, &self->after, CU_EVENT_DISABLE_TIMING)))
        return false;
    if (!ks_cu.cuCtxRecordEvent || !ks_cu.cuCtxWaitEvent)
        return true;
    CUresult result = ks_cu.cuCtxRecordEvent(self->context, self->after);
    if (result == CUDA_SUCCESS)
        result = ks_cu.cuCtxWaitEvent(self->context, self->after);
    self->orders_on_gpu = result == CUDA_SUCCESS;
    return result == CUDA_ERROR_NOT_SUPPORTED ||
           ks_driver_check(chain, result, "cuCtxRecordEvent or cuCtxWaitEvent", false);
}

ks_gpu_stepper *ks_gpu_stepper_create(ks_chain *chain, const ks_device_info *gpu, CUstream stream,
                                      CUfunction hold)
{
    ks_gpu_stepper self = {.gpu = gpu, .stream = stream, .hold = hold, .join_ms = NAN};
    for (span_events *span = self.spans; span < self.spans + PART_SPANS; span++)
        if (!(KS_CU(chain, cuEventCreate, &span->start, CU_EVENT_DEFAULT) &&
              KS_CU(chain, cuEventCreate, &span->end, CU_EVENT_DEFAULT) &&
              KS_CU(chain, cuEventCreate, &span->joined, CU_EVENT_DEFAULT)))
            return NULL;
    void *gate = NULL;
    if (!KS_CU(chain, cuMemHostAlloc, &gate, sizeof(uint32_t), CU_MEMHOSTALLOC_DEVICEMAP) ||
        !KS_CU(chain, cuMemHostGetDevicePointer, &self.gate_address, gate, 0))
        return NULL;
    self.gate = gate;
    *self.gate = 0;
    return ks_copy(&self, sizeof self);
}

/* Later work on any stream waits for what is now on the default one. */
static bool fork_streams(ks_chain *chain, const ks_gpu_stepper *self)
{
    return self->orders_on_gpu ? KS_CU(chain, cuEventRecord, self->before, NULL) &&
                                     KS_CU(chain, cuCtxWaitEvent, self->context, self->before)
                               : ks_driver_wait(chain);
}

/* Later work on the default stream waits for what is now on any. */
static bool join_streams(ks_chain *chain, const ks_gpu_stepper *self)
{
    return self->orders_on_gpu ? KS_CU(chain, cuCtxRecordEvent, self->context, self->after) &&
                                     KS_CU(chain, cuStreamWaitEvent, NULL, self->after, 0)
                               : ks_driver_wait(chain);
}

static CUstream stream_of(const ks_gpu_stepper *self, const part *work)
{
    return work->has_function ? NULL : self->stream;
}

static size_t step_at(const part *work, size_t span, size_t offset)
{
    return (work->first + span * work->span_steps + offset) % work->order->step_count;
}

static bool ends_in_function(const part *work, size_t span)
{
    return work->order->steps[step_at(work, span, work->span_steps - 1)].is_function;
}

/* The first fork comes before the start, and the last join after the end, so that a function on
 * the default stream lies between its two events just as a kernel does. */
static bool queue_span(ks_chain *chain, const ks_gpu_stepper *self, const part *work, size_t span)
{
    const span_events *events = &self->spans[span];
    CUstream stream = stream_of(self, work);
    for (size_t i = 0; i < work->span_steps; i++) {
        size_t index = step_at(work, span, i);
        const ks_device_step *step = &work->order->steps[index];
        if ((step->is_function && !fork_streams(chain, self)) ||
            (i == 0 && !KS_CU(chain, cuEventRecord, events->start, stream)))
            return false;
        if (step->is_function && !ks_gpu_function_call(chain, step, stream))
            return ks_gpu_step_failed(chain, work->order, index);
        if ((!step->is_function &&
             !ks_gpu_kernel_start(chain, self->gpu, work->order, index, stream)) ||
            (i + 1 == work->span_steps && !KS_CU(chain, cuEventRecord, events->end, stream)) ||
            (step->is_function && !join_streams(chain, self)))
            return false;
    }
    return !ends_in_function(work, span) || KS_CU(chain, cuEventRecord, events->joined, stream);
}

/* After a refusal too, what was queued must end before its arrays are used again. If it has
 * crashed, that is the greater fault. */
static bool finish_part(ks_chain *chain, const ks_gpu_stepper *self, const part *work)
{
    ks_error later;
    ks_chain waiting = {.err = chain->fault ? &later : chain->err};
    if (work->has_function)
        ks_driver_wait(&waiting);
    else
        KS_CU(&waiting, cuStreamSynchronize, self->stream);
    chain->fault = KS_MAX(chain->fault, waiting.fault);
    return !chain->fault;
}

static bool run_part(ks_chain *chain, ks_gpu_stepper *self, const part *work)
{
    bool is_held = work->is_held && self->hold && (self->orders_on_gpu || !work->has_function);
    uint32_t open = *self->gate + 1;
    uint64_t patience_ns = (work->has_function ? FUNCTION_PATIENCE_NS : KERNEL_PATIENCE_NS) +
                           PATIENCE_PER_STEP_NS * work->span_count * work->span_steps;
    void *arguments[] = {&self->gate_address, &open, &patience_ns};
    bool queued = !is_held || KS_CU(chain, cuLaunchKernel, self->hold, 1, 1, 1, 1, 1, 1, 0,
                                    stream_of(self, work), arguments, NULL);
    for (size_t span = 0; queued && span < work->span_count; span++)
        queued = queue_span(chain, self, work, span);
    if (chain->fault >= KS_FAULT_KERNEL)
        return false; /* the gate's memory may have gone with the context */
    __atomic_store_n(self->gate, open, __ATOMIC_SEQ_CST);
    return finish_part(chain, self, work);
}

static bool read_span(ks_chain *chain, const ks_gpu_stepper *self, const part *work, size_t span,
                      double *time_ms)
{
    const span_events *events = &self->spans[span];
    float own_ms = 0;
    float all_ms = 0;
    if (!KS_CU(chain, elapsed_ms, &own_ms, events->start, events->end) ||
        (ends_in_function(work, span) &&
         !KS_CU(chain, elapsed_ms, &all_ms, events->start, events->joined)))
        return false;
    *time_ms = fmax(own_ms, all_ms - (isnan(self->join_ms) ? 0 : self->join_ms));
    return true;
}

// NOLINTNEXTLINE(readability-non-const-parameter): it is a ks_library_function
static int do_nothing(void **arguments, void *stream, char *message)
{
    (void)arguments, (void)stream, (void)message;
    return 0;
}

/* This may depend on the streams that exist, so it is measured again for each plan. */
static bool measure_join(ks_chain *chain, ks_gpu_stepper *self)
{
    ks_device_step idle = {.kernel = (void *)do_nothing, .is_function = true};
    ks_launch_order order = {.steps = &idle, .step_count = 1};
    part work = {.order = &order,
                 .has_function = true,
                 .is_held = true,
                 .span_count = JOIN_SAMPLES,
                 .span_steps = 1};
    if (!run_part(chain, self, &work))
        return false;
    double joins_ms[JOIN_SAMPLES];
    for (size_t i = 0; i < JOIN_SAMPLES; i++) {
        float join_ms = 0;
        if (!KS_CU(chain, elapsed_ms, &join_ms, self->spans[i].end, self->spans[i].joined))
            return false;
        joins_ms[i] = join_ms;
    }
    self->join_ms = ks_stats_of(joins_ms, JOIN_SAMPLES).median;
    return true;
}

static bool begin(ks_chain *chain, ks_gpu_stepper *self, part *work)
{
    for (size_t i = 0; !work->has_function && i < work->order->step_count; i++)
        work->has_function = work->order->steps[i].is_function;
    return !work->has_function ||
           ((self->context || prepare_ordering(chain, self)) &&
            KS_CU(chain, cuStreamSynchronize, self->stream) &&
            (!work->is_held || !isnan(self->join_ms) || measure_join(chain, self)));
}

bool ks_gpu_step_through(ks_chain *chain, ks_gpu_stepper *self, const ks_launch_order *order,
                         ks_stepping how, double *times_ms)
{
    if (how == KS_STEP_FIRST)
        self->join_ms = NAN;
    part work = {.order = order, .is_held = how != KS_STEP_FIRST};
    if (!begin(chain, self, &work))
        return false;
    *times_ms = 0;
    for (; work.first < order->step_count; work.first += work.span_count * work.span_steps) {
        size_t left = order->step_count - work.first;
        work.span_count = how == KS_STEP_EACH ? KS_MIN(left, PART_SPANS) : 1;
        work.span_steps = how == KS_STEP_EACH ? 1 : KS_MIN(left, PART_STEPS);
        if (!run_part(chain, self, &work))
            return false;
        for (size_t span = 0; span < work.span_count; span++) {
            double time_ms = 0;
            if (!read_span(chain, self, &work, span, &time_ms))
                return false;
            if (how == KS_STEP_EACH)
                times_ms[work.first + span] = time_ms;
            else
                *times_ms += time_ms;
        }
    }
    return true;
}

bool ks_gpu_step_repeatedly(ks_chain *chain, ks_gpu_stepper *self, const ks_launch_order *order,
                            size_t count, double *total_ms)
{
    part work = {.order = order, .span_count = 1, .span_steps = count * order->step_count};
    *total_ms = 0;
    return count == 0 || (begin(chain, self, &work) && run_part(chain, self, &work) &&
                          read_span(chain, self, &work, 0, total_ms));
}
