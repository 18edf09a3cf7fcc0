#include "sweep/proposer.h"

#include "base/clock.h"
#include "replay/hint.h"
#include "sweep/owed_points.h"
#include "sweep/stragglers.h"
#include "variant/row_demand.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum {
    /* Lanes take turns, so that a program which workloads share is still at hand for the next. */
    PROPOSALS_A_TURN = 64,
};

typedef struct {
    ks_search *search;
    size_t in_flight, on_device;
    size_t withdrawn; /* of those in flight */
    int64_t proposals, after_last_row;
    double last_row_s;
    ks_buf owed; /* points from a bookmark, of which so many bytes have been proposed again */
    size_t repaid;
    bool drained;              /* the search has no more to propose */
    bool closed;               /* its time is up */
    bool abandoned;            /* its model has no device left */
    double earlier_s, start_s; /* start_s is NaN until its first proposal */
} lane_state;

struct ks_proposer {
    const ks_job *job;
    const ks_lanes *lanes;
    const ks_scheduler *scheduler;
    const ks_dealer *dealer; /* or NULL */
    ks_own_pace pace;
    bool learns, may_stop;
    ks_owed_points *owed;
    ks_stragglers *stragglers;
    double limit_s;
    lane_state *states;
    size_t turn, turn_left;
    size_t in_flight, stale; /* stale: of lanes that no longer want them */
    uint32_t *point;
};

static bool start_search(const ks_prepared_job *job, const ks_lane *lane,
                         const ks_sweep_options *options, lane_state *state, ks_error *err)
{
    ks_search_options search = {.settings = options->search,
                                .shard_index = options->shard_index,
                                .shard_count = options->shard_count,
                                .is_told_first = true};
    state->start_s = NAN;
    state->search = ks_source_search(job->source, lane->workload, search, err);
    if (!state->search)
        return false;
    if (options->compile_only && ks_search_learns(state->search))
        return ks_fail(err, KS_BAD_INPUT,
                       "the strategy '%s' chooses variants by their times, which compiling "
                       "does not give; use --strategy random or exhaustive, here and for the run",
                       ks_search_strategy(&options->search, err));
    return !options->search.hint ||
           ks_hint_search(options->search.hint, &job->manifest, lane->workload,
                          ks_source_space(job->source, lane->workload), state->search, err);
}

static void introduce_peers(ks_proposer *self, const ks_lane *lane)
{
    size_t peers[KS_SEARCH_PEERS];
    /* With a time limit, later workloads have not begun. */
    size_t count =
        ks_lane_neighbours(self->lanes, lane, self->limit_s == 0, peers, KS_COUNT(peers));
    for (size_t i = 0; i < count; i++)
        ks_search_learn_from(self->states[lane->index].search, self->states[peers[i]].search);
}

ks_proposer *ks_proposer_create(const ks_prepared_job *job, const ks_lanes *lanes,
                                const ks_scheduler *scheduler, const ks_sweep_options *options,
                                ks_error *err)
{
    ks_proposer *self = ks_alloc(1, sizeof *self);
    *self = (ks_proposer){.job = job->job,
                          .lanes = lanes,
                          .scheduler = scheduler,
                          .may_stop = options->search.confidence > 0,
                          .limit_s = options->search.time_limit_s,
                          .states = ks_alloc(lanes->count, sizeof(lane_state)),
                          .owed = ks_owed_points_create(lanes->count, job->job->param_count),
                          .stragglers = ks_stragglers_create(job->job->param_count),
                          .turn = SIZE_MAX,
                          .point = ks_alloc(job->job->param_count, sizeof(uint32_t))};
    for (size_t i = 0; i < lanes->count; i++) {
        if (!start_search(job, &lanes->items[i], options, &self->states[i], err)) {
            ks_proposer_destroy(self);
            return NULL;
        }
        self->learns |= ks_search_learns(self->states[i].search);
    }
    /* Each problem has solutions of its own. */
    for (size_t i = 0; !ks_job_has_problems(job->job) && i < lanes->count; i++)
        introduce_peers(self, &lanes->items[i]);
    return self;
}

void ks_proposer_destroy(ks_proposer *self)
{
    if (!self)
        return;
    for (size_t i = 0; i < self->lanes->count; i++) {
        ks_search_destroy(self->states[i].search);
        ks_buf_free(&self->states[i].owed);
    }
    ks_owed_points_destroy(self->owed);
    ks_stragglers_destroy(self->stragglers);
    free(self->states);
    free(self->point);
    free(self);
}

