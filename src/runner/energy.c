#include "runner/energy.h"

#include "base/clock.h"

#include <math.h>
#include <pthread.h>
#include <stdatomic.h>

static const double SETTLING_S = 0.25; /* readings lag behind the load */
static const double POLL_PERIOD_S = 0.005;
static const double BATCH_MS = 40;

/* A moment at which the energy counter was seen to move. */
typedef struct {
    double time_s, energy_j;
} tick;

/* A thread reads the sensors, so that the GPU never stands idle while NVML answers. */
typedef struct {
    ks_sensors *sensors;
    atomic_bool stop;
    tick first, last;
    size_t ticks, readings;
    double power_sum_w;
} meter;

static void *run_meter(void *context)
{
    meter *self = context;
    ks_sleep_s(SETTLING_S);
    double before_j = ks_sensors_energy_j(self->sensors);
    while (!atomic_load(&self->stop)) {
        double power_w = ks_sensors_power_w(self->sensors);
        double energy_j = ks_sensors_energy_j(self->sensors);
        if (atomic_load(&self->stop))
            break;
        if (energy_j > before_j) {
            self->last = (tick){ks_now_s(), energy_j};
            self->first = self->ticks++ ? self->first : self->last;
        }
        before_j = energy_j;
        self->power_sum_w += isnan(power_w) ? 0 : power_w;
        self->readings += !isnan(power_w);
        ks_sleep_s(POLL_PERIOD_S);
    }
    return NULL;
}

/* Gives the wall time of one launch among many. */
static bool keep_busy(ks_open_device *device, const ks_timing *timing, ks_bound_plan *bound,
                      double time_ms, double *period_s)
{
    size_t batch = (size_t)fmax(BATCH_MS / fmax(time_ms, 1e-3), 1);
    size_t launches = 0;
    double start_s = ks_now_s();
    while (ks_now_s() - start_s < SETTLING_S + timing->energy_time_s || launches == 0) {
        device->watch(KS_BLAME_VARIANT, timing->timeout_s + 2e-3 * fmax(time_ms, BATCH_MS));
        if (!ks_bound_repeat(bound, batch))
            return false;
        launches += batch;
    }
    *period_s = (ks_now_s() - start_s) / (double)launches;
    return true;
}

bool ks_energy_take(ks_open_device *device, ks_sensors *sensors, const ks_timing *timing,
                    ks_subject *subject, ks_row *row)
{
    ks_bound_plan *bound = ks_subject_ready(subject);
    if (!bound)
        return false;
    meter self = {.sensors = sensors};
    pthread_t thread;
    if (sensors && pthread_create(&thread, NULL, run_meter, &self) == 0) {
        double period_s = 0;
        bool ran = keep_busy(device, timing, bound, row->time_ms, &period_s);
        atomic_store(&self.stop, true);
        pthread_join(thread, NULL);
        if (!ran)
            return false;
        row->power_w = self.readings ? self.power_sum_w / (double)self.readings : NAN;
        double counted_w = self.ticks >= 2 ? (self.last.energy_j - self.first.energy_j) /
                                                 (self.last.time_s - self.first.time_s)
                                           : row->power_w;
        /* Nothing is reset between these launches, so a candidate could shirk in them. */
        if (ks_subject_state_of(subject)->is_distrusted && !timing->flush_l2)
            period_s = fmax(period_s, row->time_ms / 1e3);
        row->energy_j = counted_w * period_s;
    }
    return true;
}
