#include "sweep/worker.h"

#include "base/clock.h"
#include "sweep/messages.h"
#include "variant/artifact.h"

#include <stdlib.h>

static const uint64_t CHECKS_TICKET = UINT64_MAX;
static const double LONGEST_WAIT_S = 0.25;
static const double LAST_MESSAGES_S = 2, LAST_POLL_S = 0.0001;

/* A rank that gives this one orders. */
typedef struct {
    int rank;
    ks_recurring references;
    double next_beat_s;
} channel;

struct ks_worker {
    ks_world *world;
    const ks_member *member;
    ks_pool *pool;
    ks_runner *runner;   /* NULL when it has no device, or no longer */
    ks_error retirement; /* why no longer; else its code is KS_OK */
    channel root, lead;
    uint32_t team; /* 0 until it has a lead */
    struct pollfd *fds;
    double stopped_s;
    bool stopped, told_of_stop, told_of_signal, has_orders;
};

/* NULL for a lead that has been replaced. */
static channel *channel_to(ks_worker *worker, int rank)
{
    return rank == 0 ? &worker->root : rank == worker->lead.rank ? &worker->lead : NULL;
}

static void tell(ks_worker *worker, channel *to, int tag, ks_buf *body)
{
    if (!to) {
        ks_buf_free(body);
        return;
    }
    ks_world_send(worker->world, to->rank, tag, body);
    to->next_beat_s = ks_now_s() + ks_heartbeat_s(ks_world_size(worker->world));
}

static void answer(ks_worker *worker, uint64_t ticket, int tag, ks_buf *body)
{
    tell(worker, channel_to(worker, (int)(ticket >> KS_TICKET_RANK_SHIFT)), tag, body);
}

static void tell_failure(ks_worker *worker, const ks_error *err)
{
    ks_buf body = {0};
    ks_put_u8(&body, (uint8_t)err->code);
    ks_put_text(&body, err->message);
    tell(worker, &worker->root, KS_MESSAGE_FAILED, &body);
}

static void tell_retirement(ks_worker *worker, channel *to)
{
    ks_buf body = {0};
    ks_put_u32(&body, (uint32_t)ks_world_rank(worker->world));
    ks_put_text(&body, worker->retirement.message);
    tell(worker, to, KS_MESSAGE_RETIRED, &body);
}

static void compile_checks(ks_worker *worker, const ks_backend *backend)
{
    ks_file header;
    ks_program program = backend->checks_program(&header);
    program.arch = worker->member->arch;
    ks_buf encoded = {0};
    ks_program_encode(&encoded, &program);
    ks_pool_submit(worker->pool, CHECKS_TICKET, ks_buf_bytes(&encoded));
    ks_buf_free(&encoded);
}

ks_worker *ks_worker_create(const ks_cluster *cluster, ks_children children)
{
    ks_worker *worker = ks_alloc(1, sizeof *worker);
    worker->world = cluster->world;
    worker->member = &cluster->members[ks_world_rank(cluster->world)];
    worker->pool = children.pool;
    worker->runner = children.runner;
    worker->fds = ks_alloc((size_t)worker->member->compilers + 3, sizeof *worker->fds);
    if (worker->runner && cluster->backend->checks_program)
        compile_checks(worker, cluster->backend);
    else if (worker->runner)
        ks_runner_give_checks(worker->runner, (ks_bytes){0});
    return worker;
}

static void end_children(ks_worker *worker)
{
    ks_pool_destroy(worker->pool);
    ks_runner_destroy(worker->runner);
    worker->pool = NULL;
    worker->runner = NULL;
}

void ks_worker_destroy(ks_worker *worker)
{
    if (!worker)
        return;
    end_children(worker);
    ks_recurring_clear(&worker->root.references);
    ks_recurring_clear(&worker->lead.references);
    free(worker->fds);
    free(worker);
}

static void join(ks_worker *worker, int lead, uint32_t team)
{
    if (team < worker->team)
        return;
    worker->team = team;
    ks_recurring_clear(&worker->lead.references);
    worker->lead = (channel){.rank = lead};
    if (worker->retirement.code != KS_OK)
        tell_retirement(worker, &worker->lead);
}

void ks_worker_receive(ks_worker *worker, const ks_message *message)
{
    ks_reader in = ks_read(message->body);
    channel *from = channel_to(worker, message->rank);
    if (worker->stopped)
        return;
    if (message->tag == KS_MESSAGE_STOP) {
        worker->stopped = true;
        end_children(worker);
        worker->stopped_s = ks_now_s();
    } else if (message->tag == KS_MESSAGE_JOIN) {
        join(worker, message->rank, ks_get_u32(&in));
    } else if (message->tag == KS_MESSAGE_COMPILE && from) {
        uint64_t ticket = ks_get_u64(&in);
        ks_pool_submit(worker->pool, ticket, (ks_bytes){in.at, in.left});
    } else if (message->tag == KS_MESSAGE_MEASURE && from && worker->runner) {
        uint64_t ticket = ks_get_u64(&in);
        ks_request request = ks_request_decode(&in, &from->references);
        ks_runner_submit(worker->runner, ticket, &request, ks_get_bytes(&in));
        worker->has_orders = true;
    }
}

