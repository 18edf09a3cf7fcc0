#include "variant/launch.h"

#include <inttypes.h>

static bool eval_axis(const ks_launch_rule *rule, int axis, const ks_value *slots,
                      ks_arena *scratch, ks_launch *launch, ks_error *err)
{
    if (!ks_rule_integer(rule->block[axis], slots, scratch, &launch->block[axis], err))
        return false;
    if (rule->grid[axis].expr || !rule->problem_size[axis].expr)
        return ks_rule_integer(rule->grid[axis], slots, scratch, &launch->grid[axis], err);
    int64_t size = 1;
    int64_t divisor = KS_MAX(launch->block[axis], 1); /* a bad block is reported as such */
    if (!ks_rule_integer(rule->problem_size[axis], slots, scratch, &size, err) ||
        !ks_rule_integer(rule->grid_div[axis], slots, scratch, &divisor, err))
        return false;
    if (divisor < 1)
        return ks_fail(
            err, KS_BAD_INPUT, "%s: the grid divisor '%s' is %" PRId64 "; it must be at least 1",
            rule->grid_div[axis].where, ks_expr_text(rule->grid_div[axis].expr), divisor);
    launch->grid[axis] = size / divisor + (size % divisor > 0);
    return true;
}

bool ks_launch_eval(const ks_launch_rule *rule, const ks_value *slots, ks_arena *scratch,
                    ks_launch *launch, ks_error *err)
{
    *launch = (ks_launch){.grid = {1, 1, 1}, .block = {1, 1, 1}};
    for (int axis = 0; axis < 3; axis++)
        if (!eval_axis(rule, axis, slots, scratch, launch, err))
            return false;
    for (int axis = 0; rule->cluster[0].expr && axis < 3; axis++) {
        launch->cluster[axis] = 1;
        if (!ks_rule_integer(rule->cluster[axis], slots, scratch, &launch->cluster[axis], err))
            return false;
        if (launch->cluster[axis] < 1)
            return ks_fail(err, KS_BAD_INPUT,
                           "%s: the cluster is %" PRId64 " in %c; it must be at least 1",
                           rule->cluster[axis].where, launch->cluster[axis], "xyz"[axis]);
    }
    /* A cluster of one block is none, which GPUs without clusters can launch too. */
    if (launch->cluster[0] == 1 && launch->cluster[1] == 1 && launch->cluster[2] == 1)
        launch->cluster[0] = launch->cluster[1] = launch->cluster[2] = 0;
    bool cooperative = false;
    bool ok = ks_rule_holds(rule->cooperative, slots, scratch, &cooperative, err);
    launch->cooperative = cooperative;
    return ok && ks_rule_integer(rule->shared_bytes, slots, scratch, &launch->shared_bytes, err);
}

ks_launch ks_launch_as_compiled(ks_launch launch, ks_launch_needs needs)
{
    if (needs.threads > 0) {
        launch.block[0] = needs.threads;
        launch.block[1] = launch.block[2] = 1;
        launch.shared_bytes = needs.dynamic_shared_bytes;
    }
    return launch;
}

ks_launch ks_launch_in_blocks(ks_launch launch, ks_launch_needs needs)
{
    launch = ks_launch_as_compiled(launch, needs);
    if (needs.program_blocks > 1) {
        /* A grid that is too large as it is stays so, and cannot overflow. */
        launch.grid[0] *= launch.grid[0] == (int32_t)launch.grid[0] ? needs.program_blocks : 1;
        launch.cluster[0] = needs.program_blocks;
        launch.cluster[1] = launch.cluster[2] = launch.spreads_clusters = 1;
    }
    return launch;
}

bool ks_launch_uses(const ks_launch_rule *rule, size_t slot)
{
    bool used =
        ks_expr_uses(rule->shared_bytes.expr, slot) || ks_expr_uses(rule->cooperative.expr, slot);
    for (int axis = 0; axis < 3; axis++)
        used = used || ks_expr_uses(rule->block[axis].expr, slot) ||
               ks_expr_uses(rule->cluster[axis].expr, slot) ||
               ks_expr_uses(rule->grid[axis].expr, slot) ||
               ks_expr_uses(rule->problem_size[axis].expr, slot) ||
               ks_expr_uses(rule->grid_div[axis].expr, slot);
    return used;
}
