#include "backend/sensors.h"

#include "config.h"

#include <math.h>
#include <stdlib.h>

static const ks_reading unknown = {NAN, NAN, NAN, -1, false, false};

#if KS_HAVE_NVML

#include "base/library.h"

#include <dlfcn.h>
#include <nvml.h>
#include <stdio.h>
#include <string.h>

// clang-format off
#define NVML_FUNCTIONS(X)                                                                          \
    X(nvmlInit) X(nvmlShutdown) X(nvmlErrorString) X(nvmlDeviceGetHandleByUUID)                    \
    X(nvmlDeviceGetClockInfo) X(nvmlDeviceGetPowerUsage) X(nvmlDeviceGetFieldValues)               \
    X(nvmlDeviceGetTotalEnergyConsumption) X(nvmlDeviceGetDeviceHandleFromMigDeviceHandle)         \
    X(nvmlDeviceGetPowerManagementLimit) X(nvmlDeviceSetPowerManagementLimit)                      \
    X(nvmlDeviceSetGpuLockedClocks) X(nvmlDeviceResetGpuLockedClocks)                              \
    X(nvmlDeviceSetMemoryLockedClocks) X(nvmlDeviceResetMemoryLockedClocks)
// clang-format on

static const unsigned long long OVERHEATED =
    nvmlClocksThrottleReasonHwSlowdown | nvmlClocksThrottleReasonSwThermalSlowdown |
    nvmlClocksThrottleReasonHwThermalSlowdown | nvmlClocksThrottleReasonHwPowerBrakeSlowdown;

struct ks_sensors {
    NVML_FUNCTIONS(KS_FUNCTION_MEMBER)
    /* CUDA 13's header deprecates these two, but only they are in every driver. */
    nvmlReturn_t (*temperature)(nvmlDevice_t, nvmlTemperatureSensors_t, unsigned *);
    nvmlReturn_t (*throttle_reasons)(nvmlDevice_t, unsigned long long *);
    nvmlDevice_t device;
    bool is_slice; /* `device` is the whole GPU, which others use too */
    ks_clocks clocks;
    unsigned first_power_mw;
};

/* NVML knows a slice of a GPU (MIG) under another prefix, and has no sensors but the whole GPU's.
 */
static nvmlReturn_t find_device(ks_sensors *nvml, const char *uuid)
{
    nvmlReturn_t result = nvml->nvmlDeviceGetHandleByUUID(uuid, &nvml->device);
    if (result == NVML_SUCCESS)
        return result;
    char name[NVML_DEVICE_UUID_V2_BUFFER_SIZE];
    snprintf(name, sizeof name, "MIG%s", uuid + strcspn(uuid, "-"));
    nvmlDevice_t slice = NULL;
    nvml->is_slice = nvml->nvmlDeviceGetHandleByUUID(name, &slice) == NVML_SUCCESS;
    return nvml->is_slice ? nvml->nvmlDeviceGetDeviceHandleFromMigDeviceHandle(slice, &nvml->device)
                          : result;
}

ks_sensors *ks_sensors_open(const char *uuid, ks_error *err)
{
    void *library = dlopen("libnvidia-ml.so.1", RTLD_LAZY);
    if (!library) {
        ks_error_set(err, KS_FAILED, "%s", dlerror());
        return NULL;
    }
    ks_sensors nvml = {0};
    const char *missing = NULL;
#define BIND(name) ks_library_bind(library, KS_QUOTE(name), &nvml.name, &missing);
    NVML_FUNCTIONS(BIND)
#undef BIND
    ks_library_bind(library, "nvmlDeviceGetTemperature", &nvml.temperature, &missing);
    ks_library_bind(library, "nvmlDeviceGetCurrentClocksThrottleReasons", &nvml.throttle_reasons,
                    &missing);
    if (missing) {
        ks_error_set(err, KS_FAILED, "NVML has no %s", missing);
        return NULL;
    }
    nvmlReturn_t result = nvml.nvmlInit();
    if (result == NVML_SUCCESS) {
        result = find_device(&nvml, uuid);
        if (result == NVML_SUCCESS)
            return ks_copy(&nvml, sizeof nvml);
        nvml.nvmlShutdown();
    }
    ks_error_set(err, KS_FAILED, "NVML cannot open %s: %s", uuid, nvml.nvmlErrorString(result));
    return NULL;
}

void ks_sensors_close(ks_sensors *sensors)
{
    if (sensors)
        sensors->nvmlShutdown();
    free(sensors);
}

ks_reading ks_sensors_read(ks_sensors *sensors)
{
    ks_reading reading = unknown;
    unsigned value = 0;
    unsigned long long reasons = 0;
    if (!sensors)
        return reading;
    if (sensors->throttle_reasons(sensors->device, &reasons) == NVML_SUCCESS) {
        reading.throttle_reasons = (int64_t)reasons;
        reading.overheated = reasons & OVERHEATED;
        reading.throttled = reasons & (OVERHEATED | nvmlClocksThrottleReasonSwPowerCap);
    }
    if (sensors->nvmlDeviceGetClockInfo(sensors->device, NVML_CLOCK_SM, &value) == NVML_SUCCESS)
        reading.sm_clock_mhz = value;
    if (sensors->nvmlDeviceGetClockInfo(sensors->device, NVML_CLOCK_MEM, &value) == NVML_SUCCESS)
        reading.memory_clock_mhz = value;
    if (sensors->temperature(sensors->device, NVML_TEMPERATURE_GPU, &value) == NVML_SUCCESS)
        reading.temperature_c = value;
    return reading;
}

