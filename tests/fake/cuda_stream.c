/* Streams, with their copies and events. Each has a clock, which says when its work will be done.
 * No stream waits for another unless it is told to. */
#include "driver.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { MAX_STREAMS = 64, DEFAULT = 0, FIRST_MADE = 1, QUEUE_LENGTH = 1024 };
static const double HOLD_MS = 0.05, STREAM_WAIT_MS = 0.003;

struct CUstream_st {
    double clock_ms;
    bool exists, is_busy; /* with work that the host has not waited for */
};

struct CUevent_st {
    double at_ms;
};

static struct CUstream_st streams[MAX_STREAMS] = {[DEFAULT] = {.exists = true}};
static double floor_ms; /* no work starts before this */
static double slept_ms;

static struct {
    const uint32_t *word;
    uint32_t open;
    int queued;
} gate;

static bool is_held(void)
{
    return gate.word && *gate.word < gate.open;
}

/* What the host does when it must wait for the GPU. */
static void pass_gate(void)
{
    gate.word = NULL;
}

static CUstream ready(CUstream handle)
{
    CUstream stream = handle && handle != CU_STREAM_LEGACY ? handle : &streams[DEFAULT];
    stream->clock_ms = fmax(stream->clock_ms, floor_ms);
    if (is_held() && ++gate.queued > QUEUE_LENGTH)
        pass_gate();
    return stream;
}

/* The first stream that is made is ksweep's own. Its work must overlap with no other's. */
void fake_touch(CUstream handle)
{
    CUstream stream = ready(handle);
    CUstream own = &streams[FIRST_MADE];
    for (CUstream other = streams; other < streams + MAX_STREAMS; other++)
        if (other->is_busy && (other == own) != (stream == own))
            fake_log(fake.gpu, "race");
    stream->is_busy = true;
}

double fake_clock_ms(CUstream handle)
{
    return fmax((handle && handle != CU_STREAM_LEGACY ? handle : &streams[DEFAULT])->clock_ms,
                floor_ms);
}

void fake_spend(CUstream stream, double time_ms)
{
    fake_touch(stream);
    ready(stream)->clock_ms += time_ms + (is_held() ? 0 : fake_number("FAKE_GPU_HOST_DELAY_MS"));
}

void fake_hold(CUstream stream, const uint32_t *word, uint32_t open)
{
    ready(stream)->clock_ms += HOLD_MS;
    gate.word = word;
    gate.open = open;
    gate.queued = 0;
}

static CUresult create_stream(CUstream *made)
{
    for (CUstream stream = streams; stream < streams + MAX_STREAMS; stream++) {
        if (!stream->exists) {
            stream->exists = true;
            *made = stream;
            return CUDA_SUCCESS;
        }
    }
    return CUDA_ERROR_OUT_OF_MEMORY;
}

CUresult cuStreamCreate(CUstream *phStream, unsigned Flags)
{
    (void)Flags;
    return FAKE_CALL(create_stream(phStream));
}

CUresult cuStreamDestroy(CUstream hStream)
{
    return hStream ? FAKE_DO(hStream->exists = false) : CUDA_ERROR_INVALID_HANDLE;
}

static double latest_ms(void)
{
    double clock_ms = floor_ms;
    for (size_t i = 0; i < MAX_STREAMS; i++)
        clock_ms = fmax(clock_ms, streams[i].clock_ms);
    return clock_ms;
}

/* Takes as long as the kernels are said to. */
static CUresult await_time(double clock_ms)
{
    pass_gate();
    while (isinf(clock_ms))
        pause();
    floor_ms = fmax(floor_ms, clock_ms);
    if (clock_ms - slept_ms >= 1) {
        usleep((useconds_t)((clock_ms - slept_ms) * 1e3));
        slept_ms = clock_ms;
    }
    fake.crash_is_known = fake.crash != CUDA_SUCCESS;
    return fake.crash;
}

static CUresult await_stream(CUstream stream)
{
    stream->is_busy = false;
    return await_time(stream->clock_ms);
}

CUresult cuStreamSynchronize(CUstream hStream)
{
    return FAKE_CALL(await_stream(ready(hStream)));
}

static CUresult await_all(void)
{
    for (size_t i = 0; i < MAX_STREAMS; i++)
        streams[i].is_busy = false;
    return await_time(latest_ms());
}

CUresult cuCtxSynchronize(void)
{
    return FAKE_CALL(await_all());
}

CUresult cuEventCreate(CUevent *phEvent, unsigned Flags)
{
    (void)Flags;
    return FAKE_DO(*phEvent = fake_left_to_context(calloc(1, sizeof **phEvent)));
}

CUresult cuEventRecord(CUevent hEvent, CUstream hStream)
{
    CUstream stream = ready(hStream);
    return FAKE_DO(hEvent->at_ms = stream->clock_ms += fake_number("FAKE_GPU_EVENT_MS"));
}

CUresult cuStreamWaitEvent(CUstream hStream, CUevent hEvent, unsigned Flags)
{
    (void)Flags;
    CUstream stream = ready(hStream);
    return FAKE_DO(stream->clock_ms = fmax(stream->clock_ms, hEvent->at_ms) + STREAM_WAIT_MS);
}

#if CUDA_VERSION < 12050
CUresult cuCtxRecordEvent(CUcontext hCtx, CUevent hEvent);
CUresult cuCtxWaitEvent(CUcontext hCtx, CUevent hEvent);
#endif

CUresult cuCtxRecordEvent(CUcontext hCtx, CUevent hEvent)
{
    (void)hCtx;
    return FAKE_DO(hEvent->at_ms = latest_ms());
}

CUresult cuCtxWaitEvent(CUcontext hCtx, CUevent hEvent)
{
    (void)hCtx;
    return FAKE_DO(floor_ms = fmax(floor_ms, hEvent->at_ms));
}

/* CUDA 13's header gives this name to a later version, which ksweep does not use. */
#undef cuEventElapsedTime
CUresult cuEventElapsedTime(float *pMilliseconds, CUevent hStart, CUevent hEnd); // NOLINT
CUresult cuEventElapsedTime(float *pMilliseconds, CUevent hStart, CUevent hEnd)
{
    return FAKE_DO(*pMilliseconds = (float)(hEnd->at_ms - hStart->at_ms));
}

CUresult cuMemcpyHtoDAsync(CUdeviceptr dstDevice, const void *srcHost, size_t ByteCount,
                           CUstream hStream)
{
    fake_touch(hStream);
    return FAKE_DO(memcpy((void *)dstDevice, srcHost, ByteCount));
}

CUresult cuMemcpyDtoHAsync(void *dstHost, CUdeviceptr srcDevice, size_t ByteCount, CUstream hStream)
{
    fake_touch(hStream);
    return FAKE_DO(memcpy(dstHost, (void *)srcDevice, ByteCount));
}

CUresult cuMemcpyDtoDAsync(CUdeviceptr dstDevice, CUdeviceptr srcDevice, size_t ByteCount,
                           CUstream hStream)
{
    fake_touch(hStream);
    return FAKE_DO(memcpy((void *)dstDevice, (void *)srcDevice, ByteCount));
}

CUresult cuMemsetD8Async(CUdeviceptr dstDevice, unsigned char uc, size_t N, CUstream hStream)
{
    fake_touch(hStream);
    return FAKE_DO(memset((void *)dstDevice, uc, N));
}
