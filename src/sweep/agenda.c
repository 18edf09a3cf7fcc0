/* Chooses the lane that proposes next, keeps the time limits, and passes results to the searches.
 */
#include "base/clock.h"
#include "sweep/state.h"

#include <math.h>

enum {
    /* Lanes take turns, so that a program which workloads share is still at hand for the next. */
    PROPOSALS_A_TURN = 64,
    /* A search that learns keeps at least this much of its budget for when it knows something. */
    LEARNING_SHARE = 4,
    LEAST_IN_FLIGHT_LIMIT = 16,
};

double ks_lane_elapsed_s(const ks_lane *lane)
{
    return lane->earlier_s + (isnan(lane->start_s) ? 0 : ks_awake_s() - lane->start_s);
}

static bool is_finished(const ks_lane *lane)
{
    return lane->abandoned ||
           (lane->closed ? lane->measuring == 0 : lane->drained && lane->in_flight == 0);
}

static bool may_propose(const ks_coordinator *c, const ks_lane *lane)
{
    if (lane->drained || lane->closed || lane->abandoned)
        return false;
    /* With a time limit, each workload has the whole machine for its time. */
    bool is_timed = c->options->search.time_limit_s > 0;
    for (size_t before = 1; is_timed && before <= lane->workload; before++)
        if (!is_finished(lane - before))
            return false;
    size_t pending = c->task_count - KS_MIN(c->stale_count, c->task_count);
    if (!ks_scheduler_has_room(c->scheduler, lane->model->queue, pending))
        return false;
    if (!ks_search_learns(lane->search))
        return true;
    /* More proposals than there are hands for would only go stale in the queue. */
    size_t hands = KS_MAX(ks_scheduler_compilers(c->scheduler),
                          ks_scheduler_devices(c->scheduler, lane->model->queue));
    return pending < hands &&
           (double)lane->in_flight <
               fmax(ks_search_total(lane->search) / LEARNING_SHARE, LEAST_IN_FLIGHT_LIMIT);
}

ks_agenda_news ks_agenda_next(ks_coordinator *c, ks_lane **chosen)
{
    ks_agenda_news news = KS_AGENDA_WAIT;
    for (size_t tried = 0; tried <= c->lane_count; tried++) {
        if (c->turn_left == 0) {
            c->turn = (c->turn + 1) % c->lane_count;
            c->turn_left = ks_search_learns(c->lanes[0].search) ? 1 : PROPOSALS_A_TURN;
        }
        ks_lane *lane = &c->lanes[c->turn];
        ks_error err;
        bool asks = may_propose(c, lane);
        if (asks && isnan(lane->start_s))
            lane->start_s = ks_awake_s();
        ks_ask answer = asks ? ks_search_ask(lane->search, c->point, &err) : KS_ASK_WAIT;
        if (answer == KS_ASK_READY) {
            c->turn_left--;
            *chosen = lane;
            return KS_AGENDA_READY;
        }
        if (answer == KS_ASK_FAILED) {
            ks_halt(c, &err);
            return KS_AGENDA_WAIT;
        }
        lane->drained = lane->drained || answer == KS_ASK_DONE;
        if (asks && (lane->in_flight == 0 || !ks_search_learns(lane->search)))
            news = KS_AGENDA_AGAIN;
        c->turn_left = 0;
    }
    return news;
}

double ks_lane_cost(ks_coordinator *c, const ks_lane *lane, const ks_row *row)
{
    return lane->has_objective ? ks_scorer_cost(c->study->scorer, row) : row->time_ms;
}

void ks_agenda_learn(ks_coordinator *c, ks_lane *lane, const uint32_t *point, const ks_row *row)
{
    bool is_ok = row->status == KS_STATUS_OK;
    double cost = is_ok ? ks_scorer_cost(c->study->scorer, row) : NAN;
    if (!isnan(cost) && !lane->has_objective) {
        lane->has_objective = true;
        ks_finals_clear(&lane->finals);
    } else if (is_ok && !lane->has_objective) {
        ks_warn_once(c, "objective",
                     "the objective has no value here, so variants are ranked by time");
        cost = row->time_ms;
    }
    ks_search_tell(lane->search, point, cost);
    if (!is_ok)
        return;
    ks_finals_offer(&lane->finals, point, row, cost);
    lane->best_ms = fmin(lane->best_ms, row->time_ms);
    c->progress.best_ms = lane->best_ms;
    c->progress.best_workload =
        c->job->workload_count > 1 ? c->job->workloads[lane->workload].name : NULL;
}

void ks_agenda_keep_time(ks_coordinator *c)
{
    double limit_s = c->options->search.time_limit_s;
    c->progress.left_s = limit_s > 0 ? 0 : INFINITY;
    c->stale_count = 0;
    for (ks_lane *lane = c->lanes; lane < c->lanes + c->lane_count; lane++) {
        c->stale_count += lane->closed || lane->abandoned ? lane->in_flight : 0;
        if (limit_s == 0 || lane->closed || is_finished(lane))
            continue;
        double left_s = limit_s - ks_lane_elapsed_s(lane);
        c->progress.left_s += left_s / (double)c->model_count;
        lane->closed = left_s <= 0;
        if (lane->closed)
            ks_notify(c->observer, KS_NOTE,
                      "the time limit of %g s is spent%s%s; raise it to go on", limit_s,
                      c->job->workload_count > 1 ? " for " : "",
                      c->job->workload_count > 1 ? c->job->workloads[lane->workload].name : "");
    }
}

bool ks_agenda_is_done(const ks_coordinator *c)
{
    for (size_t i = 0; i < c->lane_count; i++)
        if (!is_finished(&c->lanes[i]))
            return false;
    return true;
}
