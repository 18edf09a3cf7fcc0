/* Takes a variant's samples, and reads the sensors while they are fresh. */
#ifndef KS_RUNNER_SAMPLER_H
#define KS_RUNNER_SAMPLER_H

#include "backend/sensors.h"
#include "runner/request.h"
#include "runner/subject.h"

typedef struct ks_sampler ks_sampler;

/* Borrows all three. sensors may be NULL. */
ks_sampler *ks_sampler_create(ks_open_device *device, ks_sensors *sensors, const ks_timing *timing);
void ks_sampler_destroy(ks_sampler *sampler); /* accepts NULL */

/* Sets the row's times and sensor readings. first_ms is the time of the launch that was verified.
 * The row's samples are good until the next call. */
bool ks_sampler_time(ks_sampler *sampler, ks_subject *subject, const ks_method *method,
                     double first_ms, ks_row *row);

/* How many more samples to take, given those so far. 0 ends the timing. */
size_t ks_samples_wanted(const ks_timing *timing, const double *samples_ms, size_t count);

#endif
