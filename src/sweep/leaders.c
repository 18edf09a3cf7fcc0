#include "sweep/leaders.h"

#include "sweep/finals.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

static const double LEAST_BUDGET_S = 10;
static const double BUDGET_SHARE = 0.1; /* of the time that the lane's search took */
static const double MEASUREMENT_S = 0.002;
enum { RESERVE_MULTIPLE = 4 }; /* of the finalists, for when all of those fail */

/* Turns follow each other faster than a search's variants do, which can take a GPU to its power
 * limit; NVML is slow to tell. So a round that is this much slower than the first times is run
 * again, with longer rests from then on. Shorter turns draw too little, and longer ones are past
 * helping. */
static const double THROTTLED_SLOWDOWN = 1.03, LEAST_TURN_MS = 0.5, MOST_TURN_MS = 50;
static const double RESTS_S[] = {0, 0.002, 0.006, 0.018};

typedef struct {
    double best_ms;
    bool has_objective, needs_finals;
    ks_finals ranking, finals;
    size_t entered; /* of the ranking, have been finalists */
    double budget_s;
    int rank;
    bool is_on_gpu;
    size_t rest; /* of RESTS_S */
    bool moved;  /* its device was lost, and rounds on two do not compare */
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
        ks_finals finals = {.room = has_devices ? job->job->timing.finalists : 0,
                            .param_count = job->job->param_count};
        self->contests[i] = (contest){.best_ms = NAN, .ranking = finals, .finals = finals};
        self->contests[i].ranking.room *= RESERVE_MULTIPLE;
    }
    return self;
}

void ks_leaders_destroy(ks_leaders *self)
{
    if (!self)
        return;
    for (size_t i = 0; i < self->count; i++) {
        ks_finals_clear(&self->contests[i].ranking);
        ks_finals_clear(&self->contests[i].finals);
    }
    free(self->contests);
    free(self);
}

double ks_leaders_offer(ks_leaders *self, const ks_lane *lane, const uint32_t *point,
                        const ks_row *row)
{
    contest *c = &self->contests[lane->index];
    c->needs_finals = true; /* the store drops them for any new row */
    if (row->status != KS_STATUS_OK)
        return NAN;
    double cost = ks_scorer_cost(self->scorer, row);
    if (!isnan(cost) && !c->has_objective) {
        c->has_objective = true;
        ks_finals_clear(&c->ranking);
    } else if (!c->has_objective) {
        if (!self->has_warned)
            ks_notify(self->observer, KS_WARNING,
                      "the objective has no value here, so variants are ranked by time");
        self->has_warned = true;
        cost = row->time_ms;
    }
    ks_finals_offer(&c->ranking, point, row, cost);
    c->best_ms = fmin(c->best_ms, row->time_ms);
    self->latest = lane;
    return cost;
}

bool ks_leaders_has(const ks_leaders *self, const ks_lane *lane, const uint32_t *point)
{
    const ks_finals *ranking = &self->contests[lane->index].ranking;
    for (size_t i = 0; i < ranking->count; i++)
        if (memcmp(ranking->finalists[i].point, point, ranking->param_count * sizeof *point) == 0)
            return true;
    return false;
}

void ks_leaders_save(const ks_leaders *self, ks_buf *out)
{
    for (const contest *c = self->contests; c < self->contests + self->count; c++) {
        ks_put_f64(out, c->best_ms);
        ks_put_u8(out, c->has_objective);
        ks_finals_encode(out, &c->ranking);
    }
}

void ks_leaders_restore(ks_leaders *self, ks_reader *in)
{
    for (contest *c = self->contests; c < self->contests + self->count; c++) {
        c->best_ms = ks_get_f64(in);
        c->has_objective = ks_get_u8(in);
        c->needs_finals = !isnan(c->best_ms);
        ks_finals_decode(in, &c->ranking);
    }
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
    c->rank = ks_scheduler_device_rank(self->scheduler, lane->model->queue, lane->finals_device);
    c->moved = false;
    c->round = 0;
}

