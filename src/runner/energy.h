#ifndef KS_RUNNER_ENERGY_H
#define KS_RUNNER_ENERGY_H

#include "backend/sensors.h"
#include "runner/subject.h"

/* Launches a timed variant back to back for as long as the sensors need, and sets the row's power
 * and energy. They stay NaN when sensors is NULL or cannot tell. */
bool ks_energy_take(ks_open_device *device, ks_sensors *sensors, const ks_timing *timing,
                    ks_subject *subject, ks_row *row);

#endif
