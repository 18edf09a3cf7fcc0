/* A test-only CUPTI, on top of the test-only driver. It has a record of each kernel. Its counters
 * are fake__launches.sum, the kernels of all passes, and fake__time.sum, the last one's scripted
 * time. */
#include "driver.h"

#include <cupti_activity.h>
#include <dlfcn.h>
#include <stdlib.h>
#include <string.h>

enum { MAX_RECORDS = 4096, MAX_NAMES = 32, PASSES = 2 };

static CUpti_BuffersCallbackRequestFunc request;
static CUpti_BuffersCallbackCompleteFunc complete;
static bool is_recording, is_counting, knows_counters;
static CUpti_ActivityKernel9 records[MAX_RECORDS];
static size_t record_count;
static uint32_t calls;
static double counted_launches, counted_ms;

static uint32_t number_of(CUstream stream)
{
    return stream == CU_STREAM_LEGACY ? 0 : (uint32_t)(uintptr_t)stream;
}

static const char *kept(const char *name)
{
    static char names[MAX_NAMES][FAKE_NAME_BYTES];
    size_t i = 0;
    while (i + 1 < MAX_NAMES && names[i][0] && strcmp(names[i], name) != 0)
        i++;
    return memcpy(names[i], name, strlen(name) + 1);
}

static void deliver(void)
{
    for (size_t done = 0; done < record_count;) {
        uint8_t *buffer = NULL;
        size_t bytes = 0;
        size_t most = 0;
        request(&buffer, &bytes, &most);
        size_t count = bytes / sizeof *records;
        count = count < record_count - done ? count : record_count - done;
        /* Newest first, since the real one promises no order. */
        for (size_t i = 0; i < count; i++)
            memcpy(buffer + i * sizeof *records, &records[done + count - 1 - i], sizeof *records);
        complete(NULL, 0, buffer, bytes, count * sizeof *records);
        done += count;
    }
    record_count = 0;
}

static void trace(const char *kernel, CUstream stream, double start_ms, double end_ms)
{
    counted_launches += is_counting;
    counted_ms = is_counting ? end_ms - start_ms : counted_ms;
    if (!is_recording || fake_number("FAKE_GPU_CUPTI_IS_BLIND") > 0 || end_ms > 1e12)
        return;
    if (record_count == MAX_RECORDS)
        deliver();
    records[record_count++] = (CUpti_ActivityKernel9){.kind = CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL,
                                                      .start = (uint64_t)(start_ms * 1e6 + 1.5),
                                                      .end = (uint64_t)(end_ms * 1e6 + 1.5),
                                                      .streamId = number_of(stream),
                                                      .correlationId = ++calls,
                                                      .name = kept(kernel)};
}

static CUptiResult attach(void)
{
    if (fake_number("FAKE_GPU_PROFILED") > 0)
        return CUPTI_ERROR_MULTIPLE_SUBSCRIBERS_NOT_SUPPORTED;
    *(fake_tracer_type *)dlsym(dlopen("libcuda.so.1", RTLD_LAZY), "fake_tracer") = trace;
    return CUPTI_SUCCESS;
}

CUptiResult cuptiActivityRegisterCallbacks(CUpti_BuffersCallbackRequestFunc funcBufferRequested,
                                           CUpti_BuffersCallbackCompleteFunc funcBufferCompleted)
{
    request = funcBufferRequested;
    complete = funcBufferCompleted;
    return attach();
}

CUptiResult cuptiActivityEnable(CUpti_ActivityKind kind)
{
    is_recording |= kind == CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL;
    return CUPTI_SUCCESS;
}

CUptiResult cuptiActivityDisable(CUpti_ActivityKind kind)
{
    is_recording &= kind != CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL;
    return CUPTI_SUCCESS;
}

CUptiResult cuptiActivityFlushAll(uint32_t flag)
{
    (void)flag;
    deliver();
    return CUPTI_SUCCESS;
}