static bool is_finished(const lane_state *state)
{
    return state->abandoned ||
           (state->closed ? state->on_device == 0
                          : state->drained && state->in_flight == state->withdrawn);
}

/* What this rank's own scheduler has to deal with. */
static size_t pending(const ks_proposer *self)
{
    size_t elsewhere = self->stale + (self->dealer ? ks_dealer_held(self->dealer) : 0);
    return self->in_flight - KS_MIN(elsewhere, self->in_flight);
}

static bool has_free_hands(const ks_proposer *self, const ks_lane *lane)
{
    return pending(self) < KS_MAX(ks_scheduler_compilers(self->scheduler),
                                  ks_scheduler_devices(self->scheduler, lane->model->queue));
}

void ks_proposer_use_dealer(ks_proposer *self, const ks_dealer *dealer, ks_own_pace pace)
{
    self->dealer = dealer;
    self->pace = pace;
}

bool ks_proposer_has_room(const ks_proposer *self, const ks_lane *lane)
{
    size_t model = ks_lane_model(self->lanes, lane);
    if (self->dealer && ks_dealer_has_team(self->dealer, model))
        return ks_dealer_has_room(self->dealer, model);
    return ks_scheduler_has_room(self->scheduler, lane->model->queue, pending(self)) &&
           (self->pace == KS_PACE_FULL ||
            (self->pace == KS_PACE_SPARING && has_free_hands(self, lane)));
}

int64_t ks_proposer_admit(ks_proposer *self, const ks_lane *lane)
{
    lane_state *state = &self->states[lane->index];
    if (isnan(state->start_s))
        state->start_s = ks_awake_s();
    self->in_flight++;
    state->in_flight++;
    return state->proposals++;
}

void ks_proposer_drain(ks_proposer *self)
{
    for (size_t i = 0; i < self->lanes->count; i++)
        self->states[i].drained = true;
}

static bool may_propose(const ks_proposer *self, const ks_lane *lane)
{
    const lane_state *state = &self->states[lane->index];
    if (state->drained || state->closed || state->abandoned)
        return false;
    /* With a time limit, each workload has the whole machine for its time. */
    for (size_t before = 1; self->limit_s > 0 && before <= lane->workload; before++)
        if (!is_finished(state - before))
            return false;
    /* A runner keeps only a few problems ready, so their solutions must come together. */
    if (ks_job_has_problems(self->job) && lane->workload > 0 && !state[-1].drained &&
        !state[-1].closed)
        return false;
    if (!ks_proposer_has_room(self, lane))
        return false;
    if (!ks_search_learns(state->search))
        return true;
    /* More proposals than there are hands for would only go stale in the queue. And the whole
     * budget at once would be a search that learns nothing. */
    return has_free_hands(self, lane) && !ks_search_is_satisfied(state->search) &&
           (double)(state->in_flight - state->withdrawn) < ks_search_total(state->search) / 2;
}

static ks_ask ask(ks_proposer *self, lane_state *state, ks_error *err)
{
    size_t bytes = self->job->param_count * sizeof *self->point;
    if (state->repaid == state->owed.size)
        return ks_search_ask(state->search, self->point, err);
    memcpy(self->point, state->owed.data + state->repaid, bytes);
    state->repaid += bytes;
    return KS_ASK_READY;
}

ks_proposer_news ks_proposer_next(ks_proposer *self, ks_proposal *proposal, ks_error *err)
{
    ks_proposer_news news = KS_PROPOSER_WAIT;
    for (size_t tried = 0; tried <= self->lanes->count; tried++) {
        if (self->turn_left == 0) {
            self->turn = (self->turn + 1) % self->lanes->count;
            self->turn_left = ks_proposer_learns(self) ? 1 : PROPOSALS_A_TURN;
        }
        const ks_lane *lane = &self->lanes->items[self->turn];
        lane_state *state = &self->states[self->turn];
        bool asks = may_propose(self, lane);
        if (asks && isnan(state->start_s))
            state->start_s = ks_awake_s();
        ks_ask answer = asks ? ask(self, state, err) : KS_ASK_WAIT;
        if (answer == KS_ASK_READY) {
            self->turn_left--;
            *proposal = (ks_proposal){lane, self->point, ks_proposer_admit(self, lane)};
            if (ks_search_learns(state->search))
                ks_stragglers_add(self->stragglers, lane->index, proposal->number, state->search,
                                  self->point, ks_awake_s());
            else
                ks_owed_points_add(self->owed, lane->index, proposal->number, self->point);
            return KS_PROPOSER_READY;
        }
        if (answer == KS_ASK_FAILED)
            return KS_PROPOSER_FAILED;
        state->drained = state->drained || answer == KS_ASK_DONE;
        if (asks && (state->in_flight == 0 || !ks_search_learns(state->search)))
            news = KS_PROPOSER_AGAIN;
        self->turn_left = 0;
    }
    return news;
}