double ks_sensors_power_w(ks_sensors *sensors)
{
    if (sensors->is_slice)
        return NAN;
#ifdef NVML_FI_DEV_POWER_INSTANT
    /* On recent GPUs the plain reading is a mean over the last second. */
    nvmlFieldValue_t field = {.fieldId = NVML_FI_DEV_POWER_INSTANT};
    if (sensors->nvmlDeviceGetFieldValues(sensors->device, 1, &field) == NVML_SUCCESS &&
        field.nvmlReturn == NVML_SUCCESS)
        return field.value.uiVal / 1e3;
#endif
    unsigned power_mw = 0;
    return sensors->nvmlDeviceGetPowerUsage(sensors->device, &power_mw) == NVML_SUCCESS
               ? power_mw / 1e3
               : NAN;
}

double ks_sensors_energy_j(ks_sensors *sensors)
{
    unsigned long long energy_mj = 0;
    nvmlReturn_t result = sensors->nvmlDeviceGetTotalEnergyConsumption(sensors->device, &energy_mj);
    return result == NVML_SUCCESS && !sensors->is_slice ? (double)energy_mj / 1e3 : NAN;
}

static nvmlReturn_t set_graphics(ks_sensors *s, uint32_t mhz)
{
    return mhz ? s->nvmlDeviceSetGpuLockedClocks(s->device, mhz, mhz)
               : s->nvmlDeviceResetGpuLockedClocks(s->device);
}

static nvmlReturn_t set_memory(ks_sensors *s, uint32_t mhz)
{
    return mhz ? s->nvmlDeviceSetMemoryLockedClocks(s->device, mhz, mhz)
               : s->nvmlDeviceResetMemoryLockedClocks(s->device);
}

static nvmlReturn_t set_power(ks_sensors *s, uint32_t power_mw)
{
    nvmlReturn_t result = s->first_power_mw
                              ? NVML_SUCCESS
                              : s->nvmlDeviceGetPowerManagementLimit(s->device, &s->first_power_mw);
    if (result != NVML_SUCCESS)
        return result;
    return s->nvmlDeviceSetPowerManagementLimit(s->device, power_mw ? power_mw : s->first_power_mw);
}

bool ks_sensors_set_clocks(ks_sensors *sensors, ks_clocks clocks, ks_error *err)
{
    const struct {
        const char *name;
        uint32_t wanted, *current;
        nvmlReturn_t (*set)(ks_sensors *, uint32_t);
    } settings[] = {
        {"graphics clock in MHz", clocks.graphics_mhz, &sensors->clocks.graphics_mhz, set_graphics},
        {"memory clock in MHz", clocks.memory_mhz, &sensors->clocks.memory_mhz, set_memory},
        {"power limit in mW", clocks.power_mw, &sensors->clocks.power_mw, set_power},
    };
    bool all_set = true;
    /* It goes on past a failure, so that as much as possible is put back. */
    for (size_t i = 0; i < KS_COUNT(settings); i++) {
        if (settings[i].wanted == *settings[i].current)
            continue;
        if (sensors->is_slice)
            return ks_fail(err, KS_BAD_INPUT,
                           "this is a slice of a GPU (MIG), whose %s is that of all the other "
                           "slices too; drop the nvml_ parameters, or use a whole GPU",
                           settings[i].name);
        nvmlReturn_t result = settings[i].set(sensors, settings[i].wanted);
        if (result == NVML_SUCCESS)
            *settings[i].current = settings[i].wanted;
        else if (result == NVML_ERROR_NO_PERMISSION)
            all_set = ks_fail(err, KS_BAD_INPUT,
                              "no permission to set the GPU's %s: run as root, or drop "
                              "the nvml_ parameters",
                              settings[i].name);
        else
            all_set = ks_fail(err, KS_FAILED, "cannot set the GPU's %s to %u: %s", settings[i].name,
                              settings[i].wanted, sensors->nvmlErrorString(result));
    }
    return all_set;
}

#else

ks_sensors *ks_sensors_open(const char *uuid, ks_error *err)
{
    ks_error_set(err, KS_FAILED, "NVML cannot open %s: ksweep was built without nvml.h", uuid);
    return NULL;
}

/* With no sensors to open, the rest only ever get NULL. */

void ks_sensors_close(ks_sensors *sensors)
{
    free(sensors);
}

ks_reading ks_sensors_read(ks_sensors *sensors)
{
    (void)sensors;
    return unknown;
}

double ks_sensors_power_w(ks_sensors *sensors)
{
    (void)sensors;
    return NAN;
}

double ks_sensors_energy_j(ks_sensors *sensors)
{
    (void)sensors;
    return NAN;
}

bool ks_sensors_set_clocks(ks_sensors *sensors, ks_clocks clocks, ks_error *err)
{
    (void)sensors, (void)clocks;
    return ks_fail(err, KS_FAILED, "ksweep was built without nvml.h");
}

#endif
