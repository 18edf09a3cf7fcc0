#include "runner/tolerance.h"

#include <math.h>
#include <string.h>

/* Other signs and scales make sums cancel, and are there to find faults of logic, not of rounding.
 */
static const double FOREIGN_RTOL = 1e-2;

double ks_default_rtol(ks_scalar scalar)
{
    switch (scalar) {
    case KS_TYPE_DOUBLE:
        return 1e-9;
    case KS_TYPE_FLOAT:
        return 1e-4;
    case KS_TYPE_HALF:
        return 1e-2;
    case KS_TYPE_BFLOAT16:
        return 5e-2;
    case KS_TYPE_FP8_E4M3: /* one step between neighbours */
        return 0.125;
    case KS_TYPE_FP8_E5M2:
        return 0.25;
    default:
        return 0;
    }
}

/* Inputs that are rounded more coarsely than the reference's limit any output's accuracy. */
static double input_rtol(const ks_plan *plan, const ks_plan *reference)
{
    double rtol = 0;
    size_t count = reference ? KS_MIN(plan->buffer_count, reference->buffer_count) : 0;
    for (size_t i = 0; i < count; i++) {
        const ks_plan_buffer *own = &plan->buffers[i];
        const ks_plan_buffer *theirs = &reference->buffers[i];
        if (own->kind == theirs->kind && strcmp(own->name, theirs->name) == 0 &&
            own->type.scalar != theirs->type.scalar)
            rtol = fmax(rtol, ks_default_rtol(own->type.scalar));
    }
    return rtol;
}

ks_tolerance ks_tolerance_of(const ks_expectation *ask, size_t buffer, const ks_answer *answer,
                             double own_scale, ks_change change)
{
    const ks_plan_buffer *output = &ask->plan->buffers[buffer];
    bool is_float = ks_scalar_is_float(output->type.scalar);
    double rtol = output->rtol;
    if (isnan(rtol))
        rtol =
            !is_float
                ? 0
                : fmax(fmax(ks_default_rtol(output->type.scalar), ks_default_rtol(answer->scalar)),
                       input_rtol(ask->plan, ask->reference));
    /* A sum that happens to be near 0 for one set of inputs is no more exact than for another. */
    double scale = change == KS_SMALL ? answer->scale : fmax(answer->scale, own_scale);
    double atol = isnan(output->atol) ? rtol * scale : output->atol;
    if (change < KS_MIXED_SIGNS || !is_float)
        return (ks_tolerance){rtol, atol};
    rtol = fmax(rtol, FOREIGN_RTOL);
    return (ks_tolerance){rtol, fmax(atol, rtol * answer->scale)};
}
