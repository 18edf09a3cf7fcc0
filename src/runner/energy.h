#ifndef KS_RUNNER_ENERGY_H
#define KS_RUNNER_ENERGY_H

#include "runner/stage.h"

/* Launches a timed variant back to back for as long as the sensors need, and sets the row's power
 * and energy. They stay NaN, with a note, on a device that has no such sensors. */
bool ks_energy_take(ks_bench *bench, const ks_stage *stage, ks_row *row);

#endif