bool ks_proposer_take_compiled(ks_proposer *self, const ks_task *task)
{
    bool was_withdrawn = !ks_task_is_final(task) &&
                         ks_stragglers_remove(self->stragglers, task->lane->index, task->proposal);
    self->states[task->lane->index].withdrawn -= was_withdrawn;
    return !was_withdrawn && ks_proposer_wants(self, task);
}

bool ks_proposer_pass_over(ks_proposer *self, const ks_task *task, double twin_cost)
{
    lane_state *state = &self->states[task->lane->index];
    if (isnan(twin_cost) || !ks_search_pass_over(state->search, task->variant.point, twin_cost))
        return false;
    state->drained = false;
    return true;
}

void ks_proposer_note_on_device(ks_proposer *self, const ks_lane *lane)
{
    self->states[lane->index].on_device++;
}

void ks_proposer_end(ks_proposer *self, const ks_lane *lane, bool was_on_device)
{
    self->in_flight--;
    self->states[lane->index].in_flight--;
    self->states[lane->index].on_device -= was_on_device;
}

void ks_proposer_tell(ks_proposer *self, const ks_lane *lane, const uint32_t *point, double cost)
{
    lane_state *state = &self->states[lane->index];
    /* One that does not learn needs only to hear of earlier runs, and would remember all. */
    if (!self->job->is_served && (isnan(state->start_s) || ks_search_learns(state->search)))
        ks_search_tell(state->search, point, cost);
}

void ks_proposer_note_needs(ks_proposer *self, const ks_lane *lane, const uint32_t *point,
                            const ks_row *row)
{
    ks_search *search = self->states[lane->index].search;
    ks_search_note_time(search, point, (fmax(row->compile_ms, 0) + fmax(row->run_ms, 0)) / 1000);
    ks_search_note_demand(search, point, ks_row_demand(row));
}

void ks_proposer_note_row(ks_proposer *self, const ks_lane *lane, const ks_row *row)
{
    lane_state *state = &self->states[lane->index];
    ks_owed_points_remove(self->owed, lane->index, row->proposal);
    state->after_last_row = KS_MAX(state->after_last_row, row->proposal + 1);
    state->last_row_s = fmax(state->last_row_s, row->elapsed_s);
}

static void go_on_from(lane_state *state, int64_t proposals, double elapsed_s)
{
    state->after_last_row = state->proposals = KS_MAX(state->proposals, proposals);
    state->last_row_s = state->earlier_s = fmax(state->earlier_s, elapsed_s);
}

void ks_proposer_go_on_from(ks_proposer *self, const ks_lane *lane, int64_t number,
                            double elapsed_s)
{
    go_on_from(&self->states[lane->index], number + 1, elapsed_s);
}

bool ks_proposer_save(const ks_proposer *self, ks_buf *out)
{
    for (size_t i = 0; i < self->lanes->count; i++) {
        const lane_state *state = &self->states[i];
        ks_search_place place;
        if (!ks_search_place_of(state->search, &place))
            return false;
        ks_buf_add(out, &place, sizeof place);
        ks_put_u64(out, (uint64_t)state->after_last_row);
        ks_put_f64(out, state->last_row_s);
        ks_buf owed = {0};
        ks_owed_points_list(self->owed, i, &owed);
        ks_buf_add(&owed, ks_buf_text(&state->owed) + state->repaid,
                   state->owed.size - state->repaid);
        ks_put_bytes(out, ks_buf_bytes(&owed));
        ks_buf_free(&owed);
    }
    return true;
}

void ks_proposer_restore(ks_proposer *self, ks_reader *in)
{
    for (lane_state *state = self->states; state < self->states + self->lanes->count; state++) {
        ks_search_place place;
        ks_get_raw(in, &place, sizeof place);
        ks_search_go_to(state->search, place);
        int64_t proposals = (int64_t)ks_get_u64(in);
        go_on_from(state, proposals, ks_get_f64(in));
        ks_bytes owed = ks_get_bytes(in);
        ks_buf_add(&state->owed, owed.data, owed.size);
    }
}

