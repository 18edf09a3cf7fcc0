#include "variant/calls.h"

#include <inttypes.h>
#include <stdlib.h>

/* A condition may drop most repeats, but they take time to try. */
enum { MAX_TRIES = 16 * KS_MAX_CALLS };

typedef struct {
    ks_value *slots, *counter;
    ks_call *calls;
    size_t count, capacity, tries;
    ks_arena scratch;
    ks_error *err;
} expander;

static bool too_many(const expander *x, const ks_step_rule *rule)
{
    return ks_fail(
        x->err, KS_BAD_INPUT,
        "%s: the limit is %d launches in one variant; lower `repeat`, or loop in a `function`",
        rule->where, KS_MAX_CALLS);
}

static bool add_call(expander *x, const ks_step_rule *rule, uint32_t step)
{
    if (x->count == KS_MAX_CALLS)
        return too_many(x, rule);
    x->calls = ks_grow(x->calls, &x->capacity, x->count + 1, sizeof *x->calls);
    ks_call *call = &x->calls[x->count++];
    *call = (ks_call){.rule = rule, .step = step, .repeat = x->counter->i};
    return ks_launch_eval(rule->is_function ? &(ks_launch_rule){0} : &rule->launch, x->slots,
                          &x->scratch, &call->launch, x->err);
}

static bool expand_all(expander *x, const ks_step_rule *rules, size_t count, uint32_t step);

static bool expand(expander *x, const ks_step_rule *rule, uint32_t step)
{
    ks_value outer = *x->counter;
    int64_t repeats = 1;
    if (!ks_rule_integer(rule->repeat, x->slots, &x->scratch, &repeats, x->err))
        return false;
    if (repeats < 0)
        return ks_fail(x->err, KS_BAD_INPUT, "%s: repeat is %" PRId64 "; it must be 0 or more",
                       rule->repeat.where, repeats);
    for (int64_t i = 0; i < repeats; i++) {
        bool runs = true;
        *x->counter = rule->repeat.expr ? ks_int(i) : outer;
        ks_arena_reset(&x->scratch);
        if (++x->tries > MAX_TRIES)
            return too_many(x, rule);
        if (!ks_rule_holds(rule->when, x->slots, &x->scratch, &runs, x->err) ||
            (runs && !(rule->name ? add_call(x, rule, step)
                                  : expand_all(x, rule + 1, rule->inner_count, step))))
            return false;
    }
    *x->counter = outer;
    return true;
}

/* `step` is the number of the first rule that is not a group. */
static bool expand_all(expander *x, const ks_step_rule *rules, size_t count, uint32_t step)
{
    for (size_t i = 0; i < count;) {
        if (!expand(x, &rules[i], step))
            return false;
        for (size_t end = i + 1 + rules[i].inner_count; i < end; i++)
            step += rules[i].name != NULL;
    }
    return true;
}

/* Nearly every variant comes this way, so it allocates as little as it can. */
static bool eval_only_call(const ks_kernel *kernel, const ks_value *slots, ks_arena *arena,
                           ks_calls *calls, ks_error *err)
{
    static const char *const all[] = {KS_JOB_ARGUMENTS};
    static const ks_step_rule rules[] = {
        {.arguments = all, .argument_count = 1},
        {.arguments = all, .argument_count = 1, .is_function = true}};
    *calls = (ks_calls){ks_arena_alloc(arena, 1, sizeof(ks_call)), 1};
    calls->items->rule = &rules[kernel->is_function];
    return ks_launch_eval(kernel->is_function ? &rules->launch : &kernel->launch, slots, arena,
                          &calls->items->launch, err);
}

bool ks_calls_eval(const ks_job *job, const ks_kernel *kernel, ks_value *slots, ks_arena *arena,
                   ks_calls *calls, ks_error *err)
{
    if (kernel->step_count == 0)
        return eval_only_call(kernel, slots, arena, calls, err);
    expander x = {.slots = slots, .counter = &slots[job->scope.count - 1], .err = err};
    bool ok =
        expand_all(&x, kernel->steps, kernel->step_count, 0) &&
        (x.count > 0 || ks_fail(err, KS_BAD_INPUT, "%s: `when` and `repeat` leave no launch to run",
                                kernel->where));
    *x.counter = ks_int(0);
    if (ok)
        *calls = (ks_calls){ks_arena_copy(arena, x.calls, x.count * sizeof *x.calls), x.count};
    free(x.calls);
    ks_arena_free(&x.scratch);
    return ok;
}

bool ks_calls_use(const ks_kernel *kernel, size_t slot)
{
    bool used = !kernel->step_count && ks_launch_uses(&kernel->launch, slot);
    for (size_t i = 0; !used && i < kernel->step_count; i++) {
        const ks_step_rule *step = &kernel->steps[i];
        used = ks_launch_uses(&step->launch, slot) || ks_expr_uses(step->repeat.expr, slot) ||
               ks_expr_uses(step->when.expr, slot);
    }
    return used;
}