CUptiResult cuptiActivityGetNextRecord(uint8_t *buffer, size_t validBufferSizeBytes,
                                       CUpti_Activity **record)
{
    uint8_t *next = *record ? (uint8_t *)*record + sizeof *records : buffer;
    *record = (CUpti_Activity *)next;
    return next < buffer + validBufferSizeBytes ? CUPTI_SUCCESS : CUPTI_ERROR_MAX_LIMIT_REACHED;
}

CUptiResult cuptiGetStreamIdEx(CUcontext context, CUstream stream, uint8_t perThreadStream,
                               uint32_t *streamId)
{
    (void)context, (void)perThreadStream;
    *streamId = number_of(stream);
    return CUPTI_SUCCESS;
}

#if __has_include(<cupti_range_profiler.h>)

#include <cupti_profiler_host.h>
#include <cupti_range_profiler.h>
#include <cupti_target.h>

static int passes;

/* Defines a call that checks the size of its struct, as the real one does, and then gives `result`.
 */
#define CALL(name, type, result)                                                                   \
    CUptiResult cupti##name(CUpti_##type##_Params *pParams)                                        \
    {                                                                                              \
        return pParams->structSize == CUpti_##type##_Params_STRUCT_SIZE                            \
                   ? (result)                                                                      \
                   : CUPTI_ERROR_INVALID_PARAMETER;                                                \
    }
#define DOES(name, type, work) CALL(name, type, ((void)(work), CUPTI_SUCCESS))

static bool evaluate(const char **names, size_t count, double *values)
{
    for (size_t i = 0; i < count; i++) {
        bool is_time = strcmp(names[i], "fake__time.sum") == 0;
        if (!is_time && strcmp(names[i], "fake__launches.sum") != 0)
            return false;
        if (values)
            values[i] = is_time ? counted_ms : counted_launches;
    }
    return true;
}

// clang-format off
CALL(ProfilerInitialize, Profiler_Initialize, attach())
DOES(DeviceGetChipName, Device_GetChipName, pParams->pChipName = "fake")
CALL(ProfilerGetCounterAvailability, Profiler_GetCounterAvailability,
     fake_number("FAKE_GPU_PRIVILEGED") > 0 ? CUPTI_SUCCESS : CUPTI_ERROR_INSUFFICIENT_PRIVILEGES)
DOES(ProfilerHostInitialize, Profiler_Host_Initialize, 0)
CALL(ProfilerHostConfigAddMetrics, Profiler_Host_ConfigAddMetrics,
     evaluate(pParams->ppMetricNames, pParams->numMetrics, NULL) ? CUPTI_SUCCESS
                                                                 : CUPTI_ERROR_INVALID_PARAMETER)
DOES(ProfilerHostGetConfigImageSize, Profiler_Host_GetConfigImageSize, pParams->configImageSize = 1)
DOES(ProfilerHostGetConfigImage, Profiler_Host_GetConfigImage, 0)
DOES(ProfilerHostEvaluateToGpuValues, Profiler_Host_EvaluateToGpuValues,
     evaluate(pParams->ppMetricNames, pParams->numMetrics, pParams->pMetricValues))
DOES(RangeProfilerEnable, RangeProfiler_Enable,
     (knows_counters = false, pParams->pRangeProfilerObject = (void *)&passes))
DOES(RangeProfilerDisable, RangeProfiler_Disable, is_counting = false)
DOES(RangeProfilerGetCounterDataSize, RangeProfiler_GetCounterDataSize,
     (knows_counters = true, pParams->counterDataSize = 1))
DOES(RangeProfilerCounterDataImageInitialize, RangeProfiler_CounterDataImage_Initialize,
     counted_launches = knows_counters ? 0 : (abort(), 0))
DOES(RangeProfilerSetConfig, RangeProfiler_SetConfig, passes = 0)
DOES(RangeProfilerStart, RangeProfiler_Start, is_counting = true)
DOES(RangeProfilerPushRange, RangeProfiler_PushRange, 0)
DOES(RangeProfilerPopRange, RangeProfiler_PopRange, 0)
DOES(RangeProfilerStop, RangeProfiler_Stop,
     (is_counting = false, pParams->isAllPassSubmitted = ++passes == PASSES))
DOES(RangeProfilerDecodeData, RangeProfiler_DecodeData, 0)
// clang-format on

#endif
