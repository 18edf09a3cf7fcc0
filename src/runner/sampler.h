/* Takes a variant's samples, and reads the sensors while they are fresh. */
#ifndef KS_RUNNER_SAMPLER_H
#define KS_RUNNER_SAMPLER_H

#include "backend/sensors.h"
#include "runner/open_device.h"
#include "runner/request.h"
#include "variant/row.h"

typedef struct ks_sampler ks_sampler;

/* Borrows all three. sensors may be NULL. */
ks_sampler *ks_sampler_create(ks_open_device *device, ks_sensors *sensors, const ks_timing *timing);
void ks_sampler_destroy(ks_sampler *sampler); /* accepts NULL */

/* What is sampled. One that is distrusted is asked for one launch at a time. */
typedef struct {
    bool (*take)(void *self, size_t count, double timeout_s, double *times_ms);
    void *self;
    bool is_distrusted;
} ks_sampled;

/* Sets the row's times and sensor readings. first_ms is the time of the launch that was verified.
 * The row's samples are good until the next call. */
bool ks_sampler_time(ks_sampler *sampler, ks_sampled sampled, const ks_method *method,
                     double first_ms, ks_row *row);

/* How many more samples to take, given those so far. 0 ends the timing. */
size_t ks_samples_wanted(const ks_timing *timing, const double *samples_ms, size_t count);

#endif
