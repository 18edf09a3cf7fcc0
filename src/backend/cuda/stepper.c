#include "backend/cuda/stepper.h"

#include "backend/cuda/kernel.h"
#include "backend/cuda/library.h"
#include "backend/cuda/trace.h"
#include "base/stats.h"

#include <math.h>
#include <string.h>

enum { PART_STEPS = 256, PART_SPANS = KS_MAX_BATCH, JOIN_SAMPLES = 9 };
/* A function that waits for the GPU spends all of its patience at each launch. */
static const uint64_t FUNCTION_PATIENCE_NS = 2000000, PATIENCE_PER_STEP_NS = 20000;
static const uint64_t KERNEL_PATIENCE_NS = 20000000;

/* The events round a run of steps that is timed as one. */
typedef struct {
    CUevent start, end;
    CUevent joined; /* after a last step that is a function, and the work on its other streams */
} span_events;

struct ks_gpu_stepper {
    const ks_gpu_scene *scene;
    span_events spans[PART_SPANS];
    CUfunction hold;
    bool traces;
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
    bool has_function, is_held, is_traced, sets_scenes;
    size_t first, span_count, span_steps;
    double *times_ms; /* the time of each span is added to one of these */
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

ks_gpu_stepper *ks_gpu_stepper_create(ks_chain *chain, const ks_gpu_scene *scene)
{
    ks_gpu_stepper self = {.scene = scene, .join_ms = NAN};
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

void ks_gpu_stepper_set_up(ks_gpu_stepper *self, CUfunction hold, bool traces)
{
    self->hold = hold;
    self->traces = traces;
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
    return work->has_function ? NULL : self->scene->stream;
}

static size_t step_at(const part *work, size_t span, size_t offset)
{
    return (work->first + span * work->span_steps + offset) % KS_MAX(work->order->step_count, 1);
}

static bool ends_in_function(const part *work, size_t span)
{
    return work->order->steps[step_at(work, span, work->span_steps - 1)].is_function;
}

/* The trace tells kernels on ksweep's stream apart by their order. */
static void announce(const part *work, size_t kernels, double *time_ms)
{
    if (work->is_traced && !work->has_function)
        ks_trace_expect(kernels, time_ms);
}

static bool mark(ks_chain *chain, const part *work, CUevent event, CUstream stream)
{
    return work->is_traced || KS_CU(chain, cuEventRecord, event, stream);
}

/* The first fork comes before the start, and the last join after the end, so that a function on
 * the default stream lies between its two events just as a kernel does. */
static bool queue_span(ks_chain *chain, const ks_gpu_stepper *self, const part *work, size_t span)
{
    const span_events *events = &self->spans[span];
    CUstream stream = stream_of(self, work);
    if (work->sets_scenes && !ks_gpu_scene_set(chain, self->scene, work->order))
        return false;
    size_t sweeps = work->sets_scenes ? ks_gpu_scene_kernels(self->scene, work->order) : 0;
    if (sweeps > 0)
        announce(work, sweeps, NULL);
    announce(work, work->span_steps, &work->times_ms[span]);
    for (size_t i = 0; i < work->span_steps; i++) {
        size_t index = step_at(work, span, i);
        const ks_device_step *step = &work->order->steps[index];
        if ((step->is_function && !fork_streams(chain, self)) ||
            (i == 0 && !mark(chain, work, events->start, stream)))
            return false;
        if (step->is_function && !ks_gpu_function_call(chain, step, stream))
            return ks_gpu_step_failed(chain, work->order, index);
        if ((!step->is_function &&
             !ks_gpu_kernel_start(chain, self->scene->gpu, work->order, index, stream)) ||
            (i + 1 == work->span_steps && !mark(chain, work, events->end, stream)) ||
            (step->is_function && !join_streams(chain, self)))
            return false;
    }
    return !ends_in_function(work, span) || mark(chain, work, events->joined, stream);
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
        KS_CU(&waiting, cuStreamSynchronize, self->scene->stream);
    chain->fault = KS_MAX(chain->fault, waiting.fault);
    return !chain->fault;
}

static bool run_part(ks_chain *chain, ks_gpu_stepper *self, const part *work)
{
    bool is_held = work->is_held && self->hold && (self->orders_on_gpu || !work->has_function);
    uint32_t open = *self->gate + 1;
    uint64_t patience_ns = (work->has_function ? FUNCTION_PATIENCE_NS : KERNEL_PATIENCE_NS) +
                           PATIENCE_PER_STEP_NS * work->span_count * work->span_steps;
    patience_ns = KS_MAX(patience_ns, (uint64_t)(work->order->patience_ms * 1e6));
    void *arguments[] = {&self->gate_address, &open, &patience_ns};
    if (is_held)
        announce(work, 1, NULL);
    bool queued = !is_held || KS_CU(chain, cuLaunchKernel, self->hold, 1, 1, 1, 1, 1, 1, 0,
                                    stream_of(self, work), arguments, NULL);
    for (size_t span = 0; queued && span < work->span_count; span++)
        queued = queue_span(chain, self, work, span);
    if (chain->fault >= KS_FAULT_KERNEL)
        return false; /* the gate's memory may have gone with the context */
    __atomic_store_n(self->gate, open, __ATOMIC_SEQ_CST);
    return finish_part(chain, self, work);
}

static bool read_span(ks_chain *chain, const ks_gpu_stepper *self, const part *work, size_t span)
{
    const span_events *events = &self->spans[span];
    float own_ms = 0;
    float all_ms = 0;
    if (!KS_CU(chain, elapsed_ms, &own_ms, events->start, events->end) ||
        (ends_in_function(work, span) &&
         !KS_CU(chain, elapsed_ms, &all_ms, events->start, events->joined)))
        return false;
    work->times_ms[span] += fmax(own_ms, all_ms - (isnan(self->join_ms) ? 0 : self->join_ms));
    return true;
}

/* A traced part with a function has one span: all that runs on any stream but ksweep's own. */
static bool time_part(ks_chain *chain, ks_gpu_stepper *self, const part *work)
{
    double others_ms = 0;
    if (work->is_traced && work->has_function) {
        bool ran = ks_trace_take_others(chain, &others_ms) && run_part(chain, self, work) &&
                   ks_trace_take_others(chain, &others_ms);
        *work->times_ms += others_ms;
        return ran;
    }
    bool ran = run_part(chain, self, work);
    for (size_t span = 0; ran && !work->is_traced && span < work->span_count; span++)
        ran = read_span(chain, self, work, span);
    return ran;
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
    double joins_ms[JOIN_SAMPLES];
    part work = {.order = &order,
                 .has_function = true,
                 .is_held = true,
                 .span_count = JOIN_SAMPLES,
                 .span_steps = 1,
                 .times_ms = joins_ms};
    if (!run_part(chain, self, &work))
        return false;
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
    return !work->has_function || ((self->context || prepare_ordering(chain, self)) &&
                                   KS_CU(chain, cuStreamSynchronize, self->scene->stream) &&
                                   (!work->is_held || work->is_traced || !isnan(self->join_ms) ||
                                    measure_join(chain, self)));
}

bool ks_gpu_step_through(ks_chain *chain, ks_gpu_stepper *self, const ks_launch_order *order,
                         ks_stepping how, double *times_ms)
{
    if (how == KS_STEP_FIRST)
        self->join_ms = NAN;
    bool is_first = how == KS_STEP_FIRST;
    part work = {.order = order, .is_held = !is_first, .is_traced = self->traces && !is_first};
    memset(times_ms, 0, (how == KS_STEP_EACH ? order->step_count : 1) * sizeof *times_ms);
    if (!begin(chain, self, &work))
        return false;
    size_t most_spans = work.is_traced && work.has_function ? 1 : PART_SPANS;
    for (; work.first < order->step_count; work.first += work.span_count * work.span_steps) {
        size_t left = order->step_count - work.first;
        work.span_count = how == KS_STEP_EACH ? KS_MIN(left, most_spans) : 1;
        work.span_steps = how == KS_STEP_EACH ? 1 : KS_MIN(left, PART_STEPS);
        work.times_ms = times_ms + (how == KS_STEP_EACH ? work.first : 0);
        if (!time_part(chain, self, &work))
            return false;
    }
    return true;
}

bool ks_gpu_step_repeatedly(ks_chain *chain, ks_gpu_stepper *self, const ks_launch_order *order,
                            size_t count, double *total_ms)
{
    part work = {.order = order,
                 .span_count = 1,
                 .span_steps = count * order->step_count,
                 .times_ms = total_ms};
    *total_ms = 0;
    return count == 0 || (begin(chain, self, &work) && time_part(chain, self, &work));
}

bool ks_gpu_step_batch(ks_chain *chain, ks_gpu_stepper *self, const ks_launch_order *order,
                       size_t count, double *times_ms)
{
    part work = {.order = order,
                 .is_held = true,
                 .is_traced = self->traces,
                 .sets_scenes = true,
                 .span_count = count,
                 .span_steps = order->step_count,
                 .times_ms = memset(times_ms, 0, count * sizeof *times_ms)};
    return time_part(chain, self, &work);
}
