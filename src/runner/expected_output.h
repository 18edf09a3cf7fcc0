/* Right answers: from an output's `expect`, or from running the reference's plan. They stay in the
 * buffer cache, so each is made once for many variants. */
#ifndef KS_RUNNER_EXPECTED_OUTPUT_H
#define KS_RUNNER_EXPECTED_OUTPUT_H

#include "runner/buffer_cache.h"
#include "variant/plan.h"

typedef struct {
    const ks_plan *plan;
    const ks_plan *reference; /* or NULL */
    ks_key reference_key;
    double reference_timeout_s;
    bool is_varied; /* the inputs are not the job's own, and the reference is not timed */
    const ks_timing *timing;
    ks_arena *arena;
    ks_buf *notes;     /* gets warnings for the user, a line each; may be NULL */
    double *kernel_ms; /* gets the time of the reference's launches added */
} ks_expectation;

/* For each buffer of the plan, its right answer or NULL. Itself NULL on failure. */
ks_block **ks_expected_outputs(ks_open_device *device, ks_buffer_cache *cache,
                               const ks_expectation *ask);

#endif
