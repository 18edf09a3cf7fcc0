/* How far an output may be from its right answer. */
#ifndef KS_RUNNER_TOLERANCE_H
#define KS_RUNNER_TOLERANCE_H

#include "runner/expected_output.h"

/* An element passes within atol + rtol * |expected|. */
typedef struct {
    double rtol, atol;
} ks_tolerance;

double ks_default_rtol(ks_scalar scalar);

/* For one of the plan's buffers. Where the inputs are varied, own_scale is that of the answer for
 * the job's own, and `change` is what was done to them. */
ks_tolerance ks_tolerance_of(const ks_expectation *ask, size_t buffer, const ks_answer *answer,
                             double own_scale, ks_change change);

#endif
