#include "sweep/teams.h"

#include "base/clock.h"
#include "sweep/brief.h"
#include "sweep/messages.h"

#include <stdlib.h>

typedef struct {
    enum { UNLED, APPOINTED, WORKING, LEAVING, GONE } state;
    size_t model;
    ks_team_member *members;
    size_t count, capacity, tried; /* tried: as its lead */
    int lead;
    uint32_t number;
} team;

struct ks_teams {
    ks_job_parts *parts;
    uint32_t *numbers;
    team *items;
    size_t count;
    size_t *of_rank;
    bool *has_closed; /* for each lane: the leads know that its time is up */
    ks_key job_key;
    bool has_announced;
    ks_arena arena, scratch;
};

static void add_member(ks_teams *self, size_t index, size_t rank)
{
    team *t = &self->items[index];
    t->members =
        ks_arena_grow(&self->arena, t->members, &t->capacity, t->count + 1, sizeof *t->members);
    t->members[t->count++].rank = (int)rank;
    self->of_rank[rank] = index;
}

/* Neighbours go together, since they share a node. Ranks without a device are spread over all. */
static void divide(ks_teams *self, size_t size)
{
    const ks_lanes *lanes = &self->parts->lanes;
    size_t ranks = self->parts->cluster->size;
    for (size_t model = 0; model < lanes->model_count; model++) {
        int queue = lanes->models[model].queue;
        size_t total = 0;
        for (size_t rank = 0; rank < ranks; rank++)
            total += lanes->ranks[rank].model == queue;
        size_t count = (total + size - 1) / size;
        for (size_t rank = 0, place = 0; rank < ranks; rank++)
            if (lanes->ranks[rank].model == queue)
                add_member(self, self->count + place++ * count / total, rank);
        while (count-- > 0)
            self->items[self->count++].model = model;
    }
    for (size_t rank = 0, place = 0; !self->parts->options->compile_only && rank < ranks; rank++)
        if (lanes->ranks[rank].model == KS_NO_MODEL)
            add_member(self, place++ % self->count, rank);
}

ks_teams *ks_teams_create(ks_job_parts *parts, size_t size, size_t least, uint32_t *numbers)
{
    size_t ranks = parts->cluster->size;
    ks_teams *self = ks_alloc(1, sizeof *self);
    *self = (ks_teams){.parts = parts, .numbers = numbers};
    self->items = ks_arena_alloc(&self->arena, ranks, sizeof *self->items);
    self->of_rank = ks_arena_alloc(&self->arena, ranks, sizeof *self->of_rank);
    self->has_closed = ks_arena_alloc(&self->arena, parts->lanes.count, sizeof(bool));
    divide(self, size);
    if (self->count < least) {
        ks_teams_destroy(self);
        return NULL;
    }
    self->job_key = ks_job_key(parts->job);
    parts->dealer =
        ks_dealer_create(self->count, parts->lanes.model_count, parts->job->job->param_count);
    return self;
}

static ks_buf begin_message(const team *t)
{
    ks_buf body = {0};
    ks_put_u32(&body, t->number);
    return body;
}

static void tell(const ks_teams *self, const team *t, int tag, ks_buf *body)
{
    ks_world_send(self->parts->cluster->world, t->lead, tag, body);
}

static void dismiss(ks_teams *self, team *t)
{
    if (t->state == UNLED)
        t->state = GONE;
    if (t->state != APPOINTED && t->state != WORKING)
        return;
    ks_buf body = begin_message(t);
    tell(self, t, KS_MESSAGE_DISMISS, &body);
    ks_dealer_remove_team(self->parts->dealer, (size_t)(t - self->items));
    t->state = LEAVING;
}

static void dismiss_all(ks_teams *self)
{
    for (size_t i = 0; i < self->count; i++)
        dismiss(self, &self->items[i]);
}

void ks_teams_destroy(ks_teams *self)
{
    if (!self)
        return;
    dismiss_all(self);
    ks_dealer_destroy(self->parts->dealer);
    self->parts->dealer = NULL;
    ks_proposer_use_dealer(self->parts->proposer, NULL, KS_PACE_FULL);
    ks_arena_free(&self->arena);
    ks_arena_free(&self->scratch);
    free(self);
}

