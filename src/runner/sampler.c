#include "runner/sampler.h"

#include "base/clock.h"
#include "base/stats.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { THROTTLE_RETRIES = 2, READING_COST_RATIO = 50 };
static const double RESOLUTION_MS = 32e-6;  /* of events and of CUPTI */
static const double SHORT_KERNEL_MS = 0.25; /* below this, one more launch to warm up is cheap */
static const double BATCH_MS = 500;
static const double COOLING_S = 0.25;
static const double RETRY_REST_S = 60;

size_t ks_samples_wanted(const ks_timing *timing, const double *samples_ms, size_t count)
{
    size_t least = timing->samples ? timing->samples : timing->min_samples;
    size_t most = timing->samples ? timing->samples : timing->max_samples;
    if (count < least)
        return least - count;
    ks_stats stats = ks_stats_of(samples_ms, count);
    double doubt_ms = (stats.median_high - stats.median_low) / 2;
    double left_ms = timing->max_time_s * 1e3 - stats.mean * (double)count;
    if (count >= most || left_ms <= 0 ||
        doubt_ms <= fmax(timing->precision * stats.median, RESOLUTION_MS))
        return 0;
    return (size_t)fmin((double)KS_MIN(count / 2 + 1, most - count), ceil(left_ms / stats.mean));
}

struct ks_sampler {
    ks_open_device *device;
    ks_sensors *sensors;
    const ks_timing *timing;
    ks_reading reading;
    double next_reading_s, next_retry_s;
    /* Of the variant at hand. */
    ks_sampled sampled;
    double expected_ms;
    double *samples_ms;
    size_t count, capacity;
};

ks_sampler *ks_sampler_create(ks_open_device *device, ks_sensors *sensors, const ks_timing *timing)
{
    return ks_copy(&(ks_sampler){.device = device, .sensors = sensors, .timing = timing},
                   sizeof(ks_sampler));
}

void ks_sampler_destroy(ks_sampler *self)
{
    if (self)
        free(self->samples_ms);
    free(self);
}

static bool take(ks_sampler *self, size_t wanted)
{
    self->samples_ms =
        ks_grow(self->samples_ms, &self->capacity, self->count + wanted, sizeof(double));
    /* The first launch of a batch finds the caches as the checks left them. */
    size_t spare = self->expected_ms < SHORT_KERNEL_MS && !self->sampled.is_distrusted;
    size_t room = self->sampled.is_distrusted ? 1 : KS_MAX_BATCH - spare;
    size_t most = (size_t)fmax(fmin(BATCH_MS / self->expected_ms, (double)room), 1);
    while (wanted > 0) {
        double times_ms[KS_MAX_BATCH];
        size_t now = KS_MIN(wanted, most);
        double timeout_s = self->timing->timeout_s + 2e-3 * self->expected_ms * (double)now;
        if (!self->sampled.take(self->sampled.self, spare + now, timeout_s, times_ms))
            return false;
        memcpy(self->samples_ms + self->count, times_ms + spare, now * sizeof *times_ms);
        self->count += now;
        wanted -= now;
    }
    return true;
}

static bool take_all(ks_sampler *self, const ks_method *method, ks_row *row)
{
    self->count = 0;
    if (method->final_samples)
        return take(self, method->final_samples);
    /* The verified launch was cold, so it only decides whether to look. */
    if (method->give_up_ms > 0 && self->expected_ms > method->give_up_ms) {
        if (!take(self, 1))
            return false;
        row->gave_up = self->samples_ms[0] > method->give_up_ms;
    }
    /* Making a candidate's launch ready can take far longer than the launch, so that counts too. */
    double end_s = self->sampled.is_distrusted ? ks_now_s() + self->timing->max_time_s : INFINITY;
    for (size_t more; !row->gave_up &&
                      (more = ks_samples_wanted(self->timing, self->samples_ms, self->count));) {
        if (!self->timing->samples && self->count >= self->timing->min_samples &&
            ks_now_s() > end_s)
            break;
        if (!take(self, more))
            return false;
    }
    return true;
}

/* NVML can take longer than a quick variant, so a reading may serve the next few. */
static void read_sensors(ks_sampler *self, bool afresh)
{
    double start_s = ks_now_s();
    if (!afresh && start_s < self->next_reading_s)
        return;
    self->reading = ks_sensors_read(self->sensors);
    double end_s = ks_now_s();
    self->next_reading_s = end_s + fmin((end_s - start_s) * READING_COST_RATIO, 0.25);
}

bool ks_sampler_time(ks_sampler *self, ks_sampled sampled, const ks_method *method, double first_ms,
                     ks_row *row)
{
    self->sampled = sampled;
    self->expected_ms = first_ms;
    for (int retries = 0;; retries++) {
        if (!take_all(self, method, row))
            return false;
        read_sensors(self, self->reading.overheated || method->clocks.graphics_mhz ||
                               method->clocks.memory_mhz);
        if (!self->reading.overheated || row->gave_up || ks_now_s() < self->next_retry_s)
            break;
        if (retries == THROTTLE_RETRIES) {
            /* Pausing did not help, so it would only slow the sweep. */
            self->next_retry_s = ks_now_s() + RETRY_REST_S;
            break;
        }
        self->device->watch(KS_BLAME_VARIANT, self->timing->timeout_s + COOLING_S);
        ks_sleep_s(COOLING_S);
    }
    ks_stats stats = ks_stats_of(self->samples_ms, self->count);
    row->samples_ms = self->samples_ms;
    row->sample_count = self->count;
    row->time_ms = stats.median;
    row->time_min_ms = stats.min;
    row->time_mean_ms = stats.mean;
    row->time_std_ms = stats.std;
    row->sm_clock_mhz = self->reading.sm_clock_mhz;
    row->memory_clock_mhz = self->reading.memory_clock_mhz;
    row->temperature_c = self->reading.temperature_c;
    row->throttle_reasons = self->reading.throttle_reasons;
    row->throttled = self->reading.throttled;
    return true;
}
