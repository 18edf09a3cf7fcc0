#include "backend/cuda/discover.h"

#include "backend/cuda/cupti.h"

#include <stddef.h>
#include <stdio.h>
#include <string.h>

static const struct {
    CUdevice_attribute attribute;
    size_t offset;
} limits[] = {
    {CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT, offsetof(ks_device_info, multiprocessors)},
    {CU_DEVICE_ATTRIBUTE_L2_CACHE_SIZE, offsetof(ks_device_info, l2_bytes)},
    {CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_BLOCK, offsetof(ks_device_info, max_threads_per_block)},
    {CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_X, offsetof(ks_device_info, max_block[0])},
    {CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_Y, offsetof(ks_device_info, max_block[1])},
    {CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_Z, offsetof(ks_device_info, max_block[2])},
    {CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_X, offsetof(ks_device_info, max_grid[0])},
    {CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_Y, offsetof(ks_device_info, max_grid[1])},
    {CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_Z, offsetof(ks_device_info, max_grid[2])},
    {CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN,
     offsetof(ks_device_info, max_shared_bytes)},
};

static void print_uuid(const CUuuid *uuid, char *text)
{
    text += snprintf(text, 4, "GPU");
    for (size_t i = 0; i < sizeof uuid->bytes; i++) {
        bool dash = i == 0 || (i >= 4 && i <= 10 && i % 2 == 0);
        text += snprintf(text, 4, "%s%02x", dash ? "-" : "", (unsigned char)uuid->bytes[i]);
    }
}

static bool describe(ks_chain *chain, int ordinal, CUdevice *handle, ks_device_info *info)
{
    *info = (ks_device_info){.kind = "cuda"};
    CUuuid uuid;
    size_t memory_bytes = 0;
    int major = 0;
    int minor = 0;
    int version = 0;
    if (!(KS_CU(chain, cuDeviceGet, handle, ordinal) && KS_CU(chain, device_uuid, &uuid, *handle) &&
          KS_CU(chain, cuDeviceGetName, info->name, sizeof info->name - 1, *handle) &&
          KS_CU(chain, cuDeviceTotalMem, &memory_bytes, *handle) &&
          KS_CU(chain, cuDriverGetVersion, &version) &&
          KS_CU(chain, cuDeviceGetAttribute, &major, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR,
                *handle) &&
          KS_CU(chain, cuDeviceGetAttribute, &minor, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR,
                *handle)))
        return false;
    for (size_t i = 0; i < KS_COUNT(limits); i++) {
        int value = 0;
        if (!KS_CU(chain, cuDeviceGetAttribute, &value, limits[i].attribute, *handle))
            return false;
        *(int64_t *)((char *)info + limits[i].offset) = value;
    }
    print_uuid(&uuid, info->uuid);
    info->driver_major = version / 1000;
    info->driver_minor = version % 1000 / 10;
    snprintf(info->driver, sizeof info->driver, "CUDA %d.%d", info->driver_major,
             info->driver_minor);
    int mode = CU_COMPUTEMODE_DEFAULT;
    ks_cu.cuDeviceGetAttribute(&mode, CU_DEVICE_ATTRIBUTE_COMPUTE_MODE, *handle);
    info->is_reserved = mode != CU_COMPUTEMODE_DEFAULT;
    info->arch = major * 10 + minor;
    info->memory_bytes = (int64_t)memory_bytes;
    return true;
}

size_t ks_gpu_list(ks_device_info *devices, ks_error *err)
{
    int visible = 0;
    if (!ks_driver_start(err) || !KS_CU(&(ks_chain){.err = err}, cuDeviceGetCount, &visible))
        return 0;
    ks_error_set(err, KS_FAILED, "the driver shows no GPU");
    size_t count = 0;
    CUdevice handle = 0;
    /* One that cannot say what it is does not hide the others. */
    for (int ordinal = 0; ordinal < visible && count < KS_MAX_DEVICES; ordinal++)
        count += describe(&(ks_chain){.err = err}, ordinal, &handle, &devices[count]);
    ks_error unused;
    for (size_t i = 0; i < count; i++)
        devices[i].has_cupti = ks_cupti_library(&unused) != NULL;
    return count;
}

bool ks_gpu_find(ks_chain *chain, const char *uuid, CUdevice *handle, ks_device_info *info)
{
    int visible = 0;
    if (ks_driver_start(chain->err) && KS_CU(chain, cuDeviceGetCount, &visible)) {
        ks_error_set(chain->err, KS_FAILED, "the driver no longer shows it");
        for (int ordinal = 0; ordinal < visible; ordinal++)
            if (describe(&(ks_chain){.err = chain->err}, ordinal, handle, info) &&
                strcmp(info->uuid, uuid) == 0)
                return true;
    }
    chain->fault = KS_FAULT_DEVICE;
    return false;
}

/* A slice of a GPU says so in its name, and the driver knows it under another prefix. */
void ks_gpu_single_out(const ks_device_info *device, ks_buf *setting)
{
    ks_buf_printf(setting, "CUDA_VISIBLE_DEVICES=%s%s",
                  strstr(device->name, " MIG ") ? "MIG" : "GPU", device->uuid + strlen("GPU"));
}
