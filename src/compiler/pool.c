#include "compiler/pool.h"

#include "base/clock.h"
#include "base/file.h"
#include "compiler/child.h"
#include "language/languages.h"
#include "process/fork_server.h"
#include "process/scratch.h"
#include "variant/artifact.h"

#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/queue.h>

/* NVRTC leaks a little with each program, so a child retires after this many. */
enum { PROGRAMS_A_CHILD = 500 };
static const double INTRODUCTION_TIMEOUT_S = 300;

typedef struct order {
    STAILQ_ENTRY(order) link;
    uint64_t ticket;
    ks_buf program;
    bool retried;
} order;

typedef struct {
    ks_child *child;
    char *scratch;
    size_t programs;
    order *order;
    double start_s;
} seat;

struct ks_pool {
    seat *seats;
    size_t size;
    STAILQ_HEAD(, order) waiting;
    double timeout_s, memory_mb;
    ks_buf artifact;
    bool introduced;
    ks_error start_error;
    char *server_scratch; /* NULL without a fork server */
};

ks_pool *ks_pool_create(size_t size)
{
    ks_pool *pool = ks_alloc(1, sizeof *pool);
    pool->seats = ks_alloc(size, sizeof *pool->seats);
    pool->size = size;
    STAILQ_INIT(&pool->waiting);
    return pool;
}

static void vacate(seat *place, double grace_s, ks_child_end *end)
{
    ks_child_stop(place->child, grace_s, end);
    if (place->scratch)
        ks_remove_tree(place->scratch);
    free(place->scratch);
    *place = (seat){.order = place->order, .start_s = place->start_s};
}

static void free_order(order *item)
{
    if (item)
        ks_buf_free(&item->program);
    free(item);
}

static void stop_server(ks_pool *pool)
{
    if (!pool->server_scratch)
        return;
    ks_fork_server_stop();
    ks_remove_tree(pool->server_scratch);
    free(pool->server_scratch);
    pool->server_scratch = NULL;
}

static bool start_server(ks_pool *pool, const char *toolchain, const char *backend, ks_error *err)
{
    const ks_language *language = ks_language_named(toolchain);
    stop_server(pool);
    if (!language->serve || !(pool->server_scratch = ks_scratch_make(err)))
        return !language->serve;
    ks_arena arena = {0};
    const char *const *argv = language->serve(pool->server_scratch, backend, &arena, err);
    bool started = argv && ks_fork_server_start(argv, err);
    if (argv && !started)
        ks_error_append(err, "; set KSWEEP_PYTHON to a Python that has %s", language->title);
    ks_arena_free(&arena);
    return started;
}

void ks_pool_destroy(ks_pool *pool)
{
    if (!pool)
        return;
    for (size_t i = 0; i < pool->size; i++)
        ks_child_kill(pool->seats[i].child);
    for (size_t i = 0; i < pool->size; i++) {
        vacate(&pool->seats[i], 0, NULL);
        free_order(pool->seats[i].order);
    }
    for (order *item; (item = STAILQ_FIRST(&pool->waiting)); free_order(item))
        STAILQ_REMOVE_HEAD(&pool->waiting, link);
    stop_server(pool);
    ks_buf_free(&pool->artifact);
    free(pool->seats);
    free(pool);
}

static bool occupy(const ks_pool *pool, seat *place, ks_error *err)
{
    char *scratch = ks_scratch_make(err);
    if (!scratch)
        return false;
    char *limit = ks_format("%.0f", pool->memory_mb);
    const char *argv[] = {"ksweep", KS_COMPILER_ROLE, scratch, limit, NULL};
    /* Huge pages for the heap: NVRTC chases pointers through hundreds of megabytes. */
    const char *environment[] = {"GLIBC_TUNABLES=glibc.malloc.hugetlb=1", NULL};
    place->scratch = scratch;
    place->child = ks_child_start(&(ks_child_options){.argv = argv,
                                                      .is_self = true,
                                                      .environment = environment,
                                                      .own_group = true,
                                                      .door = ks_fork_server_door()},
                                  err);
    free(limit);
    if (!place->child)
        vacate(place, 0, NULL);
    return place->child != NULL;
}

void ks_pool_introduce(ks_pool *pool, const char *toolchain, const char *backend,
                       const ks_timing *limits)
{
    pool->timeout_s = limits->compile_timeout_s;
    pool->memory_mb = limits->compile_memory_mb;
    vacate(&pool->seats[0], 0, NULL);
    pool->introduced = start_server(pool, toolchain, backend, &pool->start_error) &&
                       occupy(pool, &pool->seats[0], &pool->start_error);
    ks_buf question = {0};
    ks_put_text(&question, toolchain);
    ks_put_text(&question, backend);
    if (pool->introduced)
        ks_child_send(pool->seats[0].child, KS_COMPILER_INTRODUCE, ks_buf_bytes(&question));
    ks_buf_free(&question);
}

