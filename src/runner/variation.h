/* The same plan on other inputs than the job's own, or at other addresses. */
#ifndef KS_RUNNER_VARIATION_H
#define KS_RUNNER_VARIATION_H

#include "variant/plan.h"

/* All zeros is the job's own. */
typedef struct {
    uint32_t draw; /* gives random fills other seeds */
    /* KS_NARROWED suits every random fill, and keeps it in its range. Any other is only for floats:
     * integers may be indices or sizes. */
    ks_change change;
    bool
        changes_fixed; /* also the floats of expressions and files, which leaves the job's domain */
    uint8_t place;
} ks_variation;

/* Sets *varied, which borrows from plan and arena, and returns whether any contents differ. If they
 * do, it has no `expect`. With a reference, only the arrays which that has too are changed: any
 * other is a candidate's own table. */
bool ks_plan_vary(const ks_plan *plan, const ks_plan *reference, ks_variation variation,
                  ks_arena *arena, ks_plan *varied);

#endif
