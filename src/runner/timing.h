/* Takes a variant's samples, and reads the sensors while they are fresh. */
#ifndef KS_RUNNER_TIMING_H
#define KS_RUNNER_TIMING_H

#include "runner/stage.h"

/* How many more samples to take, given those so far. 0 ends the timing. */
size_t ks_samples_wanted(const ks_timing *timing, const double *samples_ms, size_t count);

/* first_ms is the time of the launch that was verified. The row's samples go in the bench's arena.
 */
bool ks_timing_take(ks_bench *bench, const ks_plan *plan, const ks_stage *stage, double first_ms,
                    ks_row *row);

#endif
