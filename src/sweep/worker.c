#include "sweep/worker.h"

#include "base/clock.h"
#include "sweep/messages.h"
#include "variant/artifact.h"

#include <stdlib.h>

static const uint64_t CHECKS_TICKET = UINT64_MAX;
static const double HEARTBEAT_S = 0.25;

struct ks_worker {
    ks_world *world;
    const ks_member *member;
    ks_pool *pool;
    ks_runner *runner;       /* NULL when it has no device, or no longer */
    ks_recurring references; /* from the coordinator */
    struct pollfd *fds;
    double next_beat_s;
    bool stopped, told_of_signal, has_orders;
};

static void tell(ks_worker *worker, int tag, ks_buf *body)
{
    ks_world_send(worker->world, 0, tag, body);
    worker->next_beat_s = ks_now_s() + HEARTBEAT_S;
}

static void tell_error(ks_worker *worker, int tag, const ks_error *err)
{
    ks_buf body = {0};
    if (tag == KS_MESSAGE_FAILED)
        ks_put_u8(&body, (uint8_t)err->code);
    ks_put_text(&body, err->message);
    tell(worker, tag, &body);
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
    ks_recurring_clear(&worker->references);
    free(worker->fds);
    free(worker);
}

void ks_worker_receive(ks_worker *worker, const ks_message *message)
{
    ks_reader in = ks_read(message->body);
    uint64_t ticket = ks_get_u64(&in);
    if (message->tag == KS_MESSAGE_STOP) {
        worker->stopped = true;
        end_children(worker);
        tell(worker, KS_MESSAGE_STOPPED, &(ks_buf){0});
    } else if (message->tag == KS_MESSAGE_COMPILE && worker->pool) {
        ks_pool_submit(worker->pool, ticket, (ks_bytes){in.at, in.left});
    } else if (message->tag == KS_MESSAGE_MEASURE && worker->runner) {
        ks_request request = ks_request_decode(&in, &worker->references);
        ks_runner_submit(worker->runner, ticket, &request, ks_get_bytes(&in));
        worker->has_orders = true;
    }
}

static void retire(ks_worker *worker, const ks_error *why)
{
    tell_error(worker, KS_MESSAGE_RETIRED, why);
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
            tell(worker, KS_MESSAGE_COMPILED, &body);
        } else if (worker->runner) {
            take_checks(worker, result.artifact);
        }
    }
    if (news == KS_POOL_FAILED)
        tell_error(worker, KS_MESSAGE_FAILED, &err);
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
        tell(worker, KS_MESSAGE_MEASURED, &body);
        ks_buf_free(&source);
    }
    if (news == KS_RUNNER_RETIRED)
        retire(worker, &err);
    else if (news == KS_RUNNER_REFUSED)
        tell_error(worker, KS_MESSAGE_FAILED, &err);
}

void ks_worker_step(ks_worker *worker, int caught)
{
    if (worker->stopped)
        return;
    if (caught && !worker->told_of_signal) {
        ks_buf body = {0};
        ks_put_u8(&body, (uint8_t)caught);
        tell(worker, KS_MESSAGE_SIGNALLED, &body);
        worker->told_of_signal = true;
    }
    worker->has_orders = false;
    collect_compiles(worker);
    if (worker->runner)
        collect_measurements(worker);
    if (ks_now_s() >= worker->next_beat_s)
        tell(worker, KS_MESSAGE_ALIVE, &(ks_buf){0});
}

void ks_worker_wait(ks_worker *worker, struct pollfd other, double wait_s)
{
    if (worker->has_orders && !worker->stopped) /* the next step passes them on */
        return;
    size_t count = worker->pool ? ks_pool_pollfds(worker->pool, worker->fds) : 0;
    if (worker->runner)
        worker->fds[count++] = ks_runner_pollfd(worker->runner);
    worker->fds[count++] = other;
    struct timespec span = {.tv_nsec = (long)(KS_MIN(wait_s, HEARTBEAT_S) * 1e9)};
    ppoll(worker->fds, count, &span, NULL);
}
