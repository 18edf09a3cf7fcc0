#include "sweep/team_lead.h"

#include "base/clock.h"
#include "sweep/brief.h"
#include "sweep/dispatcher.h"
#include "sweep/gpu_counts.h"
#include "sweep/messages.h"

#include <stdlib.h>
#include <string.h>

static const double SLICE_S = 0.004;

/* Zeros while it leads none. */
typedef struct {
    ks_brief brief;
    ks_job_copies copies;
    ks_dispatcher *dispatcher;
    ks_job_parts parts;
    ks_buf points; /* as they came, of which so many bytes have been started */
    size_t started;
    uint32_t *point;
    ks_arena arena;
} team;

struct ks_team_lead {
    const ks_cluster *cluster;
    ks_observer observer;
    uint32_t number;
    uint64_t tickets_used;
    team team;
};

static ks_buf begin_message(const ks_team_lead *self)
{
    ks_buf body = {0};
    ks_put_u32(&body, self->number);
    return body;
}

static void tell_text(const ks_team_lead *self, int tag, const char *text)
{
    ks_buf body = begin_message(self);
    ks_put_text(&body, text);
    ks_world_send(self->cluster->world, 0, tag, &body);
}

/* Rank 0 makes its own notes, from the rows. */
static void pass_on(void *context, ks_tone tone, const char *text)
{
    if (tone == KS_WARNING)
        tell_text(context, KS_MESSAGE_WARNING, text);
}

ks_team_lead *ks_team_lead_create(const ks_cluster *cluster)
{
    ks_team_lead *self = ks_alloc(1, sizeof *self);
    *self = (ks_team_lead){cluster, .observer = {.context = self, .say = pass_on}};
    return self;
}

static void disband(ks_team_lead *self)
{
    team *t = &self->team;
    if (t->dispatcher) {
        ks_pipeline_destroy(t->parts.pipeline);
        ks_job_parts_free(&t->parts);
        self->tickets_used = ks_dispatcher_destroy(t->dispatcher);
    }
    ks_recorder_destroy(t->parts.recorder);
    ks_relay_destroy(t->parts.relay);
    ks_job_copies_free(&t->copies);
    ks_buf_free(&t->points);
    ks_arena_free(&t->arena);
    *t = (team){0};
}

void ks_team_lead_destroy(ks_team_lead *self)
{
    disband(self);
    free(self);
}

static void send_rows(ks_team_lead *self, ks_bytes rows)
{
    const team *t = &self->team;
    ks_buf body = begin_message(self);
    ks_put_u32(&body, (uint32_t)t->brief.member_count);
    for (size_t i = 0; i < t->brief.member_count; i++)
        ks_recorder_put_times(t->parts.recorder, t->brief.members[i].rank, &body);
    ks_buf_add(&body, rows.data, rows.size);
    ks_world_send(self->cluster->world, 0, KS_MESSAGE_ROWS, &body);
}

/* Rank 0 takes back the points that the team has not answered for. */
static void quit(ks_team_lead *self, const char *fault)
{
    ks_buf body = begin_message(self);
    ks_put_text(&body, fault);
    if (self->team.parts.pipeline)
        send_rows(self, (ks_bytes){0});
    disband(self);
    ks_world_send(self->cluster->world, 0, KS_MESSAGE_QUIT, &body);
}

static const ks_rank_powers *powers_of(const ks_cluster *cluster, team *t)
{
    ks_rank_powers *ranks = ks_arena_alloc(&t->arena, cluster->size, sizeof *ranks);
    for (size_t rank = 0; rank < cluster->size; rank++)
        ranks[rank].model = KS_NO_MODEL;
    for (size_t i = 0; i < t->brief.member_count; i++) {
        ks_team_member member = t->brief.members[i];
        ranks[member.rank] = (ks_rank_powers){(size_t)cluster->members[member.rank].compilers,
                                              member.has_device ? t->brief.queue : KS_NO_MODEL};
    }
    return ranks;
}

static bool set_up(ks_team_lead *self, ks_error *err)
{
    team *t = &self->team;
    const ks_brief *brief = &t->brief;
    ks_job_parts *parts = &t->parts;
    *parts = (ks_job_parts){
        .options = &brief->options, .cluster = self->cluster, .observer = &self->observer};
    if (!(parts->relay = ks_relay_create(brief->options.output, brief->journal_id, err)) ||
        !ks_open_like_rank_0(&t->copies, brief->job_path, &brief->options.reading, self->cluster,
                             err))
        return false;
    parts->job = t->copies.items[0];
    if (!ks_key_equal(ks_job_key(parts->job), brief->job_key))
        return ks_fail(err, KS_FAILED, "%s is not there as rank 0 read it", brief->job_path);
    t->point = ks_arena_alloc(&t->arena, parts->job->job->param_count, sizeof *t->point);
    t->dispatcher = ks_dispatcher_create(self->cluster, powers_of(self->cluster, t),
                                         brief->options.silence_s, self->tickets_used);
    parts->scheduler = ks_dispatcher_scheduler(t->dispatcher);
    if (!ks_job_parts_make(parts, 0, err))
        return false;
    if (ks_program_table_cache(parts->programs))
        ks_cache_share(ks_program_table_cache(parts->programs), brief->team_count);
    parts->recorder = ks_recorder_for_team(self->cluster->size, brief->timer);
    parts->pipeline =
        ks_pipeline_create(parts, &(ks_earlier){.any_succeeded = true, .any_ran = true});
    return true;
}

