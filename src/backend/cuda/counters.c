#include "backend/cuda/counters.h"

#include "backend/cuda/cupti.h"
#include "config.h"

#if KS_HAVE_COUNTERS

#include <cupti_profiler_host.h>
#include <cupti_profiler_target.h>
#include <cupti_range_profiler.h>
#include <cupti_target.h>
#include <stdlib.h>

// clang-format off
#define COUNTER_FUNCTIONS(X)                                                                       \
    X(cuptiProfilerInitialize) X(cuptiDeviceGetChipName) X(cuptiProfilerGetCounterAvailability)    \
    X(cuptiProfilerHostInitialize) X(cuptiProfilerHostConfigAddMetrics)                            \
    X(cuptiProfilerHostGetConfigImageSize) X(cuptiProfilerHostGetConfigImage)                      \
    X(cuptiProfilerHostEvaluateToGpuValues) X(cuptiRangeProfilerEnable)                            \
    X(cuptiRangeProfilerDisable) X(cuptiRangeProfilerGetCounterDataSize)                           \
    X(cuptiRangeProfilerCounterDataImageInitialize) X(cuptiRangeProfilerSetConfig)                 \
    X(cuptiRangeProfilerStart) X(cuptiRangeProfilerStop) X(cuptiRangeProfilerPushRange)            \
    X(cuptiRangeProfilerPopRange) X(cuptiRangeProfilerDecodeData)

