#include "sweep/leaders.h"

#include "sweep/finals.h"

#include <math.h>
#include <stdlib.h>

static const double LEAST_BUDGET_S = 10;
static const double BUDGET_SHARE = 0.1; /* of the time that the lane's search took */
static const double MEASUREMENT_S = 0.002;

typedef struct {
    double best_ms;
    bool has_objective, needs_finals;
    ks_finals finals;
    int rank;
    bool moved; /* its device was lost, and rounds on two do not compare */
    size_t round, turns_left, awaited;
} contest;

struct ks_leaders {
    const ks_job *job;
    ks_scorer *scorer;
    const ks_scheduler *scheduler;
    const ks_observer *observer;
    contest *contests; /* for each lane */
    size_t count;
    const ks_lane *latest;
    bool has_warned;
};

ks_leaders *ks_leaders_create(const ks_prepared_job *job, const ks_lanes *lanes,
                              const ks_scheduler *scheduler, const ks_observer *observer)
{
    ks_leaders *self = ks_alloc(1, sizeof *self);
    *self = (ks_leaders){job->job,
                         job->scorer,
                         scheduler,
                         observer,
                         ks_alloc(lanes->count, sizeof(contest)),
                         .count = lanes->count};
    for (size_t i = 0; i < lanes->count; i++) {
        bool has_devices = lanes->items[i].model->queue != KS_NO_MODEL;
        self->contests[i] =
            (contest){.best_ms = NAN,
                      .finals = {.room = has_devices ? job->job->timing.finalists : 0,
                                 .param_count = job->job->param_count}};
    }
    return self;
}

void ks_leaders_destroy(ks_leaders *self)
{
    if (!self)
        return;
    for (size_t i = 0; i < self->count; i++)
        ks_finals_clear(&self->contests[i].finals);
    free(self->contests);
    free(self);
}

double ks_leaders_offer(ks_leaders *self, const ks_lane *lane, const uint32_t *point,
                        const ks_row *row)
{
    contest *c = &self->contests[lane->index];
    if (row->status != KS_STATUS_OK)
        return NAN;
    double cost = ks_scorer_cost(self->scorer, row);
    if (!isnan(cost) && !c->has_objective) {
        c->has_objective = true;
        ks_finals_clear(&c->finals);
    } else if (!c->has_objective) {
        if (!self->has_warned)
            ks_notify(self->observer, KS_WARNING,
                      "the objective has no value here, so variants are ranked by time");
        self->has_warned = true;
        cost = row->time_ms;
    }
    ks_finals_offer(&c->finals, point, row, cost);
    c->best_ms = fmin(c->best_ms, row->time_ms);
    c->needs_finals = true;
    self->latest = lane;
    return cost;
}

void ks_leaders_keep_finals(ks_leaders *self, const ks_lane *lane)
{
    self->contests[lane->index].needs_finals = false;
}

double ks_leaders_best_ms(const ks_leaders *self, const ks_lane *lane)
{
    return self->contests[lane->index].best_ms;
}

const ks_lane *ks_leaders_latest(const ks_leaders *self)
{
    return self->latest;
}

static void start_rounds(const ks_leaders *self, const ks_lane *lane, contest *c)
{
    c->rank = ks_scheduler_device_rank(self->scheduler, lane->model->queue, lane->workload);
    c->moved = false;
    c->round = 0;
}

void ks_leaders_begin_finals(ks_leaders *self, const ks_lane *lane, double searched_s)
{
    contest *c = &self->contests[lane->index];
    const ks_timing *timing = &self->job->timing;
    c->needs_finals = c->needs_finals && c->finals.count > 0;
    if (!c->needs_finals)
        return;
    ks_finals_close_entries(&c->finals, fmax(LEAST_BUDGET_S, BUDGET_SHARE * searched_s),
                            MEASUREMENT_S + (timing->energy ? timing->energy_time_s : 0));
    start_rounds(self, lane, c);
}

void ks_leaders_take_turn(ks_leaders *self, const ks_task *task, const ks_report *report, int rank)
{
    contest *c = &self->contests[task->lane->index];
    ks_finalist *finalist = &c->finals.finalists[task->turn.finalist];
    const ks_row *found = &report->row;
    c->awaited--;
    if (found->status != KS_STATUS_OK) {
        ks_arena arena = {0};
        finalist->withdrawn = true;
        ks_notify(self->observer, KS_WARNING,
                  "%s failed when it was measured again, and cannot win: %s %s",
                  ks_variant_name(&task->variant, &arena), ks_status_names[found->status],
                  report->reason);
        ks_arena_free(&arena);
        return;
    }
    c->moved = c->moved || rank != c->rank;
    /* The objective may also use what is not measured again, such as the error. */
    ks_row row = finalist->first;
    row.params = task->variant.slots;
    row.time_ms = found->time_ms;
    row.time_min_ms = found->time_min_ms;
    row.time_mean_ms = found->time_mean_ms;
    row.power_w = found->power_w;
    row.energy_j = found->energy_j;
    double cost = c->has_objective ? ks_scorer_cost(self->scorer, &row) : row.time_ms;
    finalist->times_ms[c->round - 1] = row.time_ms;
    finalist->costs[c->round - 1] = isnan(cost) ? finalist->first_cost : cost;
}

static ks_final final_of(const ks_leaders *self, const ks_lane *lane, const ks_finalist *f,
                         ks_arena *arena)
{
    const ks_job *job = self->job;
    bool has_objective = self->contests[lane->index].has_objective;
    double sign = !has_objective ? NAN : job->objectives[0].maximize ? -1 : 1;
    ks_value *slots = ks_arena_alloc(arena, job->scope.count, sizeof *slots);
    ks_job_bind(job, lane->workload, f->point, slots);
    return (ks_final){.workload = (int32_t)lane->workload,
                      .params = slots,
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

static ks_finals_step judge(ks_leaders *self, const ks_lane *lane, ks_arena *arena)
{
    contest *c = &self->contests[lane->index];
    /* Each of two medians is only known to within the job's precision. */
    ks_finals_judge(&c->finals, 2 * self->job->timing.precision);
    ks_finals_step step = {.news = KS_FINALS_JUDGED,
                           .turn.rank = c->rank,
                           .finals = ks_arena_alloc(arena, c->finals.count, sizeof(ks_final))};
    for (size_t i = 0; i < c->finals.count; i++)
        if (!c->finals.finalists[i].withdrawn)
            step.finals[step.final_count++] = final_of(self, lane, &c->finals.finalists[i], arena);
    c->needs_finals = false;
    return step;
}

ks_finals_step ks_leaders_step(ks_leaders *self, const ks_lane *lane, ks_arena *arena)
{
    contest *c = &self->contests[lane->index];
    size_t count = c->finals.count;
    while (c->needs_finals) {
        while (c->turns_left > 0) {
            size_t first = (c->round - 1) * count / KS_FINAL_ROUNDS; /* nobody always goes first */
            size_t index = (first + count - c->turns_left--) % count;
            const ks_finalist *f = &c->finals.finalists[index];
            if (f->withdrawn)
                continue;
            c->awaited++;
            return (ks_finals_step){
                KS_FINALS_TURN, {ks_finalist_samples(f), index, c->rank}, .point = f->point};
        }
        if (c->awaited > 0)
            return (ks_finals_step){.news = KS_FINALS_WAIT};
        if (c->moved)
            start_rounds(self, lane, c);
        if (c->round == KS_FINAL_ROUNDS)
            return judge(self, lane, arena);
        c->round++;
        c->turns_left = count;
    }
    return (ks_finals_step){.news = KS_FINALS_OVER};
}