/* Rank 0 has enough to do, so it leads no team. */
static void appoint(ks_teams *self, team *t)
{
    const ks_job_parts *parts = self->parts;
    int queue = parts->lanes.models[t->model].queue;
    bool can_work = queue == KS_NO_MODEL;
    for (ks_team_member *member = t->members; member < t->members + t->count; member++) {
        member->has_device = ks_scheduler_model_of(parts->scheduler, member->rank) != KS_NO_MODEL;
        can_work |= member->has_device && !ks_scheduler_is_silent(parts->scheduler, member->rank);
    }
    t->state = GONE;
    while (can_work && t->state == GONE && t->tried < t->count) {
        t->lead = t->members[t->tried++].rank;
        if (t->lead != 0 && !ks_scheduler_is_silent(parts->scheduler, t->lead))
            t->state = APPOINTED;
    }
    if (t->state == GONE)
        return;
    t->number = ++*self->numbers;
    ks_buf body = begin_message(t);
    ks_brief_encode(&body, &(ks_brief){parts->job->job->path, self->job_key, *parts->options,
                                       ks_store_journal_id(ks_recorder_store(parts->recorder)),
                                       ks_recorder_timer(parts->recorder), self->count, queue,
                                       t->members, t->count});
    tell(self, t, KS_MESSAGE_LEAD, &body);
}

static void take_readiness(ks_teams *self, team *t)
{
    const ks_job_parts *parts = self->parts;
    size_t compilers = 0;
    size_t devices = 0;
    for (const ks_team_member *member = t->members; member < t->members + t->count; member++) {
        compilers += (size_t)parts->cluster->members[member->rank].compilers;
        devices += member->has_device;
    }
    ks_dealer_add_team(parts->dealer, (size_t)(t - self->items), t->model, compilers, devices);
    t->state = WORKING;
    if (!self->has_announced)
        ks_notify(parts->observer, KS_NOTE,
                  "going on in %zu team%s, each with a lead that plans its variants", self->count,
                  self->count > 1 ? "s" : "");
    self->has_announced = true;
}

static void take_rows(ks_teams *self, size_t index, ks_reader *in)
{
    const ks_job_parts *parts = self->parts;
    for (size_t left = ks_get_u32(in); left > 0; left--)
        ks_recorder_take_times(parts->recorder, in);
    double now_s = ks_awake_s();
    while (in->left > 0 && !in->failed) {
        ks_arena_reset(&self->scratch);
        ks_relayed relayed = ks_relayed_decode(in, &self->scratch);
        ks_dealt dealt;
        if (!in->failed && ks_dealer_finish(parts->dealer, index, relayed.ticket, now_s, &dealt))
            ks_pipeline_take_relayed(parts->pipeline, dealt, &relayed);
    }
}

/* After a fault all teams end, since to go on with some would leave the others' ranks idle. */
static void take_quitting(ks_teams *self, team *t, const char *fault)
{
    const ks_job_parts *parts = self->parts;
    bool is_news = t->state != LEAVING && fault[0];
    ks_dealer_remove_team(parts->dealer, (size_t)(t - self->items));
    t->state = GONE;
    if (!is_news)
        return;
    ks_notify(parts->observer, KS_WARNING,
              "going on without teams, and no faster than rank 0 can, since rank %d on %s cannot "
              "lead one: %s",
              t->lead, parts->cluster->members[t->lead].host, fault);
    dismiss_all(self);
}

void ks_teams_receive(ks_teams *self, const ks_message *message)
{
    size_t index = self->of_rank[message->rank];
    team *t = &self->items[index];
    ks_reader in = ks_read(message->body);
    if (ks_get_u32(&in) != t->number || t->state == GONE)
        return;
    if (message->tag == KS_MESSAGE_READY && t->state == APPOINTED)
        take_readiness(self, t);
    else if (message->tag == KS_MESSAGE_ROWS)
        take_rows(self, index, &in);
    else if (message->tag == KS_MESSAGE_WARNING)
        ks_pipeline_warn(self->parts->pipeline, ks_get_text(&in));
    else if (message->tag == KS_MESSAGE_QUIT)
        take_quitting(self, t, ks_get_text(&in));
}