/* Each call takes one struct, which starts with its size up to its last field. */
#define PARAMS(type, ...) (CUpti_##type##_Params){CUpti_##type##_Params_STRUCT_SIZE, __VA_ARGS__}
#define OF_PROFILER(type, ...) \
    PARAMS(RangeProfiler_##type, .pRangeProfilerObject = self->profiler, __VA_ARGS__)
#define OF_HOST(type, ...) PARAMS(Profiler_Host_##type, .pHostObject = self->host, __VA_ARGS__)
#define CUPTI(name, params) ks_cupti_check(self->name(params), #name, err)
// clang-format on

struct ks_gpu_counters {
    COUNTER_FUNCTIONS(KS_FUNCTION_MEMBER)
    CUcontext context;
    const char **names;
    size_t count;
    CUpti_Profiler_Host_Object *host;
    uint8_t *config, *data;
    size_t config_bytes, data_bytes;
    CUpti_RangeProfiler_Object *profiler; /* NULL but from a first pass to its last */
    bool is_lone_kernel;
    ks_arena arena;
};

static bool bind_functions(ks_gpu_counters *self, ks_error *err)
{
    void *library = ks_cupti_library(err);
    const char *missing = NULL;
    if (!library)
        return false;
#define BIND(name) ks_library_bind(library, #name, &self->name, &missing);
    COUNTER_FUNCTIONS(BIND)
#undef BIND
    return !missing || ks_fail(err, KS_FAILED, "they need the CUPTI of CUDA 12.6 or later");
}

static bool describe_gpu(ks_gpu_counters *self, ks_error *err)
{
    ks_chain chain = {.err = err};
    CUdevice device = 0;
    if (!KS_CU(&chain, cuCtxGetCurrent, &self->context) || !KS_CU(&chain, cuCtxGetDevice, &device))
        return false;
    CUpti_Device_GetChipName_Params chip = PARAMS(Device_GetChipName, .deviceIndex = device);
    CUpti_Profiler_GetCounterAvailability_Params known =
        PARAMS(Profiler_GetCounterAvailability, .ctx = self->context);
    if (!CUPTI(cuptiProfilerInitialize, &PARAMS(Profiler_Initialize, NULL)) ||
        !CUPTI(cuptiDeviceGetChipName, &chip) ||
        !CUPTI(cuptiProfilerGetCounterAvailability, &known))
        return false;
    known.pCounterAvailabilityImage =
        ks_arena_alloc(&self->arena, known.counterAvailabilityImageSize, 1);
    CUpti_Profiler_Host_Initialize_Params host = PARAMS(
        Profiler_Host_Initialize, .profilerType = CUPTI_PROFILER_TYPE_RANGE_PROFILER,
        .pChipName = chip.pChipName, .pCounterAvailabilityImage = known.pCounterAvailabilityImage);
    bool ok = CUPTI(cuptiProfilerGetCounterAvailability, &known) &&
              CUPTI(cuptiProfilerHostInitialize, &host);
    self->host = host.pHostObject;
    return ok;
}

static bool configure(ks_gpu_counters *self, ks_error *err)
{
    for (size_t i = 0; i < self->count; i++)
        if (!CUPTI(cuptiProfilerHostConfigAddMetrics,
                   &OF_HOST(ConfigAddMetrics, .ppMetricNames = &self->names[i], .numMetrics = 1)))
            return ks_fail(err, KS_BAD_INPUT,
                           "this GPU has no counter '%s'; `ncu --query-metrics-mode all` lists "
                           "those that it has",
                           self->names[i]);
    CUpti_Profiler_Host_GetConfigImageSize_Params size = OF_HOST(GetConfigImageSize, );
    if (!CUPTI(cuptiProfilerHostGetConfigImageSize, &size))
        return false;
    self->config_bytes = size.configImageSize;
    self->config = ks_arena_alloc(&self->arena, self->config_bytes, 1);
    return CUPTI(cuptiProfilerHostGetConfigImage,
                 &OF_HOST(GetConfigImage, .configImageSize = self->config_bytes,
                          .pConfigImage = self->config));
}

static bool enable(ks_gpu_counters *self, ks_error *err)
{
    CUpti_RangeProfiler_Enable_Params params = PARAMS(RangeProfiler_Enable, .ctx = self->context);
    self->profiler = CUPTI(cuptiRangeProfilerEnable, &params) ? params.pRangeProfilerObject : NULL;
    return self->profiler != NULL;
}

/* Each profiler needs this call, since it also tells it which counters the data will hold. */
static bool make_room(ks_gpu_counters *self, ks_error *err)
{
    CUpti_RangeProfiler_GetCounterDataSize_Params size =
        OF_PROFILER(GetCounterDataSize, .pMetricNames = self->names, .numMetrics = self->count,
                    .maxNumOfRanges = 1, .maxNumRangeTreeNodes = 1);
    if (!CUPTI(cuptiRangeProfilerGetCounterDataSize, &size))
        return false;
    self->data_bytes = size.counterDataSize;
    free(self->data);
    self->data = ks_alloc(self->data_bytes, 1);
    return true;
}

ks_gpu_counters *ks_gpu_counters_open(const char *const *names, size_t count, ks_error *err)
{
    ks_gpu_counters *self = ks_alloc(1, sizeof *self);
    self->names = ks_arena_alloc(&self->arena, count, sizeof *names);
    for (; self->count < count; self->count++)
        self->names[self->count] = ks_arena_strdup(&self->arena, names[self->count]);
    bool ok = bind_functions(self, err) && describe_gpu(self, err) && configure(self, err) &&
              enable(self, err) && make_room(self, err);
    ks_gpu_counters_stop(self);
    if (ok)
        return self;
    ks_gpu_counters_close(self);
    return NULL;
}

void ks_gpu_counters_close(ks_gpu_counters *self)
{
    if (!self)
        return;
    ks_arena_free(&self->arena);
    free(self->data);
    free(self);
}

void ks_gpu_counters_stop(ks_gpu_counters *self)
{
    if (self->profiler)
        self->cuptiRangeProfilerDisable(&OF_PROFILER(Disable, ));
    self->profiler = NULL;
}

static bool begin_set(ks_gpu_counters *self, ks_error *err)
{
    return enable(self, err) && make_room(self, err) &&
           CUPTI(cuptiRangeProfilerCounterDataImageInitialize,
                 &OF_PROFILER(CounterDataImage_Initialize, .counterDataSize = self->data_bytes,
                              .pCounterData = self->data)) &&
           CUPTI(cuptiRangeProfilerSetConfig,
                 &OF_PROFILER(
                     SetConfig, .configSize = self->config_bytes, .pConfig = self->config,
                     .counterDataImageSize = self->data_bytes, .pCounterDataImage = self->data,
                     .range = self->is_lone_kernel ? CUPTI_AutoRange : CUPTI_UserRange,
                     .replayMode = CUPTI_UserReplay, .maxRangesPerPass = 1, .numNestingLevels = 1,
                     .minNestingLevel = 1, .targetNestingLevel = 1));
}

bool ks_gpu_counters_begin_pass(ks_gpu_counters *self, bool is_lone_kernel, ks_error *err)
{
    self->is_lone_kernel = is_lone_kernel;
    return (self->profiler || begin_set(self, err)) &&
           CUPTI(cuptiRangeProfilerStart, &OF_PROFILER(Start, )) &&
           (is_lone_kernel ||
            CUPTI(cuptiRangeProfilerPushRange, &OF_PROFILER(PushRange, .pRangeName = "variant")));
}

// NOLINTNEXTLINE(readability-non-const-parameter): CUPTI writes the values
bool ks_gpu_counters_end_pass(ks_gpu_counters *self, double *values, bool *is_done, ks_error *err)
{
    CUpti_RangeProfiler_Stop_Params stop = OF_PROFILER(Stop, );
    if (!(self->is_lone_kernel || CUPTI(cuptiRangeProfilerPopRange, &OF_PROFILER(PopRange, ))) ||
        !CUPTI(cuptiRangeProfilerStop, &stop))
        return false;
    *is_done = stop.isAllPassSubmitted;
    return !*is_done ||
           (CUPTI(cuptiRangeProfilerDecodeData, &OF_PROFILER(DecodeData, )) &&
            CUPTI(cuptiProfilerHostEvaluateToGpuValues,
                  &OF_HOST(EvaluateToGpuValues, .pCounterDataImage = self->data,
                           .counterDataImageSize = self->data_bytes, .ppMetricNames = self->names,
                           .numMetrics = self->count, .pMetricValues = values)));
}

#else

/* Nothing else is called, since this fails. */
ks_gpu_counters *ks_gpu_counters_open(const char *const *names, size_t count, ks_error *err)
{
    (void)names, (void)count;
    ks_error_set(err, KS_FAILED, "ksweep was built without the CUPTI of CUDA 12.6 or later");
    return NULL;
}

void ks_gpu_counters_close(ks_gpu_counters *self)
{
    (void)self;
}

void ks_gpu_counters_stop(ks_gpu_counters *self)
{
    (void)self;
}

bool ks_gpu_counters_begin_pass(ks_gpu_counters *self, bool is_lone_kernel, ks_error *err)
{
    (void)self, (void)is_lone_kernel, (void)err;
    return false;
}

bool ks_gpu_counters_end_pass(ks_gpu_counters *self, double *values, bool *is_done, ks_error *err)
{
    (void)self, (void)values, (void)is_done, (void)err;
    return false;
}

#endif
