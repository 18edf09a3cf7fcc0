/* Runs the finals: each lane's leaders are measured in turn, round after round, on one device. */
#include "sweep/state.h"

#include <math.h>

static const double LEAST_BUDGET_S = 10;
static const double BUDGET_SHARE = 0.1; /* of the time that the lane's search took */
static const double MEASUREMENT_S = 0.002;

void ks_rounds_begin(ks_coordinator *c)
{
    const ks_timing *timing = &c->job->timing;
    for (ks_lane *lane = c->lanes; lane < c->lanes + c->lane_count; lane++) {
        lane->needs_finals = lane->needs_finals && lane->finals.count > 0;
        if (!lane->needs_finals)
            continue;
        ks_finals_close_entries(&lane->finals,
                                fmax(LEAST_BUDGET_S, BUDGET_SHARE * ks_lane_elapsed_s(lane)),
                                MEASUREMENT_S + (timing->energy ? timing->energy_time_s : 0));
        lane->finals_rank =
            ks_scheduler_device_rank(c->scheduler, lane->model->queue, lane->workload);
    }
}

static const ks_value *values_of(ks_coordinator *c, const ks_lane *lane, const uint32_t *point)
{
    ks_value *slots =
        ks_arena_alloc(ks_maker_arena(c->study->maker), c->job->scope.count, sizeof *slots);
    ks_job_bind(c->job, lane->workload, point, slots);
    return slots;
}

void ks_rounds_record(ks_coordinator *c, const ks_task *task, const ks_report *report, int rank)
{
    ks_lane *lane = task->lane;
    ks_finalist *finalist = &lane->finals.finalists[task->finalist];
    const ks_row *found = &report->row;
    lane->round_left--;
    if (found->status != KS_STATUS_OK) {
        finalist->withdrawn = true;
        ks_notify(c->observer, KS_WARNING,
                  "%s failed when it was measured again, and cannot win: %s %s",
                  ks_task_name(c, task), ks_status_names[found->status], report->reason);
        return;
    }
    lane->finals_moved = lane->finals_moved || rank != lane->finals_rank;
    /* The objective may also use what is not measured again, such as the error. */
    ks_row row = finalist->first;
    row.params = values_of(c, lane, task->point);
    row.time_ms = found->time_ms;
    row.time_min_ms = found->time_min_ms;
    row.time_mean_ms = found->time_mean_ms;
    row.power_w = found->power_w;
    row.energy_j = found->energy_j;
    double cost = ks_lane_cost(c, lane, &row);
    finalist->times_ms[lane->round - 1] = row.time_ms;
    finalist->costs[lane->round - 1] = isnan(cost) ? finalist->first_cost : cost;
}

static ks_final final_of(ks_coordinator *c, const ks_lane *lane, const ks_finalist *f)
{
    double sign = !lane->has_objective ? NAN : c->job->objectives[0].maximize ? -1 : 1;
    return (ks_final){.workload = (int32_t)lane->workload,
                      .device = c->ranks[lane->finals_rank].usage.device,
                      .params = values_of(c, lane, f->point),
                      .winner = f->winner,
                      .tied = f->tied,
                      .time_ms = f->time.median,
                      .time_low_ms = f->time.median_low,
                      .time_high_ms = f->time.median_high,
                      .score = sign * f->cost.median,
                      .score_low = fmin(sign * f->cost.median_low, sign * f->cost.median_high),
                      .score_high = fmax(sign * f->cost.median_low, sign * f->cost.median_high),
                      .rounds_ms = f->times_ms,
                      .round_count = KS_FINAL_ROUNDS};
}

static void publish(ks_coordinator *c, ks_lane *lane)
{
    /* Each of two medians is only known to within the job's precision. */
    ks_finals_judge(&lane->finals, 2 * c->job->timing.precision);
    ks_final *finals =
        ks_arena_alloc(ks_maker_arena(c->study->maker), lane->finals.count, sizeof *finals);
    size_t count = 0;
    for (size_t i = 0; i < lane->finals.count; i++)
        if (!lane->finals.finalists[i].withdrawn)
            finals[count++] = final_of(c, lane, &lane->finals.finalists[i]);
    ks_error err;
    if (count > 0 && !ks_store_set_finals(c->store, finals, count, &err))
        ks_halt(c, &err);
    lane->needs_finals = false;
}

static void start_round(ks_coordinator *c, ks_lane *lane)
{
    size_t count = lane->finals.count;
    size_t first = lane->round++ * count / KS_FINAL_ROUNDS; /* nobody always goes first */
    for (size_t i = 0; i < count; i++) {
        size_t index = (first + i) % count;
        if (lane->finals.finalists[index].withdrawn)
            continue;
        lane->round_left++;
        ks_pipeline_admit(c, lane, lane->finals.finalists[index].point, (int)index);
    }
}

bool ks_rounds_step(ks_coordinator *c)
{
    bool over = true;
    for (ks_lane *lane = c->lanes; lane < c->lanes + c->lane_count; lane++) {
        while (lane->needs_finals && !lane->abandoned && lane->round_left == 0) {
            if (lane->finals_moved) { /* its device was lost, and rounds on two do not compare */
                lane->finals_rank =
                    ks_scheduler_device_rank(c->scheduler, lane->model->queue, lane->workload);
                lane->finals_moved = false;
                lane->round = 0;
            }
            if (lane->round == KS_FINAL_ROUNDS)
                publish(c, lane);
            else
                start_round(c, lane);
        }
        over = over && (!lane->needs_finals || lane->abandoned);
    }
    return over;
}
