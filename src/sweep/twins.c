#include "sweep/twins.h"

#include "variant/clocks.h"

#include <math.h>
#include <string.h>

bool ks_job_has_twins(const ks_job *job)
{
    return job->objective_count == 1 && strcmp(job->objectives[0].text, "time_ms") == 0 &&
           !ks_first_clock_param(job);
}

ks_key ks_twin_key(size_t lane, const ks_plan *plan)
{
    ks_plan by_binary = *plan;
    by_binary.program = ks_key_of(plan->binary.data, plan->binary.size);
    ks_buf text = {0};
    ks_put_u64(&text, lane);
    ks_plan_describe(&text, &by_binary);
    ks_key key = ks_key_of(text.data, text.size);
    ks_buf_free(&text);
    return key;
}

void ks_twins_remember(ks_map *costs, ks_key twin, double cost)
{
    uint64_t bits = 0;
    memcpy(&bits, &cost, sizeof bits);
    if (isfinite(cost) && ks_map_get(costs, twin) == KS_ABSENT)
        ks_map_put(costs, twin, bits);
}

double ks_twins_cost(const ks_map *costs, ks_key twin)
{
    uint64_t bits = ks_map_get(costs, twin);
    double cost = NAN;
    if (bits != KS_ABSENT)
        memcpy(&cost, &bits, sizeof cost);
    return cost;
}
