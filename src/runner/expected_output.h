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
    const ks_timing *timing;
    ks_arena *arena;
    ks_buf *notes;     /* gets warnings for the user, a line each */
    double *kernel_ms; /* gets the time of the reference's launches added */
} ks_expectation;

/* Sets answers[i] for each buffer i of the plan that has a right answer, else NULL. `answers`
 * starts as zeros, with room for the buffers of either plan. */
bool ks_expected_outputs(ks_open_device *device, ks_buffer_cache *cache, const ks_expectation *ask,
                         ks_block **answers);

ks_element ks_element_of(ks_scalar scalar);

#endif
