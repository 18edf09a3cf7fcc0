/* The one stream: its copies, kernels and events. */
#include "backend/embed/checks.h"
#include "driver.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* The last argument of the kernel `scripted`. */
enum { ACT_RIGHT, ACT_WRONG, ACT_CRASH, ACT_HANG, ACT_IDLE, ACT_REFUSED, ACT_BREAK_GPU };

struct CUevent_st {
    double at_ms;
};

static double clock_ms, waited_ms;
static const uint32_t *gate;
static uint32_t gate_opens_at;

CUresult cuStreamCreate(CUstream *phStream, unsigned Flags)
{
    (void)Flags;
    return FAKE_DO(*phStream = (CUstream)&clock_ms);
}

/* Takes as long as its kernels are said to. Behind a closed gate, that is for ever. */
static CUresult await_stream(void)
{
    if (isinf(clock_ms) || (gate && *gate < gate_opens_at))
        for (;;)
            pause();
    if (clock_ms - waited_ms >= 1) {
        usleep((useconds_t)((clock_ms - waited_ms) * 1e3));
        waited_ms = clock_ms;
    }
    fake.crash_is_known = fake.crash != CUDA_SUCCESS;
    return fake.crash;
}

CUresult cuStreamSynchronize(CUstream hStream)
{
    (void)hStream;
    return FAKE_CALL(await_stream());
}

CUresult cuStreamWaitValue32(CUstream stream, CUdeviceptr addr, cuuint32_t value, unsigned flags)
{
    (void)stream, (void)flags;
    return FAKE_DO((gate = (const uint32_t *)addr, gate_opens_at = value));
}

CUresult cuEventCreate(CUevent *phEvent, unsigned Flags)
{
    (void)Flags;
    return FAKE_DO(*phEvent = calloc(1, sizeof **phEvent));
}

CUresult cuEventRecord(CUevent hEvent, CUstream hStream)
{
    (void)hStream;
    return FAKE_DO(hEvent->at_ms = clock_ms);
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
    (void)hStream;
    return FAKE_DO(memcpy((void *)dstDevice, srcHost, ByteCount));
}

CUresult cuMemcpyDtoHAsync(void *dstHost, CUdeviceptr srcDevice, size_t ByteCount, CUstream hStream)
{
    (void)hStream;
    return FAKE_DO(memcpy(dstHost, (void *)srcDevice, ByteCount));
}

CUresult cuMemcpyDtoDAsync(CUdeviceptr dstDevice, CUdeviceptr srcDevice, size_t ByteCount,
                           CUstream hStream)
{
    (void)hStream;
    return FAKE_DO(memcpy((void *)dstDevice, (void *)srcDevice, ByteCount));
}

CUresult cuMemsetD8Async(CUdeviceptr dstDevice, unsigned char uc, size_t N, CUstream hStream)
{
    (void)hStream;
    return FAKE_DO(memset((void *)dstDevice, uc, N));
}

/* Returns whether this is one of ksweep's own kernels. */
static bool run_check(const char *name, unsigned rows, void **arguments)
{
    if (strcmp(name, "ks_checksum") == 0) {
        const ks_region_batch *batch = arguments[0];
        for (unsigned row = 0; row < rows; row++)
            for (ks_u64 i = 0; i < ks_check_word_count(batch->regions[row]); i++)
                (*(ks_u64 **)arguments[1])[row] += ks_check_word(batch->regions[row], i);
        return true;
    }
    bool compares = strcmp(name, "ks_compare") == 0;
    if (!compares && strcmp(name, "ks_poison") != 0)
        return false;
    const ks_comparison *comparison = arguments[0];
    for (ks_u64 i = 0; i < comparison->count; i++) {
        if (compares)
            ks_check_compare(comparison, i, *(ks_difference **)arguments[1]);
        else
            ks_check_poison(comparison, i);
    }
    return true;
}

static void spend(double time_ms)
{
    static unsigned short seed[3] = {1, 2, 3};
    unsigned locked_mhz = fake_state_of(fake.gpu)->graphics_mhz;
    double noise = fake_number("FAKE_GPU_NOISE") * (2 * erand48(seed) - 1);
    clock_ms += time_ms * fake_model_of(fake.gpu)->slowness * (1 + noise) *
                (locked_mhz ? (double)FAKE_CLOCK_MHZ / locked_mhz : 1);
}

/* scripted(float *out, const float *in, int n, float time_ms, int act) */
static CUresult run_script(void **arguments)
{
    float *out = *(float **)arguments[0];
    const float *in = *(float **)arguments[1];
    int count = *(int *)arguments[2];
    int act = *(int *)arguments[4];
    if (act == ACT_REFUSED)
        return CUDA_ERROR_LAUNCH_OUT_OF_RESOURCES;
    for (int i = 0; act != ACT_IDLE && i < count; i++)
        out[i] = in[i] + (act == ACT_WRONG && i == count / 2 ? 1e6F : 1);
    if (act == ACT_CRASH || act == ACT_BREAK_GPU)
        fake.crash = act == ACT_CRASH ? CUDA_ERROR_ILLEGAL_ADDRESS : CUDA_ERROR_UNKNOWN;
    fake.scripted_ms = *(float *)arguments[3];
    spend(act == ACT_HANG ? INFINITY : fake.scripted_ms);
    return CUDA_SUCCESS;
}

static CUresult launch(CUfunction kernel, unsigned rows, unsigned threads, unsigned shared_bytes,
                       void **arguments)
{
    if ((int)threads > kernel->max_threads)
        return CUDA_ERROR_LAUNCH_OUT_OF_RESOURCES;
    if (shared_bytes > 0 && (int)shared_bytes > kernel->max_dynamic_shared_bytes)
        return CUDA_ERROR_INVALID_VALUE;
    if (strcmp(kernel->name, "scripted") == 0)
        return run_script(arguments);
    if (!run_check(kernel->name, rows, arguments))
        spend(threads * 1e-3);
    return CUDA_SUCCESS;
}

CUresult cuLaunchKernel(CUfunction f, unsigned gridDimX, unsigned gridDimY, unsigned gridDimZ,
                        unsigned blockDimX, unsigned blockDimY, unsigned blockDimZ,
                        unsigned sharedMemBytes, CUstream hStream, void **kernelParams,
                        void **extra)
{
    (void)hStream, (void)extra;
    if (!gridDimX || !gridDimY || !gridDimZ || !blockDimX || !blockDimY || !blockDimZ)
        return CUDA_ERROR_INVALID_VALUE;
    return FAKE_CALL(
        launch(f, gridDimY, blockDimX * blockDimY * blockDimZ, sharedMemBytes, kernelParams));
}