/* While every compiler has work, a slow one keeps nobody waiting. */
static void withdraw_stragglers(ks_proposer *self, const ks_observer *observer)
{
    size_t lane = 0;
    double waited_s = 0;
    while (pending(self) < ks_scheduler_compilers(self->scheduler) &&
           ks_stragglers_withdraw(self->stragglers, ks_awake_s(), &lane, &waited_s)) {
        lane_state *state = &self->states[lane];
        state->withdrawn++;
        state->drained = false;
        if (!state->closed && !state->abandoned)
            ks_notify(observer, KS_NOTE,
                      "a variant is still compiling after %.0f s; another takes its place",
                      waited_s);
    }
}

double ks_proposer_keep_time(ks_proposer *self, const ks_observer *observer)
{
    withdraw_stragglers(self, observer);
    double all_left_s = self->limit_s > 0 ? 0 : INFINITY;
    bool is_named = self->job->workload_count > 1;
    self->stale = 0;
    for (size_t i = 0; i < self->lanes->count; i++) {
        const ks_lane *lane = &self->lanes->items[i];
        lane_state *state = &self->states[i];
        state->closed = state->closed || ks_search_is_satisfied(state->search);
        self->stale += state->closed || state->abandoned ? state->in_flight : 0;
        if (self->limit_s == 0 || state->closed || is_finished(state))
            continue;
        double left_s = self->limit_s - ks_proposer_elapsed_s(self, lane);
        all_left_s += left_s / (double)self->lanes->model_count;
        ks_search_note_time_left(state->search, left_s);
        state->closed = left_s <= 0;
        if (state->closed)
            ks_notify(observer, KS_NOTE, "the time limit of %g s is spent%s%s; raise it to go on",
                      self->limit_s, is_named ? " for " : "",
                      is_named ? self->job->workloads[lane->workload].name : "");
    }
    return all_left_s;
}

void ks_proposer_say_outlook(const ks_proposer *self, const ks_observer *observer)
{
    bool is_named = self->job->workload_count > 1;
    for (size_t i = 0; self->may_stop && i < self->lanes->count; i++)
        ks_notify(observer, KS_NOTE,
                  "the search%s%s has ended; the chance that as many variants again would gain "
                  "over %g%% is about %.0f%%",
                  is_named ? " for " : "",
                  is_named ? self->job->workloads[self->lanes->items[i].workload].name : "",
                  100 * KS_WORTHY_GAIN, 100 * ks_search_chance_of_gain(self->states[i].search));
}

void ks_proposer_close(ks_proposer *self, const ks_lane *lane)
{
    self->states[lane->index].closed = true;
}

bool ks_proposer_has_closed(const ks_proposer *self, const ks_lane *lane)
{
    return self->states[lane->index].closed;
}

void ks_proposer_abandon(ks_proposer *self, const ks_lane *lane)
{
    self->states[lane->index].abandoned = true;
}

bool ks_proposer_has_abandoned(const ks_proposer *self, const ks_lane *lane)
{
    return self->states[lane->index].abandoned;
}

bool ks_proposer_wants(const ks_proposer *self, const ks_task *task)
{
    const lane_state *state = &self->states[task->lane->index];
    return !state->abandoned && (!state->closed || ks_task_is_final(task));
}

bool ks_proposer_has_any_in_flight(const ks_proposer *self)
{
    return self->in_flight > 0;
}

bool ks_proposer_has_any_on_device(const ks_proposer *self)
{
    for (size_t i = 0; i < self->lanes->count; i++)
        if (self->states[i].on_device > 0 && !self->states[i].abandoned)
            return true;
    return false;
}

bool ks_proposer_is_done(const ks_proposer *self)
{
    for (size_t i = 0; i < self->lanes->count; i++)
        if (!is_finished(&self->states[i]))
            return false;
    return true;
}

bool ks_proposer_learns(const ks_proposer *self)
{
    return self->learns;
}

double ks_proposer_total(const ks_proposer *self)
{
    double total = 0;
    for (size_t i = 0; i < self->lanes->count; i++)
        total += ks_search_total(self->states[i].search);
    return total;
}

double ks_proposer_elapsed_s(const ks_proposer *self, const ks_lane *lane)
{
    const lane_state *state = &self->states[lane->index];
    return state->earlier_s + (isnan(state->start_s) ? 0 : ks_awake_s() - state->start_s);
}
