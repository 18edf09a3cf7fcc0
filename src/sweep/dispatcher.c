#include "sweep/dispatcher.h"

#include "base/clock.h"
#include "sweep/device_health.h"
#include "sweep/messages.h"

#include <math.h>
#include <stdlib.h>

enum { LEAST_HEARTBEATS = 4 }; /* that a rank may miss */

struct ks_dispatcher {
    ks_world *world;
    ks_scheduler *scheduler;
    ks_device_health *health;
    ks_recurring *references; /* that each worker has */
    uint64_t ticket_base;
    ks_arena arena, scratch;
};

ks_dispatcher *ks_dispatcher_create(const ks_cluster *cluster, const ks_rank_powers *ranks,
                                    double silence_s, uint64_t tickets_used)
{
    int rank = ks_world_rank(cluster->world);
    ks_dispatcher *self = ks_alloc(1, sizeof *self);
    *self = (ks_dispatcher){.world = cluster->world,
                            .references = ks_alloc(cluster->size, sizeof(ks_recurring)),
                            .ticket_base = (uint64_t)rank << KS_TICKET_RANK_SHIFT};
    ks_scheduler_options options = {
        .ranks = ranks,
        .rank_count = cluster->size,
        .silence_s = fmax(silence_s, LEAST_HEARTBEATS * ks_heartbeat_s((int)cluster->size)),
        .expected = ks_program_expected_s,
        .own_rank = rank,
        .first_ticket = self->ticket_base + tickets_used};
    self->scheduler = ks_scheduler_create(&options, ks_awake_s());
    self->health = ks_device_health_create(self->scheduler, cluster->size, &self->arena);
    return self;
}

uint64_t ks_dispatcher_destroy(ks_dispatcher *self)
{
    uint64_t used = ks_scheduler_next_ticket(self->scheduler) - self->ticket_base;
    ks_scheduler_destroy(self->scheduler);
    free(self->references);
    ks_arena_free(&self->arena);
    ks_arena_free(&self->scratch);
    free(self);
    return used;
}

ks_scheduler *ks_dispatcher_scheduler(const ks_dispatcher *self)
{
    return self->scheduler;
}

static ks_retirement retire(ks_dispatcher *self, int rank, const char *cause)
{
    if (rank == KS_ANY_RANK || ks_scheduler_model_of(self->scheduler, rank) == KS_NO_MODEL)
        return (ks_retirement){.rank = KS_ANY_RANK};
    ks_scheduler_retire(self->scheduler, rank);
    return (ks_retirement){rank, cause};
}

static void take_compiled(ks_dispatcher *self, int rank, ks_reader *in)
{
    uint64_t ticket = ks_get_u64(in);
    double busy_s = ks_get_f64(in);
    ks_lease lease = ks_scheduler_finish(self->scheduler, ticket, busy_s);
    if (!lease.item)
        return;
    const ks_job_parts *parts = lease.owner;
    ks_recorder_count_compile(parts->recorder, rank, busy_s, !ks_program_generates(lease.item));
    ks_error err;
    if (!ks_program_table_complete(parts->programs, lease.item, ks_get_bytes(in), &err))
        ks_notify(parts->observer, KS_WARNING, "%s", err.message);
    ks_pipeline_advance(parts->pipeline, rank);
}

static ks_retirement take_measured(ks_dispatcher *self, int rank, ks_reader *in)
{
    ks_report report;
    uint64_t ticket = ks_get_u64(in);
    ks_arena_reset(&self->scratch);
    ks_report_decode(in, &self->scratch, &report);
    report.row.run_ms = fmax(report.row.run_ms, 0);
    ks_lease lease = ks_scheduler_finish(self->scheduler, ticket, report.row.run_ms / 1e3);
    ks_task *task = lease.item;
    if (!task)
        return (ks_retirement){.rank = KS_ANY_RANK};
    ks_job_parts *parts = lease.owner;
    ks_recorder_count_measurement(parts->recorder, rank, &report);
    ks_health_verdict verdict = ks_device_health_review(self->health, task, &report, rank);
    ks_retirement retirement = retire(self, verdict.unfit, verdict.cause);
    if (verdict.judge != KS_ANY_RANK)
        ks_scheduler_add_measure(self->scheduler, parts, task, task->lane->model->queue,
                                 verdict.judge);
    else
        ks_pipeline_take_report(parts->pipeline, task, &report, rank);
    return retirement;
}

ks_retirement ks_dispatcher_receive(ks_dispatcher *self, const ks_message *message)
{
    ks_reader in = ks_read(message->body);
    if (message->tag == KS_MESSAGE_MEASURED)
        return take_measured(self, message->rank, &in);
    if (message->tag == KS_MESSAGE_RETIRED) {
        int rank = (int)ks_get_u32(&in);
        return retire(self, rank, ks_get_text(&in));
    }
    if (message->tag == KS_MESSAGE_COMPILED)
        take_compiled(self, message->rank, &in);
    return (ks_retirement){.rank = KS_ANY_RANK};
}

bool ks_compiles_should_wait(const ks_job_parts *parts)
{
    return ks_program_table_is_full(parts->programs) &&
           ks_proposer_has_any_on_device(parts->proposer);
}

/* False when nothing wants the lease's work any more. */
static bool write_order(ks_dispatcher *self, const ks_lease *lease, ks_buf *body)
{
    const ks_job_parts *parts = lease->owner;
    ks_put_u64(body, lease->ticket);
    if (lease->kind == KS_LEASE_COMPILE)
        return ks_program_table_write(parts->programs, lease->item, body);
    ks_request request;
    ks_buf source = {0};
    if (!ks_pipeline_request(parts->pipeline, lease->item, &request, &source))
        return false;
    ks_request_encode(body, &self->references[lease->rank], &request);
    ks_put_bytes(body, ks_buf_bytes(&source));
    ks_buf_free(&source);
    return true;
}

void ks_dispatcher_hand_out(ks_dispatcher *self, bool hold_compiles)
{
    for (ks_lease lease; ks_scheduler_next(self->scheduler, hold_compiles, &lease);) {
        const ks_job_parts *parts = lease.owner;
        ks_buf body = {0};
        int tag = lease.kind == KS_LEASE_COMPILE ? KS_MESSAGE_COMPILE : KS_MESSAGE_MEASURE;
        if (write_order(self, &lease, &body)) {
            ks_world_send(self->world, lease.rank, tag, &body);
        } else {
            ks_buf_free(&body);
            ks_scheduler_finish(self->scheduler, lease.ticket, NAN);
            ks_pipeline_advance(parts->pipeline, 0);
        }
        hold_compiles = hold_compiles || ks_compiles_should_wait(parts);
    }
}
