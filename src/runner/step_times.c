#include "runner/step_times.h"

#include "base/stats.h"

enum { ROUNDS = 5 };
static const double QUICK_PLAN_MS = 10; /* a slower one gets one round */

bool ks_time_steps(ks_open_device *device, const ks_expectation *ask, ks_subject *subject,
                   ks_report *report)
{
    const ks_plan *plan = ask->plan;
    ks_arena *arena = ask->arena;
    size_t count = 0;
    for (size_t i = 0; i < plan->step_count; i++)
        count = KS_MAX(count, (size_t)plan->steps[i].number + 1);
    size_t rounds = report->row.time_ms < QUICK_PLAN_MS ? ROUNDS : 1;
    double *times_ms = ks_arena_alloc(arena, plan->step_count, sizeof *times_ms);
    double *sums_ms = ks_arena_alloc(arena, count * rounds, sizeof *sums_ms);
    for (size_t round = 0; round < rounds; round++) {
        ks_bound_plan *bound = ks_subject_ready(subject);
        if (!bound)
            return false;
        device->watch(KS_BLAME_VARIANT, ask->timing->timeout_s + 2e-3 * report->row.time_ms);
        if (!ks_bound_time_steps(bound, times_ms) || !ks_subject_review(subject, true))
            return false;
        for (size_t i = 0; i < plan->step_count; i++)
            sums_ms[plan->steps[i].number * rounds + round] += times_ms[i];
    }
    double *medians_ms = ks_arena_alloc(arena, count, sizeof *medians_ms);
    for (size_t i = 0; i < count; i++)
        medians_ms[i] = ks_stats_of(&sums_ms[i * rounds], rounds).median;
    report->steps_ms = medians_ms;
    report->step_count = count;
    return true;
}
