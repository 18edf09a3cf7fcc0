/* The test-only libnvidia-ml.so.1. GPU g is at 40 + g degrees and draws 100 * (g + 1) W, so that a
 * reading tells which GPU it came from. */
#include "node.h"

#include <nvml.h>
#include <string.h>
#include <time.h>

enum { MEMORY_MHZ = 2000, MAX_MHZ = 3000, POWER_LIMIT_MW = 700000 };

struct nvmlDevice_st {
    int gpu;
    bool is_slice;
};

nvmlReturn_t nvmlInit(void)
{
    return fake_number("FAKE_GPU_NO_NVML") != 0 ? NVML_ERROR_DRIVER_NOT_LOADED : NVML_SUCCESS;
}

nvmlReturn_t nvmlShutdown(void)
{
    return NVML_SUCCESS;
}

const char *nvmlErrorString(nvmlReturn_t result)
{
    return result == NVML_ERROR_INVALID_ARGUMENT    ? "Invalid Argument"
           : result == NVML_ERROR_DRIVER_NOT_LOADED ? "Driver Not Loaded"
                                                    : "Unknown Error";
}

nvmlReturn_t nvmlDeviceGetHandleByUUID(const char *uuid, nvmlDevice_t *device)
{
    static struct nvmlDevice_st devices[FAKE_MAX_GPUS];
    bool is_slice = fake_number("FAKE_GPU_MIG") != 0;
    for (int gpu = 0; gpu < fake_gpu_count(); gpu++) {
        char own[FAKE_UUID_BYTES];
        fake_uuid_of(gpu, own);
        if (strncmp(uuid, is_slice ? "MIG" : "GPU", 3) == 0 && strcmp(own + 3, uuid + 3) == 0) {
            devices[gpu] = (struct nvmlDevice_st){gpu, is_slice};
            *device = &devices[gpu];
            return NVML_SUCCESS;
        }
    }
    return NVML_ERROR_NOT_FOUND;
}

nvmlReturn_t nvmlDeviceGetDeviceHandleFromMigDeviceHandle(nvmlDevice_t migDevice,
                                                          nvmlDevice_t *device)
{
    static struct nvmlDevice_st whole;
    whole.gpu = migDevice->gpu;
    *device = &whole;
    return migDevice->is_slice ? NVML_SUCCESS : NVML_ERROR_INVALID_ARGUMENT;
}

nvmlReturn_t nvmlDeviceGetClockInfo(nvmlDevice_t device, nvmlClockType_t type, unsigned *clock)
{
    const fake_state *state = fake_state_of(device->gpu);
    unsigned locked = type == NVML_CLOCK_MEM ? state->memory_mhz : state->graphics_mhz;
    *clock = locked ? locked : type == NVML_CLOCK_MEM ? MEMORY_MHZ : FAKE_CLOCK_MHZ;
    return NVML_SUCCESS;
}

nvmlReturn_t nvmlDeviceGetTemperature(nvmlDevice_t device, nvmlTemperatureSensors_t sensorType,
                                      unsigned *temp)
{
    (void)sensorType;
    *temp = 40 + (unsigned)device->gpu;
    return device->is_slice ? NVML_ERROR_INVALID_ARGUMENT : NVML_SUCCESS;
}

nvmlReturn_t nvmlDeviceGetCurrentClocksThrottleReasons(nvmlDevice_t device,
                                                       unsigned long long *clocksThrottleReasons)
{
    static int readings;
    double hot_readings = fake_number("FAKE_GPU_HOT_READINGS");
    bool hot = readings++ < hot_readings;
    *clocksThrottleReasons = hot ? nvmlClocksThrottleReasonHwThermalSlowdown : 0;
    if (hot)
        fake_log(device->gpu, "hot");
    return NVML_SUCCESS;
}

static unsigned power_mw_of(nvmlDevice_t device)
{
    return 100000 * ((unsigned)device->gpu + 1);
}

nvmlReturn_t nvmlDeviceGetPowerUsage(nvmlDevice_t device, unsigned *power)
{
    *power = power_mw_of(device);
    return NVML_SUCCESS;
}

nvmlReturn_t nvmlDeviceGetFieldValues(nvmlDevice_t device, int valuesCount,
                                      nvmlFieldValue_t *values)
{
    (void)device;
    for (int i = 0; i < valuesCount; i++)
        values[i].nvmlReturn = NVML_ERROR_NOT_SUPPORTED;
    return NVML_SUCCESS;
}

nvmlReturn_t nvmlDeviceGetTotalEnergyConsumption(nvmlDevice_t device, unsigned long long *energy)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    *energy = (unsigned long long)(((double)now.tv_sec + (double)now.tv_nsec / 1e9) *
                                   power_mw_of(device));
    return NVML_SUCCESS;
}

nvmlReturn_t nvmlDeviceGetPowerManagementLimit(nvmlDevice_t device, unsigned *limit)
{
    unsigned set_mw = fake_state_of(device->gpu)->power_mw;
    *limit = set_mw ? set_mw : POWER_LIMIT_MW;
    return NVML_SUCCESS;
}

static nvmlReturn_t change(nvmlDevice_t device, unsigned *setting, unsigned value, unsigned most)
{
    if (fake_number("FAKE_GPU_PRIVILEGED") == 0)
        return NVML_ERROR_NO_PERMISSION;
    if (value > most)
        return NVML_ERROR_INVALID_ARGUMENT;
    *setting = value == POWER_LIMIT_MW ? 0 : value;
    const fake_state *state = fake_state_of(device->gpu);
    fake_log(device->gpu, "clocks %u,%u,%u", state->graphics_mhz, state->memory_mhz,
             state->power_mw);
    return NVML_SUCCESS;
}

nvmlReturn_t nvmlDeviceSetPowerManagementLimit(nvmlDevice_t device, unsigned limit)
{
    return change(device, &fake_state_of(device->gpu)->power_mw, limit, POWER_LIMIT_MW);
}

nvmlReturn_t nvmlDeviceSetGpuLockedClocks(nvmlDevice_t device, unsigned minGpuClockMHz,
                                          unsigned maxGpuClockMHz)
{
    (void)minGpuClockMHz;
    return change(device, &fake_state_of(device->gpu)->graphics_mhz, maxGpuClockMHz, MAX_MHZ);
}

nvmlReturn_t nvmlDeviceResetGpuLockedClocks(nvmlDevice_t device)
{
    return nvmlDeviceSetGpuLockedClocks(device, 0, 0);
}

nvmlReturn_t nvmlDeviceSetMemoryLockedClocks(nvmlDevice_t device, unsigned minMemClockMHz,
                                             unsigned maxMemClockMHz)
{
    (void)minMemClockMHz;
    return change(device, &fake_state_of(device->gpu)->memory_mhz, maxMemClockMHz, MAX_MHZ);
}

nvmlReturn_t nvmlDeviceResetMemoryLockedClocks(nvmlDevice_t device)
{
    return nvmlDeviceSetMemoryLockedClocks(device, 0, 0);
}
