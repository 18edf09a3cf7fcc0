#include "compiler/pool.h"

#include "base/clock.h"
#include "base/file.h"
#include "compiler/child.h"
#include "compiler/memory_watch.h"
#include "compiler/seat.h"
#include "language/languages.h"
#include "process/fork_server.h"
#include "process/room.h"
#include "process/scratch.h"
#include "variant/artifact.h"

#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/queue.h>

/* NVRTC leaks a little with each program, so a child retires after this many. */
enum { PROGRAMS_A_CHILD = 500 };
enum { POLL_MS = 50 };
static const double INTRODUCTION_TIMEOUT_S = 300;

/* After a shortage, one more compiler is let in so often. */
static const double MEMORY_CALM_S = 1;
static const double PROCESSES_CALM_S = 30;

/* A program that finds no room for its tools twice has the pool to itself. If it then fails thrice
 * though there is room, it is itself at fault. If there is none, other ranks may soon make some. */
enum { CROWDED_TRIES = 2, ROOMY_TRIES = 3 };
static const double CROWDED_PAUSE_S = 0.5, CROWDED_PATIENCE_S = 3;

typedef struct order {
    STAILQ_ENTRY(order) link;
    uint64_t ticket;
    ks_buf program;
    bool retried;
    int crowded_tries, roomy_tries;
    double give_up_s; /* 0 until it has found no room even alone */
} order;

typedef struct {
    ks_seat seat;
    order *order;
    double start_s;
} desk;

struct ks_pool {
    desk *desks;
    size_t size;
    STAILQ_HEAD(, order) waiting;
    double timeout_s, memory_mb;
    ks_buf artifact;
    bool introduced;
    ks_error failure;     /* its code is KS_OK until children cannot be started */
    char *server_scratch; /* NULL without a fork server */

    size_t allowed; /* so many children at most, for now */
    double calm_s, widen_s, resume_s;
    double limit_mb;
    ks_memory_watch *memory; /* NULL without a limit */
};

ks_pool *ks_pool_create(size_t size)
{
    ks_pool *pool = ks_alloc(1, sizeof *pool);
    pool->desks = ks_alloc(size, sizeof *pool->desks);
    pool->size = pool->allowed = size;
    STAILQ_INIT(&pool->waiting);
    return pool;
}

void ks_pool_limit_memory(ks_pool *pool, double limit_mb)
{
    pool->limit_mb = limit_mb;
    pool->memory = limit_mb > 0 ? ks_memory_watch_create(limit_mb, pool->size) : NULL;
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
        ks_child_kill(pool->desks[i].seat.child);
    for (size_t i = 0; i < pool->size; i++) {
        ks_seat_vacate(&pool->desks[i].seat, 0, NULL);
        free_order(pool->desks[i].order);
    }
    for (order *item; (item = STAILQ_FIRST(&pool->waiting)); free_order(item))
        STAILQ_REMOVE_HEAD(&pool->waiting, link);
    stop_server(pool);
    ks_memory_watch_destroy(pool->memory);
    ks_buf_free(&pool->artifact);
    free(pool->desks);
    free(pool);
}

void ks_pool_introduce(ks_pool *pool, const char *toolchain, const char *backend,
                       const ks_timing *limits)
{
    ks_seat *first = &pool->desks[0].seat;
    pool->timeout_s = limits->compile_timeout_s;
    pool->memory_mb = limits->compile_memory_mb;
    ks_seat_vacate(first, 0, NULL);
    pool->introduced = start_server(pool, toolchain, backend, &pool->failure) &&
                       ks_seat_occupy(first, pool->memory_mb, &pool->failure);
    if (!pool->introduced)
        return;
    pool->failure.code = KS_OK;
    ks_buf question = {0};
    ks_put_text(&question, toolchain);
    ks_put_text(&question, backend);
    ks_child_send(first->child, KS_COMPILER_INTRODUCE, ks_buf_bytes(&question));
    ks_buf_free(&question);
}