static void begin(ks_team_lead *self, uint32_t number, ks_reader *in)
{
    team *t = &self->team;
    disband(self);
    self->number = number;
    t->brief = ks_brief_decode(in, &t->arena);
    ks_error err;
    if (!set_up(self, &err)) {
        quit(self, err.message);
        return;
    }
    for (size_t i = 0; i <= t->brief.member_count; i++) {
        bool is_member = i < t->brief.member_count;
        ks_buf body = begin_message(self);
        ks_world_send(self->cluster->world, is_member ? t->brief.members[i].rank : 0,
                      is_member ? KS_MESSAGE_JOIN : KS_MESSAGE_READY, &body);
    }
}

static void take_answer(ks_team_lead *self, const ks_message *message)
{
    ks_scheduler_heard(self->team.parts.scheduler, message->rank, ks_awake_s());
    ks_retirement retired = ks_dispatcher_receive(self->team.dispatcher, message);
    if (retired.rank == KS_ANY_RANK)
        return;
    ks_buf body = {0};
    ks_put_u32(&body, (uint32_t)retired.rank);
    ks_put_text(&body, retired.cause);
    ks_world_send(self->cluster->world, 0, KS_MESSAGE_RETIRED, &body);
}

void ks_team_lead_receive(ks_team_lead *self, const ks_message *message)
{
    team *t = &self->team;
    if (message->tag == KS_MESSAGE_STOP) {
        disband(self);
        return;
    }
    if (message->tag < KS_MESSAGE_LEAD) {
        if (t->dispatcher)
            take_answer(self, message);
        return;
    }
    ks_reader in = ks_read(message->body);
    uint32_t number = ks_get_u32(&in);
    if (message->tag == KS_MESSAGE_LEAD)
        begin(self, number, &in);
    else if (!t->dispatcher || number != self->number)
        return;
    else if (message->tag == KS_MESSAGE_POINTS)
        ks_buf_add(&t->points, in.at, in.left);
    else if (message->tag == KS_MESSAGE_CLOSE)
        ks_proposer_close(t->parts.proposer, &t->parts.lanes.items[ks_get_u32(&in)]);
    else
        quit(self, "");
}

/* Returns whether there is room for more than it had time for. */
static bool start_points(team *t)
{
    const ks_job_parts *parts = &t->parts;
    double end_s = ks_now_s() + SLICE_S;
    bool has_time = true;
    while (t->started < t->points.size && (has_time = ks_now_s() < end_s)) {
        ks_reader in =
            ks_read((ks_bytes){t->points.data + t->started, t->points.size - t->started});
        ks_task task = {.deal.ticket = ks_get_u32(&in)};
        task.lane = &parts->lanes.items[ks_get_u32(&in)];
        task.deal.best_ms = ks_get_f64(&in);
        ks_get_raw(&in, t->point, parts->job->job->param_count * sizeof *t->point);
        if (!ks_proposer_wants(parts->proposer, &task)) {
            ks_relay_add(parts->relay, &(ks_relayed){.ticket = task.deal.ticket});
        } else if (ks_pipeline_has_room(parts->pipeline, task.lane)) {
            task.proposal = ks_proposer_admit(parts->proposer, task.lane);
            ks_pipeline_start(parts->pipeline, task, t->point);
        } else {
            break;
        }
        t->started = t->points.size - in.left;
    }
    if (t->started > t->points.size / 2) {
        memmove(t->points.data, t->points.data + t->started, t->points.size - t->started);
        ks_buf_truncate(&t->points, t->points.size - t->started);
        t->started = 0;
    }
    return !has_time;
}

bool ks_team_lead_step(ks_team_lead *self)
{
    team *t = &self->team;
    if (!t->dispatcher)
        return false;
    while (ks_scheduler_expire(t->parts.scheduler, ks_awake_s()) != KS_ANY_RANK)
        continue;
    bool has_more = start_points(t);
    ks_dispatcher_hand_out(t->dispatcher, ks_compiles_should_wait(&t->parts));
    const ks_pipeline_state *state = ks_pipeline_state_of(t->parts.pipeline);
    ks_error err;
    ks_bytes rows = {0};
    if (state->stage == KS_HALTED || !ks_relay_take(t->parts.relay, &rows, &err)) {
        quit(self, state->stage == KS_HALTED ? state->failure.message : err.message);
        return false;
    }
    if (rows.size > 0)
        send_rows(self, rows);
    if (t->brief.queue != KS_NO_MODEL &&
        ks_scheduler_devices(t->parts.scheduler, t->brief.queue) == 0)
        quit(self, "");
    return has_more;
}