static void retire(ks_worker *worker, const ks_error *why)
{
    ks_error_set(&worker->retirement, KS_FAILED, "%s", why->message);
    tell_retirement(worker, &worker->root);
    if (worker->team)
        tell_retirement(worker, &worker->lead);
    ks_runner_destroy(worker->runner);
    worker->runner = NULL;
}

static void take_checks(ks_worker *worker, ks_bytes bytes)
{
    ks_arena arena = {0};
    ks_artifact artifact;
    ks_error why;
    if (ks_artifact_decode(bytes, &arena, &artifact) && artifact.status == KS_STATUS_COMPILED) {
        ks_runner_give_checks(worker->runner, artifact.binary);
    } else {
        ks_error_set(&why, KS_FAILED, "cannot compile for %s: %s", worker->member->arch,
                     artifact.log);
        retire(worker, &why);
    }
    ks_arena_free(&arena);
}

static void collect_compiles(ks_worker *worker)
{
    ks_pool_result result;
    ks_error err;
    ks_pool_news news = KS_POOL_QUIET;
    while ((news = ks_pool_next(worker->pool, &result, &err)) == KS_POOL_RESULT) {
        if (result.ticket != CHECKS_TICKET) {
            ks_buf body = {0};
            ks_put_u64(&body, result.ticket);
            ks_put_f64(&body, result.busy_s);
            ks_put_bytes(&body, result.artifact);
            answer(worker, result.ticket, KS_MESSAGE_COMPILED, &body);
        } else if (worker->runner) {
            take_checks(worker, result.artifact);
        }
    }
    if (news == KS_POOL_FAILED)
        tell_failure(worker, &err);
}

static void collect_measurements(ks_worker *worker)
{
    ks_runner_result result;
    ks_error err;
    ks_runner_news news = KS_RUNNER_QUIET;
    while ((news = ks_runner_next(worker->runner, &result, &err)) == KS_RUNNER_RESULT) {
        ks_buf source = {0};
        ks_buf body = {0};
        ks_text *text = &result.report.row.texts[KS_TEXT_SOURCE];
        if (text->size == 0) { /* or torch.compile has written it */
            ks_text_pack(&source, result.note.data, result.note.size);
            *text = ks_buf_bytes(&source);
        }
        ks_put_u64(&body, result.ticket);
        ks_report_encode(&body, &result.report);
        answer(worker, result.ticket, KS_MESSAGE_MEASURED, &body);
        ks_buf_free(&source);
    }
    if (news == KS_RUNNER_RETIRED)
        retire(worker, &err);
    else if (news == KS_RUNNER_REFUSED)
        tell_failure(worker, &err);
}

/* Once all ranks have stopped they receive no more, and MPI could not end with a message between
 * a lead and its team still under way. */
static void tell_of_stop(ks_worker *worker)
{
    bool is_sending = ks_world_rank(worker->world) != 0 && ks_world_is_sending(worker->world);
    if (worker->told_of_stop || (is_sending && ks_now_s() < worker->stopped_s + LAST_MESSAGES_S))
        return;
    ks_buf body = {0};
    ks_put_u8(&body, is_sending);
    tell(worker, &worker->root, KS_MESSAGE_STOPPED, &body);
    worker->told_of_stop = true;
}

void ks_worker_step(ks_worker *worker, int caught)
{
    if (caught && !worker->told_of_signal) {
        ks_buf body = {0};
        ks_put_u8(&body, (uint8_t)caught);
        tell(worker, &worker->root, KS_MESSAGE_SIGNALLED, &body);
        worker->told_of_signal = true;
    }
    worker->has_orders = false;
    if (worker->stopped) {
        tell_of_stop(worker);
        return;
    }
    collect_compiles(worker);
    if (worker->runner)
        collect_measurements(worker);
    if (ks_now_s() >= worker->root.next_beat_s)
        tell(worker, &worker->root, KS_MESSAGE_ALIVE, &(ks_buf){0});
    if (worker->team && ks_now_s() >= worker->lead.next_beat_s)
        tell(worker, &worker->lead, KS_MESSAGE_ALIVE, &(ks_buf){0});
}

void ks_worker_wait(ks_worker *worker, struct pollfd other, double wait_s)
{
    if (worker->has_orders) /* the next step passes them on */
        return;
    if (worker->stopped && !worker->told_of_stop)
        wait_s = KS_MIN(wait_s, LAST_POLL_S);
    size_t count = worker->pool ? ks_pool_pollfds(worker->pool, worker->fds) : 0;
    if (worker->runner)
        worker->fds[count++] = ks_runner_pollfd(worker->runner);
    worker->fds[count++] = other;
    struct timespec span = {.tv_nsec = (long)(KS_MIN(wait_s, LONGEST_WAIT_S) * 1e9)};
    ppoll(worker->fds, count, &span, NULL);
}
