/* A GPU's sensors and clock controls, through NVML. It is optional at run time and at build time.
 */
#ifndef KS_BACKEND_SENSORS_H
#define KS_BACKEND_SENSORS_H

#include "variant/clocks.h"

typedef struct ks_sensors ks_sensors;

/* Finds the GPU by UUID, since NVML's numbers ignore CUDA_VISIBLE_DEVICES. NULL says why not.
 * A slice of a GPU (MIG) has the whole one's readings, but no power or energy, and sets nothing. */
ks_sensors *ks_sensors_open(const char *uuid, ks_error *err);
void ks_sensors_close(ks_sensors *sensors); /* accepts NULL */

/* What cannot be read is NaN, or -1. */
typedef struct {
    double sm_clock_mhz, memory_clock_mhz, temperature_c;
    int64_t throttle_reasons;
    bool throttled;  /* by power, heat or a hardware brake; not by idling or a chosen clock */
    bool overheated; /* by heat or a brake, which a pause may cure */
} ks_reading;

ks_reading ks_sensors_read(ks_sensors *sensors);
double ks_sensors_power_w(ks_sensors *sensors);
double ks_sensors_energy_j(ks_sensors *sensors); /* a counter that moves about ten times a second */

/* Changes what differs from the last call. Zeros put a setting back. Needs root. */
bool ks_sensors_set_clocks(ks_sensors *sensors, ks_clocks clocks, ks_error *err);

#endif