/* Returns whether the ranking had any left. */
static bool enter_finalists(const ks_leaders *self, const ks_lane *lane, contest *c)
{
    const ks_timing *timing = &self->job->timing;
    ks_finals_clear(&c->finals);
    for (size_t i = c->entered; i < c->ranking.count; i++) {
        const ks_finalist *next = &c->ranking.finalists[i];
        ks_finals_offer(&c->finals, next->point, &next->first, next->first_cost);
    }
    ks_finals_close_entries(&c->finals, c->budget_s,
                            MEASUREMENT_S + (timing->energy ? timing->energy_time_s : 0));
    c->entered += c->finals.count;
    start_rounds(self, lane, c);
    return c->finals.count > 0;
}

void ks_leaders_begin_finals(ks_leaders *self, const ks_lane *lane, double searched_s)
{
    contest *c = &self->contests[lane->index];
    c->budget_s = fmax(LEAST_BUDGET_S, BUDGET_SHARE * searched_s);
    c->needs_finals = c->needs_finals && c->ranking.count > 0 && enter_finalists(self, lane, c);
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
                  "%s failed when it was measured again, and cannot win: %s %.*s",
                  ks_variant_name(&task->variant, &arena), ks_status_names[found->status],
                  (int)strcspn(report->reason, "\n"), report->reason);
        ks_arena_free(&arena);
        return;
    }
    c->moved = c->moved || rank != c->rank;
    c->is_on_gpu = found->timer == KS_TIMER_EVENTS || found->timer == KS_TIMER_CUPTI;
    c->finals.is_throttled |= found->throttled;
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
                      .row = f->first.index,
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

static void review_round(contest *c)
{
    const ks_finalist *leader = c->finals.finalists;
    double turn_ms = ks_finalist_samples(leader) * leader->first.time_ms;
    if (!c->is_on_gpu || turn_ms < LEAST_TURN_MS ||
        !(ks_finals_slowdown(&c->finals, c->round - 1) > THROTTLED_SLOWDOWN))
        return;
    c->finals.is_throttled = true;
    if (turn_ms <= MOST_TURN_MS && c->rest + 1 < KS_COUNT(RESTS_S)) {
        c->rest++;
        c->round--;
    }
}

static bool has_survivor(const ks_finals *finals)
{
    for (size_t i = 0; i < finals->count; i++)
        if (!finals->finalists[i].withdrawn)
            return true;
    return false;
}

/* Returns whether there is another round. */
static bool start_round(ks_leaders *self, const ks_lane *lane, contest *c)
{
    if (!has_survivor(&c->finals) && !enter_finalists(self, lane, c)) {
        if (c->entered == c->ranking.room)
            ks_notify(
                self->observer, KS_WARNING,
                "the %zu best variants all failed in the finals. The others were not measured "
                "again, and are likely to have the same fault",
                c->entered);
        return false;
    }
    if (c->moved)
        start_rounds(self, lane, c);
    if (c->round > 0)
        review_round(c);
    if (c->round == KS_FINAL_ROUNDS)
        return false;
    c->round++;
    c->turns_left = c->finals.count;
    return true;
}

ks_finals_step ks_leaders_step(ks_leaders *self, const ks_lane *lane, ks_arena *arena)
{
    contest *c = &self->contests[lane->index];
    while (c->needs_finals) {
        while (c->turns_left > 0) {
            size_t count = c->finals.count;
            size_t first = (c->round - 1) * count / KS_FINAL_ROUNDS; /* nobody always goes first */
            size_t index = (first + count - c->turns_left--) % count;
            ks_finalist *f = &c->finals.finalists[index];
            if (f->withdrawn)
                continue;
            ks_final_turn turn = {ks_finalist_samples(f), index, c->rank, !f->has_had_turn,
                                  RESTS_S[c->rest]};
            f->has_had_turn = true;
            c->awaited++;
            return (ks_finals_step){KS_FINALS_TURN, turn, f->point, .proposal = f->first.proposal};
        }
        if (c->awaited > 0)
            return (ks_finals_step){.news = KS_FINALS_WAIT};
        if (!start_round(self, lane, c))
            return judge(self, lane, arena);
    }
    return (ks_finals_step){.news = KS_FINALS_OVER};
}
