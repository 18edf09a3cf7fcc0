/* Devices and their memory. */
#include "driver.h"

#include <limits.h>
#include <malloc.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { ALIGNMENT = FAKE_TEXTURE_ALIGNMENT, GARBAGE = 0xa5 };
static const size_t MEMORY_BYTES = 1 << 30;

static int visible[FAKE_MAX_GPUS];
static int visible_count;
static CUdevice context_device;
static size_t used_bytes, peak_bytes;

static int gpu_named(const char *word, size_t length)
{
    for (int gpu = 0; gpu < fake_gpu_count(); gpu++) {
        char name[FAKE_UUID_BYTES];
        if (*word == 'G')
            fake_uuid_of(gpu, name);
        else
            snprintf(name, sizeof name, "%d", gpu);
        if (strlen(name) == length && strncmp(name, word, length) == 0)
            return gpu;
    }
    return -1;
}

/* As in the real driver, the list ends at its first entry that names no GPU. */
static CUresult find_visible(void)
{
    const char *list = getenv("CUDA_VISIBLE_DEVICES");
    for (visible_count = 0; visible_count < fake_gpu_count(); visible_count++) {
        size_t length = list ? strcspn(list, ",") : 0;
        visible[visible_count] = list ? gpu_named(list, length) : visible_count;
        if (visible[visible_count] < 0)
            break;
        if (list)
            list += length + (list[length] == ',');
    }
    return visible_count ? CUDA_SUCCESS : CUDA_ERROR_NO_DEVICE;
}

CUresult cuInit(unsigned Flags)
{
    return FAKE_CALL(Flags ? CUDA_ERROR_INVALID_VALUE : find_visible());
}

CUresult cuDriverGetVersion(int *driverVersion)
{
    int scripted = (int)fake_number("FAKE_GPU_DRIVER");
    return FAKE_DO(*driverVersion = scripted ? scripted : CUDA_VERSION);
}

CUresult cuDeviceGetCount(int *count)
{
    return FAKE_DO(*count = visible_count);
}

CUresult cuDeviceGet(CUdevice *device, int ordinal)
{
    return ordinal < visible_count ? FAKE_DO(*device = ordinal) : CUDA_ERROR_INVALID_DEVICE;
}

CUresult cuDeviceGetName(char *name, int len, CUdevice dev)
{
    return FAKE_DO(snprintf(name, (size_t)len, "%s", fake_model_of(visible[dev])->name));
}

static void write_uuid(int gpu, CUuuid *uuid)
{
    char text[FAKE_UUID_BYTES];
    fake_uuid_of(gpu, text);
    const char *at = text + strlen("GPU");
    for (size_t i = 0; i < sizeof uuid->bytes; i++, at += 2) {
        at += *at == '-';
        uuid->bytes[i] = (char)strtol((char[]){at[0], at[1], '\0'}, NULL, 16);
    }
}

CUresult cuDeviceGetUuid_v2(CUuuid *uuid, CUdevice dev)
{
    return FAKE_DO(write_uuid(visible[dev], uuid));
}

static CUresult read_attribute(const fake_model *model, CUdevice_attribute attribute, int *value)
{
    const struct {
        CUdevice_attribute attribute;
        int value;
    } known[] = {
        {CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR, model->arch / 10},
        {CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR, model->arch % 10},
        {CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT, model->multiprocessors},
        {CU_DEVICE_ATTRIBUTE_L2_CACHE_SIZE, 4096},
        {CU_DEVICE_ATTRIBUTE_COMPUTE_MODE,
         fake_number("FAKE_GPU_EXCLUSIVE") > 0 ? CU_COMPUTEMODE_EXCLUSIVE_PROCESS : 0},
        {CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_BLOCK, 1024},
        {CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_MULTIPROCESSOR, 2048},
        {CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_X, 1024},
        {CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_Y, 1024},
        {CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_Z, 64},
        {CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_X, INT_MAX},
        {CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_Y, 65535},
        {CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_Z, 65535},
        {CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN, model->max_shared_bytes},
        {CU_DEVICE_ATTRIBUTE_TEXTURE_ALIGNMENT, FAKE_TEXTURE_ALIGNMENT},
        {CU_DEVICE_ATTRIBUTE_TEXTURE_PITCH_ALIGNMENT, FAKE_PITCH_ALIGNMENT},
        {CU_DEVICE_ATTRIBUTE_MAXIMUM_TEXTURE3D_WIDTH, FAKE_MAX_3D_AXIS},
    };
    for (size_t i = 0; i < sizeof known / sizeof *known; i++) {
        if (known[i].attribute == attribute) {
            *value = known[i].value;
            return CUDA_SUCCESS;
        }
    }
    return CUDA_ERROR_INVALID_VALUE;
}

CUresult cuDeviceGetAttribute(int *pi, CUdevice_attribute attrib, CUdevice dev)
{
    return FAKE_CALL(read_attribute(fake_model_of(visible[dev]), attrib, pi));
}

CUresult cuDeviceTotalMem(size_t *bytes, CUdevice dev)
{
    (void)dev;
    size_t stated = (size_t)fake_number("FAKE_GPU_STATED_BYTES");
    return FAKE_DO(*bytes = stated ? stated : MEMORY_BYTES);
}

CUresult cuDevicePrimaryCtxRetain(CUcontext *pctx, CUdevice dev)
{
    context_device = dev;
    fake.gpu = visible[dev];
    fake_log(fake.gpu, "context");
    return FAKE_DO(*pctx = (CUcontext)&fake);
}

CUresult cuCtxGetDevice(CUdevice *device)
{
    return FAKE_DO(*device = context_device);
}

static CUresult allocate(CUdeviceptr *address, size_t bytes)
{
    void *memory = NULL;
    if (bytes > MEMORY_BYTES - used_bytes || posix_memalign(&memory, ALIGNMENT, bytes) != 0)
        return CUDA_ERROR_OUT_OF_MEMORY;
    used_bytes += malloc_usable_size(memory);
    if (used_bytes > peak_bytes)
        fake_log(fake.gpu, "peak_bytes %zu", peak_bytes = used_bytes);
    *address = (CUdeviceptr)memset(fake_left_to_context(memory), GARBAGE, bytes);
    return CUDA_SUCCESS;
}

CUresult cuMemAlloc(CUdeviceptr *dptr, size_t bytesize)
{
    return FAKE_CALL(allocate(dptr, bytesize));
}

static void release(void *memory)
{
    used_bytes -= malloc_usable_size(memory);
    free(memory);
}

CUresult cuMemFree(CUdeviceptr dptr)
{
    return FAKE_DO(release((void *)dptr));
}

CUresult cuMemGetInfo(size_t *free, size_t *total)
{
    return FAKE_DO((*free = MEMORY_BYTES - used_bytes, *total = MEMORY_BYTES));
}

CUresult cuMemHostAlloc(void **pp, size_t bytesize, unsigned Flags)
{
    (void)Flags;
    fake_log(fake.gpu, "pinned %zu", bytesize);
    return FAKE_DO(*pp = calloc(1, bytesize));
}

CUresult cuMemFreeHost(void *p)
{
    return FAKE_DO(free(p));
}

CUresult cuMemHostGetDevicePointer(CUdeviceptr *pdptr, void *p, unsigned Flags)
{
    (void)Flags;
    return FAKE_DO(*pdptr = (CUdeviceptr)p);
}