bool ks_pool_identity(ks_pool *pool, ks_buf *identity, ks_error *err)
{
    if (!pool->introduced) {
        *err = pool->start_error;
        return false;
    }
    ks_frame frame;
    if (ks_child_receive(pool->seats[0].child, INTRODUCTION_TIMEOUT_S, &frame) != KS_CHILD_FRAME) {
        ks_child_end end;
        vacate(&pool->seats[0], 0.1, &end);
        if (end.status == KS_COMPILER_OUT_OF_MEMORY)
            return ks_fail(err, KS_BAD_INPUT,
                           "a compiler cannot start in %g MiB; raise timing.compile_memory_mb",
                           pool->memory_mb);
        return ks_fail(err, KS_FAILED, "a compiler that was starting %s", end.text);
    }
    ks_reader in = ks_read(frame.body);
    if (!ks_get_u8(&in))
        return ks_fork_server_runs(err) && ks_fail(err, KS_FAILED, "%s", ks_get_text(&in));
    ks_buf_add_text(identity, ks_get_text(&in));
    return true;
}

static bool hand_out(ks_pool *pool, ks_error *err)
{
    for (size_t i = 0; i < pool->size && !STAILQ_EMPTY(&pool->waiting); i++) {
        seat *place = &pool->seats[i];
        if (place->order)
            continue;
        if (place->programs >= PROGRAMS_A_CHILD)
            vacate(place, 0, NULL);
        if (!place->child && !occupy(pool, place, err))
            return false;
        place->order = STAILQ_FIRST(&pool->waiting);
        STAILQ_REMOVE_HEAD(&pool->waiting, link);
        place->start_s = ks_awake_s();
        place->programs++;
        ks_child_send(place->child, KS_COMPILER_BUILD, ks_buf_bytes(&place->order->program));
    }
    return true;
}

void ks_pool_submit(ks_pool *pool, uint64_t ticket, ks_bytes program)
{
    order *item = ks_alloc(1, sizeof *item);
    item->ticket = ticket;
    ks_buf_add(&item->program, program.data, program.size);
    STAILQ_INSERT_TAIL(&pool->waiting, item, link);
    ks_error reported_by_next;
    hand_out(pool, &reported_by_next);
}

/* Ends a child that died or overran. False when its program gets another try. */
static bool explain_loss(ks_pool *pool, seat *place, bool overran)
{
    bool was_fresh = place->programs == 1;
    ks_child_end end;
    vacate(place, overran ? 0 : 0.1, &end);
    /* What earlier programs left behind, or a kill from outside, is not this program's fault. */
    if (!overran && !place->order->retried && (!was_fresh || end.signal == SIGKILL)) {
        place->order->retried = true;
        STAILQ_INSERT_HEAD(&pool->waiting, place->order, link);
        place->order = NULL;
        return false;
    }
    char *reason =
        overran ? ks_format("compiling took over %g s (timing.compile_timeout)", pool->timeout_s)
        : end.status == KS_COMPILER_OUT_OF_MEMORY
            ? ks_format("the compiler ran out of memory: over %g MiB (timing.compile_memory_mb)",
                        pool->memory_mb)
            : ks_format("the compiler crashed: it %s", end.text);
    ks_artifact artifact =
        ks_artifact_bare(overran ? KS_STATUS_COMPILE_TIMEOUT : KS_STATUS_COMPILE_ERROR, reason);
    artifact.transient = true;
    artifact.compile_ms = (ks_awake_s() - place->start_s) * 1e3;
    ks_artifact_encode(&pool->artifact, &artifact);
    free(reason);
    return true;
}

static bool collect(ks_pool *pool, seat *place)
{
    ks_frame frame;
    ks_child_news news = ks_child_receive(place->child, 0, &frame);
    ks_buf_truncate(&pool->artifact, 0);
    if (news == KS_CHILD_FRAME) {
        ks_buf_add(&pool->artifact, frame.body.data, frame.body.size);
        return true;
    }
    bool overran = news == KS_CHILD_QUIET && ks_awake_s() - place->start_s > pool->timeout_s;
    return (overran || news == KS_CHILD_GONE) && explain_loss(pool, place, overran);
}

ks_pool_news ks_pool_next(ks_pool *pool, ks_pool_result *result, ks_error *err)
{
    if (!ks_fork_server_runs(err))
        return KS_POOL_FAILED;
    for (size_t i = 0; i < pool->size; i++) {
        seat *place = &pool->seats[i];
        if (!place->order || !collect(pool, place))
            continue;
        *result = (ks_pool_result){place->order->ticket, ks_buf_bytes(&pool->artifact),
                                   ks_awake_s() - place->start_s};
        free_order(place->order);
        place->order = NULL;
        return KS_POOL_RESULT;
    }
    return hand_out(pool, err) ? KS_POOL_QUIET : KS_POOL_FAILED;
}

size_t ks_pool_pollfds(const ks_pool *pool, struct pollfd *fds)
{
    size_t count = 0;
    for (size_t i = 0; i < pool->size; i++)
        if (pool->seats[i].order)
            fds[count++] = ks_child_pollfd(pool->seats[i].child);
    return count;
}