static bool await_identity(ks_pool *pool, ks_buf *identity, ks_error *err)
{
    ks_seat *first = &pool->desks[0].seat;
    if (!pool->introduced) {
        *err = pool->failure;
        return false;
    }
    ks_frame frame;
    if (ks_child_receive(first->child, INTRODUCTION_TIMEOUT_S, &frame) != KS_CHILD_FRAME) {
        ks_child_end end;
        ks_seat_vacate(first, 0.1, &end);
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

bool ks_pool_identity(ks_pool *pool, ks_buf *identity, ks_error *err)
{
    if (await_identity(pool, identity, err))
        return true;
    /* Its own message would advise installing the tool that could not be started. */
    if (!ks_has_room(err))
        ks_error_prefix(err, "cannot start a compiler");
    return false;
}

static size_t count_busy(const ks_pool *pool)
{
    size_t count = 0;
    for (size_t i = 0; i < pool->size; i++)
        count += pool->desks[i].order != NULL;
    return count;
}

static void put_back(ks_pool *pool, desk *place)
{
    STAILQ_INSERT_HEAD(&pool->waiting, place->order, link);
    place->order = NULL;
}

/* Returns the memory that they held. */
static double dismiss_idle(ks_pool *pool)
{
    double mb = 0;
    for (desk *place = pool->desks; place < pool->desks + pool->size; place++) {
        if (place->order)
            continue;
        mb += ks_seat_memory_mb(&place->seat);
        ks_seat_vacate(&place->seat, 0, NULL);
    }
    return mb;
}

/* No more work at once than is going on now, until things have been calm. */
static void narrow(ks_pool *pool, double calm_s)
{
    pool->allowed = KS_MAX(count_busy(pool), 1);
    pool->calm_s = calm_s;
    pool->widen_s = ks_awake_s() + calm_s;
}

static void widen(ks_pool *pool)
{
    if (pool->allowed == pool->size || ks_awake_s() < pool->widen_s ||
        !ks_memory_watch_has_room(pool->memory))
        return;
    pool->allowed++;
    pool->widen_s = ks_awake_s() + pool->calm_s;
}

/* The desk's child, which is gone, may have lacked room for a process or a thread. Returns false if
 * there is room and it keeps failing all the same: the failure is then the program's own. */
static bool retry_crowded(ks_pool *pool, desk *place)
{
    order *item = place->order;
    bool was_alone = item->crowded_tries++ >= CROWDED_TRIES;
    dismiss_idle(pool);
    ks_error no_room;
    bool has_room = !was_alone || ks_has_room(&no_room);
    if (was_alone && has_room && ++item->roomy_tries >= ROOMY_TRIES)
        return false;
    if (!has_room && item->give_up_s == 0) {
        item->give_up_s = ks_awake_s() + CROWDED_PATIENCE_S;
    } else if (!has_room && ks_awake_s() > item->give_up_s) {
        pool->failure = no_room;
        ks_error_prefix(&pool->failure, "not even one compiler can work");
    }
    put_back(pool, place);
    if (!was_alone || !has_room)
        narrow(pool, PROCESSES_CALM_S);
    pool->resume_s = has_room ? 0 : ks_awake_s() + CROWDED_PAUSE_S;
    return true;
}

static void write_failure(ks_pool *pool, const desk *place, ks_status status, char *reason)
{
    ks_artifact artifact = ks_artifact_bare(status, reason);
    artifact.transient = true;
    artifact.compile_ms = (ks_awake_s() - place->start_s) * 1e3;
    ks_buf_truncate(&pool->artifact, 0);
    ks_artifact_encode(&pool->artifact, &artifact);
    free(reason);
}

/* One that has a child already, if there is any. */
static desk *free_desk(const ks_pool *pool)
{
    desk *found = NULL;
    size_t busy = 0;
    for (desk *place = pool->desks; place < pool->desks + pool->size; place++) {
        if (place->order && place->order->crowded_tries >= CROWDED_TRIES)
            return NULL;
        busy += place->order != NULL;
        if (!place->order && (!found || (place->seat.child && !found->seat.child)))
            found = place;
    }
    bool goes_alone = STAILQ_FIRST(&pool->waiting)->crowded_tries >= CROWDED_TRIES;
    return busy < (goes_alone ? 1 : pool->allowed) ? found : NULL;
}

static void hand_out(ks_pool *pool)
{
    for (desk *place; pool->failure.code == KS_OK && !STAILQ_EMPTY(&pool->waiting) &&
                      ks_awake_s() >= pool->resume_s && (place = free_desk(pool));) {
        place->order = STAILQ_FIRST(&pool->waiting);
        STAILQ_REMOVE_HEAD(&pool->waiting, link);
        if (place->order->crowded_tries >= CROWDED_TRIES)
            dismiss_idle(pool);
        if (place->seat.programs >= PROGRAMS_A_CHILD)
            ks_seat_vacate(&place->seat, 0, NULL);
        ks_error err;
        if (place->seat.child || ks_seat_occupy(&place->seat, pool->memory_mb, &err)) {
            place->start_s = ks_awake_s();
            place->seat.programs++;
            ks_child_send(place->seat.child, KS_COMPILER_BUILD,
                          ks_buf_bytes(&place->order->program));
        } else if (!ks_may_lack_room(err.message) || !retry_crowded(pool, place)) {
            put_back(pool, place);
            pool->failure = err;
        }
    }
}

void ks_pool_submit(ks_pool *pool, uint64_t ticket, ks_bytes program)
{
    order *item = ks_alloc(1, sizeof *item);
    item->ticket = ticket;
    ks_buf_add(&item->program, program.data, program.size);
    STAILQ_INSERT_TAIL(&pool->waiting, item, link);
    hand_out(pool);
}

/* Ends a child that died or overran. False when its program gets another try. */
static bool explain_loss(ks_pool *pool, desk *place, bool overran)
{
    bool was_fresh = place->seat.programs == 1;
    ks_child_end end;
    ks_seat_vacate(&place->seat, overran ? 0 : 0.1, &end);
    if (!overran && ks_may_lack_room(end.text) && retry_crowded(pool, place))
        return false;
    /* What earlier programs left behind, or a kill from outside, is not this program's fault. */
    if (!overran && !place->order->retried && (!was_fresh || end.signal == SIGKILL)) {
        place->order->retried = true;
        put_back(pool, place);
        return false;
    }
    char *reason =
        overran ? ks_format("compiling took over %g s (timing.compile_timeout)", pool->timeout_s)
        : end.status == KS_COMPILER_OUT_OF_MEMORY
            ? ks_format("the compiler ran out of memory: over %g MiB (timing.compile_memory_mb)",
                        pool->memory_mb)
            : ks_format("the compiler crashed: it %s", end.text);
    write_failure(pool, place, overran ? KS_STATUS_COMPILE_TIMEOUT : KS_STATUS_COMPILE_ERROR,
                  reason);
    return true;
}

/* Returns whether the desk's order has its artifact. */
static bool collect(ks_pool *pool, desk *place)
{
    ks_frame frame;
    ks_child_news news = ks_child_receive(place->seat.child, 0, &frame);
    if (news == KS_CHILD_FRAME) {
        ks_buf_truncate(&pool->artifact, 0);
        ks_buf_add(&pool->artifact, frame.body.data, frame.body.size);
        if (frame.tag != KS_COMPILER_CROWDED)
            return true;
        ks_seat_vacate(&place->seat, 0, NULL); /* it would remember a tool as missing */
        return !retry_crowded(pool, place);
    }
    bool overran = news == KS_CHILD_QUIET && ks_awake_s() - place->start_s > pool->timeout_s;
    return (overran || news == KS_CHILD_GONE) && explain_loss(pool, place, overran);
}

static desk *youngest(const ks_pool *pool)
{
    desk *found = NULL;
    for (desk *place = pool->desks; place < pool->desks + pool->size; place++)
        found = place->order && (!found || place->start_s >= found->start_s) ? place : found;
    return found;
}

/* The youngest compiles yield, since they lose least, and so the oldest always gets on. Returns the
 * desk of one that does not fit even alone, with its artifact written; else NULL. */
static desk *keep_within_memory(ks_pool *pool)
{
    double excess_mb = pool->memory && count_busy(pool)
                           ? ks_memory_watch_excess_mb(pool->memory, count_busy(pool))
                           : 0;
    if (excess_mb <= 0)
        return NULL;
    bool was_alone = count_busy(pool) == 1;
    double idle_mb = dismiss_idle(pool);
    for (excess_mb -= idle_mb; excess_mb > 0 && count_busy(pool) > 1;) {
        desk *place = youngest(pool);
        excess_mb -= ks_seat_memory_mb(&place->seat);
        ks_seat_vacate(&place->seat, 0, NULL);
        put_back(pool, place);
    }
    narrow(pool, MEMORY_CALM_S);
    desk *last = youngest(pool);
    /* Where the rank and its runner hold most of it, ending compiles would not help. */
    if (!was_alone || idle_mb > 0 || ks_seat_memory_mb(&last->seat) < pool->limit_mb / 2)
        return NULL;
    bool was_fresh = last->seat.programs == 1;
    ks_seat_vacate(&last->seat, 0, NULL);
    if (!was_fresh) {
        put_back(pool, last);
        return NULL;
    }
    write_failure(pool, last, KS_STATUS_COMPILE_ERROR,
                  ks_format("the compiler ran out of memory: even alone it does not fit in this "
                            "rank's %.0f MiB; ask for more, and pass --retry compile_error",
                            pool->limit_mb));
    return last;
}

ks_pool_news ks_pool_next(ks_pool *pool, ks_pool_result *result, ks_error *err)
{
    if (!ks_fork_server_runs(err))
        return KS_POOL_FAILED;
    desk *done = keep_within_memory(pool);
    for (desk *place = pool->desks; !done && place < pool->desks + pool->size; place++)
        done = place->order && collect(pool, place) ? place : NULL;
    if (done) {
        *result = (ks_pool_result){done->order->ticket, ks_buf_bytes(&pool->artifact),
                                   ks_awake_s() - done->start_s};
        free_order(done->order);
        done->order = NULL;
        return KS_POOL_RESULT;
    }
    widen(pool);
    hand_out(pool);
    if (pool->failure.code == KS_OK)
        return KS_POOL_QUIET;
    *err = pool->failure;
    return KS_POOL_FAILED;
}

size_t ks_pool_pollfds(const ks_pool *pool, struct pollfd *fds)
{
    size_t count = 0;
    for (size_t i = 0; i < pool->size; i++)
        if (pool->desks[i].order)
            fds[count++] = ks_child_pollfd(pool->desks[i].seat.child);
    if (count && pool->memory)
        fds[count++] = ks_memory_watch_pollfd(pool->memory);
    return count;
}

bool ks_pool_await(ks_pool *pool, ks_pool_result *result, ks_error *err)
{
    struct pollfd *wanted = ks_alloc(pool->size + 1, sizeof *wanted);
    ks_pool_news news = KS_POOL_QUIET;
    while ((news = ks_pool_next(pool, result, err)) == KS_POOL_QUIET)
        poll(wanted, ks_pool_pollfds(pool, wanted), POLL_MS);
    free(wanted);
    return news == KS_POOL_RESULT;
}