/* To another team, or else to rank 0's own planner. */
static void deal_again(const ks_job_parts *parts, size_t model)
{
    const ks_lane *first = &parts->lanes.items[model * parts->job->job->workload_count];
    bool has_team = ks_dealer_has_team(parts->dealer, model);
    for (ks_dealt dealt; (ks_proposer_has_abandoned(parts->proposer, first) ||
                          ks_pipeline_has_room(parts->pipeline, first)) &&
                         ks_dealer_take_back(parts->dealer, model, &dealt);) {
        ks_task task = {.lane = &parts->lanes.items[dealt.lane],
                        .proposal = dealt.number,
                        .has_reached_device = true}; /* as dealing counts */
        if (!ks_proposer_wants(parts->proposer, &task))
            ks_proposer_end(parts->proposer, task.lane, true);
        else if (has_team)
            ks_dealer_deal(parts->dealer, model, dealt);
        else
            ks_pipeline_start(parts->pipeline, task, dealt.point);
    }
}

void ks_teams_review(ks_teams *self)
{
    const ks_job_parts *parts = self->parts;
    const ks_pipeline_state *state = ks_pipeline_state_of(parts->pipeline);
    if (state->stage != KS_SEARCHING)
        dismiss_all(self);
    bool more_will_come = false;
    for (team *t = self->items; t < self->items + self->count; t++) {
        if (t->state != UNLED && t->state != GONE &&
            ks_scheduler_is_silent(parts->scheduler, t->lead)) {
            bool was_leaving = t->state == LEAVING;
            dismiss(self, t);
            t->state = was_leaving ? GONE : UNLED;
        }
        /* By then the timer is chosen, and a fault is known not to be the whole job's. */
        if (t->state == UNLED && state->counts->any_succeeded_now)
            appoint(self, t);
        more_will_come |= t->state == UNLED || t->state == APPOINTED;
    }
    /* Teams that were asked for are waited for. */
    bool waits = parts->options->team_size && state->counts->any_succeeded_now;
    ks_proposer_use_dealer(parts->proposer, parts->dealer,
                           !more_will_come ? KS_PACE_FULL
                           : waits         ? KS_PACE_NONE
                                           : KS_PACE_SPARING);
    for (size_t model = 0; model < parts->lanes.model_count; model++)
        deal_again(parts, model);
}

static void send_points(ks_teams *self, size_t index)
{
    const ks_job_parts *parts = self->parts;
    ks_buf body = {0};
    uint32_t ticket = 0;
    for (ks_dealt dealt; ks_dealer_next_unsent(parts->dealer, index, &ticket, &dealt);) {
        if (body.size == 0)
            body = begin_message(&self->items[index]);
        ks_put_u32(&body, ticket);
        ks_put_u32(&body, (uint32_t)dealt.lane);
        ks_put_f64(&body, ks_leaders_best_ms(parts->leaders, &parts->lanes.items[dealt.lane]));
        ks_buf_add(&body, dealt.point, parts->job->job->param_count * sizeof *dealt.point);
    }
    if (body.size > 0)
        tell(self, &self->items[index], KS_MESSAGE_POINTS, &body);
}

void ks_teams_send(ks_teams *self)
{
    const ks_job_parts *parts = self->parts;
    for (size_t i = 0; i < self->count; i++)
        send_points(self, i);
    for (size_t lane = 0; parts->options->search.time_limit_s > 0 && lane < parts->lanes.count;
         lane++) {
        if (self->has_closed[lane] ||
            !ks_proposer_has_closed(parts->proposer, &parts->lanes.items[lane]))
            continue;
        self->has_closed[lane] = true;
        for (const team *t = self->items; t < self->items + self->count; t++) {
            if (t->state != WORKING)
                continue;
            ks_buf body = begin_message(t);
            ks_put_u32(&body, (uint32_t)lane);
            tell(self, t, KS_MESSAGE_CLOSE, &body);
        }
    }
}

bool ks_teams_are_gone(const ks_teams *self)
{
    for (size_t i = 0; i < self->count; i++)
        if (self->items[i].state != GONE)
            return false;
    return true;
}
