#include "sweep/scheduler.h"

#include "base/map.h"
#include "base/memory.h"

#include <math.h>
#include <stdlib.h>
#include <sys/queue.h>

enum {
    LEAST_LEASE = 2, /* one to run, and one to hide the round trip */
    MOST_LEASE = 64,
    LEAST_QUEUE = 1024,
    QUEUE_PER_COMPILER = 24, /* how far ahead long compiles can be seen */
};
static const double LEASE_S = 0.1;
static const double RERANK_GROWTH = 1.25;

typedef struct order {
    TAILQ_ENTRY(order) link;
    void *owner, *item; /* item is NULL once it is forgotten */
    uint64_t ticket;    /* also its age */
    double priority;
    int rank, model; /* KS_NO_MODEL for a compile */
} order;

typedef TAILQ_HEAD(order_list, order) order_list;

typedef struct worker {
    TAILQ_ENTRY(worker) compile_link, measure_link;
    struct worker_list *measure_line; /* the line that it stands in, or NULL */
    bool in_compile_line, silent;
    ks_rank_powers powers;
    size_t compiling, measuring;
    double pace_s, heard_s;
    order_list leased, pinned;
} worker;

typedef TAILQ_HEAD(worker_list, worker) worker_list;

typedef struct {
    order_list queue;
    size_t queued, devices;
    worker_list idle, hungry; /* those with nothing to do, and those with room for more */
} model;

struct ks_scheduler {
    ks_scheduler_options options;
    worker *workers;
    model *models;
    size_t model_count, compilers, pinned;
    worker_list compile_line;
    order **heap; /* compiles that wait, the highest priority first */
    size_t heap_count, heap_capacity;
    ks_map leases;
    uint64_t tickets, compiled, next_rerank;
    double next_expiry_s;
};

static bool goes_before(const order *a, const order *b)
{
    return a->priority != b->priority ? a->priority > b->priority : a->ticket < b->ticket;
}

static void sink(ks_scheduler *s, size_t at)
{
    order *item = s->heap[at];
    for (size_t child; (child = 2 * at + 1) < s->heap_count; at = child) {
        child += child + 1 < s->heap_count && goes_before(s->heap[child + 1], s->heap[child]);
        if (!goes_before(s->heap[child], item))
            break;
        s->heap[at] = s->heap[child];
    }
    s->heap[at] = item;
}

static void push_compile(ks_scheduler *s, order *item)
{
    s->heap = ks_grow(s->heap, &s->heap_capacity, s->heap_count + 1, sizeof item);
    size_t at = s->heap_count++;
    for (; at > 0 && goes_before(item, s->heap[(at - 1) / 2]); at = (at - 1) / 2)
        s->heap[at] = s->heap[(at - 1) / 2];
    s->heap[at] = item;
}

static void make_heap(ks_scheduler *s)
{
    for (size_t i = s->heap_count / 2; i-- > 0;)
        sink(s, i);
}

/* Expectations improve quickly at first, then hardly at all. */
static void rerank(ks_scheduler *s)
{
    if (!s->options.expected || s->compiled < s->next_rerank)
        return;
    s->next_rerank = (uint64_t)((double)s->compiled * RERANK_GROWTH) + 1;
    for (size_t i = 0; i < s->heap_count; i++)
        if (s->heap[i]->priority < INFINITY)
            s->heap[i]->priority = s->options.expected(s->options.context, s->heap[i]->item);
    make_heap(s);
}

/* Puts a worker in the lines that it now belongs in, and takes it out of the others. */
static void line_up(ks_scheduler *s, worker *w)
{
    bool can_compile = !w->silent && w->compiling < w->powers.compilers;
    if (can_compile && !w->in_compile_line)
        TAILQ_INSERT_TAIL(&s->compile_line, w, compile_link);
    else if (!can_compile && w->in_compile_line)
        TAILQ_REMOVE(&s->compile_line, w, compile_link);
    w->in_compile_line = can_compile;

    worker_list *line = NULL;
    if (!w->silent && w->powers.model != KS_NO_MODEL) {
        model *m = &s->models[w->powers.model];
        double by_pace = LEASE_S / w->pace_s;
        double by_queue = (double)m->queued / (double)(2 * m->devices);
        double lease = fmax(fmin(fmin(by_pace, by_queue), MOST_LEASE), LEAST_LEASE);
        line = w->measuring == 0 ? &m->idle : (double)w->measuring < lease ? &m->hungry : NULL;
    }
    if (line == w->measure_line)
        return;
    if (w->measure_line)
        TAILQ_REMOVE(w->measure_line, w, measure_link);
    if (line)
        TAILQ_INSERT_TAIL(line, w, measure_link);
    w->measure_line = line;
}

static void enlist(ks_scheduler *s, worker *w)
{
    w->silent = false;
    s->compilers += w->powers.compilers;
    if (w->powers.model != KS_NO_MODEL)
        s->models[w->powers.model].devices++;
    line_up(s, w);
}

ks_scheduler *ks_scheduler_create(const ks_scheduler_options *options, double now_s)
{
    ks_scheduler *s = ks_alloc(1, sizeof *s);
    s->options = *options;
    s->tickets = options->first_ticket;
    TAILQ_INIT(&s->compile_line);
    for (size_t i = 0; i < options->rank_count; i++)
        s->model_count = KS_MAX(s->model_count, (size_t)(options->ranks[i].model + 1));
    s->models = ks_alloc(s->model_count, sizeof *s->models);
    for (size_t i = 0; i < s->model_count; i++) {
        TAILQ_INIT(&s->models[i].queue);
        TAILQ_INIT(&s->models[i].idle);
        TAILQ_INIT(&s->models[i].hungry);
    }
    s->workers = ks_alloc(options->rank_count, sizeof *s->workers);
    for (size_t i = 0; i < options->rank_count; i++) {
        worker *w = &s->workers[i];
        *w = (worker){.powers = options->ranks[i], .pace_s = LEASE_S, .heard_s = now_s};
        TAILQ_INIT(&w->leased);
        TAILQ_INIT(&w->pinned);
        enlist(s, w);
    }
    return s;
}

static void free_orders(order_list *list)
{
    for (order *item = TAILQ_FIRST(list), *next; item; item = next) {
        next = TAILQ_NEXT(item, link);
        free(item);
    }
}

void ks_scheduler_destroy(ks_scheduler *s)
{
    if (!s)
        return;
    for (size_t i = 0; i < s->options.rank_count; i++) {
        free_orders(&s->workers[i].leased);
        free_orders(&s->workers[i].pinned);
    }
    for (size_t i = 0; i < s->model_count; i++)
        free_orders(&s->models[i].queue);
    for (size_t i = 0; i < s->heap_count; i++)
        free(s->heap[i]);
    ks_map_free(&s->leases);
    free(s->heap);
    free(s->models);
    free(s->workers);
    free(s);
}

static order *new_order(ks_scheduler *s, void *owner, void *item, int model_index)
{
    order fresh = {.owner = owner, .item = item, .ticket = s->tickets++, .model = model_index};
    return ks_copy(&fresh, sizeof fresh);
}

void ks_scheduler_add_compile(ks_scheduler *s, void *owner, void *item, bool urgent)
{
    order *fresh = new_order(s, owner, item, KS_NO_MODEL);
    fresh->priority = urgent                ? INFINITY
                      : s->options.expected ? s->options.expected(s->options.context, item)
                                            : 0;
    push_compile(s, fresh);
}

void ks_scheduler_add_measure(ks_scheduler *s, void *owner, void *item, int model_index, int rank)
{
    order *fresh = new_order(s, owner, item, model_index);
    worker *w = rank == KS_ANY_RANK ? NULL : &s->workers[rank];
    if (w && !w->silent && w->powers.model == model_index) {
        TAILQ_INSERT_TAIL(&w->pinned, fresh, link);
        s->pinned++;
    } else {
        TAILQ_INSERT_TAIL(&s->models[model_index].queue, fresh, link);
        s->models[model_index].queued++;
    }
}

/* Returns how many. */
static size_t drop_orders(order_list *list, const void *owner)
{
    size_t count = 0;
    for (order *item = TAILQ_FIRST(list), *next; item; item = next) {
        next = TAILQ_NEXT(item, link);
        if (item->owner == owner) {
            TAILQ_REMOVE(list, item, link);
            free(item);
            count++;
        }
    }
    return count;
}

void ks_scheduler_forget(ks_scheduler *s, const void *owner)
{
    for (worker *w = s->workers; w < s->workers + s->options.rank_count; w++) {
        s->pinned -= drop_orders(&w->pinned, owner);
        for (order *item = TAILQ_FIRST(&w->leased); item; item = TAILQ_NEXT(item, link))
            item->item = item->owner == owner ? NULL : item->item;
    }
    for (model *m = s->models; m < s->models + s->model_count; m++)
        m->queued -= drop_orders(&m->queue, owner);
    size_t kept = 0;
    for (size_t i = 0; i < s->heap_count; i++) {
        if (s->heap[i]->owner == owner)
            free(s->heap[i]);
        else
            s->heap[kept++] = s->heap[i];
    }
    s->heap_count = kept;
    make_heap(s);
}

bool ks_scheduler_wants_work(const ks_scheduler *s)
{
    for (const model *m = s->models; m < s->models + s->model_count; m++)
        if (m->queued > m->devices * MOST_LEASE)
            return false;
    return s->heap_count < s->compilers;
}

bool ks_scheduler_has_room(const ks_scheduler *s, int model_index, size_t pending)
{
    size_t compiles = KS_MAX(s->compilers * QUEUE_PER_COMPILER, LEAST_QUEUE);
    size_t measures = 0;
    if (model_index != KS_NO_MODEL) {
        const model *m = &s->models[model_index];
        measures = m->devices * 2 * MOST_LEASE;
        if (m->queued >= measures)
            return false;
    }
    return s->heap_count < compiles &&
           pending < 2 * (compiles + measures) * KS_MAX(s->model_count, 1);
}

static ks_lease lease_of(const order *item)
{
    return (ks_lease){item->model == KS_NO_MODEL ? KS_LEASE_COMPILE : KS_LEASE_MEASURE, item->rank,
                      item->ticket, item->owner, item->item};
}

static bool grant(ks_scheduler *s, worker *w, order *item, ks_lease *lease)
{
    bool is_compile = item->model == KS_NO_MODEL;
    item->rank = (int)(w - s->workers);
    item->ticket = s->tickets++; /* a new one, so that an answer to an expired lease is known */
    TAILQ_INSERT_TAIL(&w->leased, item, link);
    ks_map_put_pointer(&s->leases, (ks_key){.low = item->ticket}, item);
    /* It goes to the back of its line, so that the ranks take turns. */
    if (is_compile) {
        w->compiling++;
        TAILQ_REMOVE(&s->compile_line, w, compile_link);
        w->in_compile_line = false;
    } else {
        w->measuring++;
        if (w->measure_line)
            TAILQ_REMOVE(w->measure_line, w, measure_link);
        w->measure_line = NULL;
    }
    line_up(s, w);
    *lease = lease_of(item);
    return true;
}

bool ks_scheduler_next(ks_scheduler *s, bool hold_compiles, ks_lease *lease)
{
    for (size_t i = 0; s->pinned > 0; i++) {
        order *item = TAILQ_FIRST(&s->workers[i].pinned);
        if (item) {
            TAILQ_REMOVE(&s->workers[i].pinned, item, link);
            s->pinned--;
            return grant(s, &s->workers[i], item, lease);
        }
    }
    for (model *m = s->models; m < s->models + s->model_count; m++) {
        order *item = TAILQ_FIRST(&m->queue);
        worker *w = TAILQ_EMPTY(&m->idle) ? TAILQ_FIRST(&m->hungry) : TAILQ_FIRST(&m->idle);
        if (item && w) {
            TAILQ_REMOVE(&m->queue, item, link);
            m->queued--;
            return grant(s, w, item, lease);
        }
    }
    if (TAILQ_EMPTY(&s->compile_line) || s->heap_count == 0)
        return false;
    rerank(s);
    order *item = s->heap[0];
    if (hold_compiles && item->priority < INFINITY)
        return false;
    s->heap[0] = s->heap[--s->heap_count];
    sink(s, 0);
    return grant(s, TAILQ_FIRST(&s->compile_line), item, lease);
}

static void end_lease(ks_scheduler *s, order *item)
{
    worker *w = &s->workers[item->rank];
    ks_map_remove(&s->leases, (ks_key){.low = item->ticket});
    TAILQ_REMOVE(&w->leased, item, link);
    w->compiling -= item->model == KS_NO_MODEL;
    w->measuring -= item->model != KS_NO_MODEL;
}

ks_lease ks_scheduler_finish(ks_scheduler *s, uint64_t ticket, double busy_s)
{
    order *item = ks_map_get_pointer(&s->leases, (ks_key){.low = ticket});
    if (!item)
        return (ks_lease){0};
    worker *w = &s->workers[item->rank];
    end_lease(s, item);
    if (item->model == KS_NO_MODEL)
        s->compiled++;
    else if (busy_s >= 0)
        w->pace_s = fmax(0.75 * w->pace_s + 0.25 * busy_s, 1e-6);
    line_up(s, w);
    ks_lease lease = lease_of(item);
    free(item);
    return lease;
}

static void take_back(ks_scheduler *s, worker *w, bool compiles_too)
{
    for (order *item = TAILQ_LAST(&w->leased, order_list), *before; item; item = before) {
        before = TAILQ_PREV(item, order_list, link);
        if (item->model == KS_NO_MODEL && !compiles_too)
            continue;
        end_lease(s, item);
        if (!item->item) {
            free(item);
        } else if (item->model == KS_NO_MODEL) {
            push_compile(s, item);
        } else {
            TAILQ_INSERT_HEAD(&s->models[item->model].queue, item, link);
            s->models[item->model].queued++;
        }
    }
    for (order *item; (item = TAILQ_FIRST(&w->pinned)); s->pinned--) {
        TAILQ_REMOVE(&w->pinned, item, link);
        TAILQ_INSERT_TAIL(&s->models[item->model].queue, item, link);
        s->models[item->model].queued++;
    }
}

bool ks_scheduler_heard(ks_scheduler *s, int rank, double now_s)
{
    worker *w = &s->workers[rank];
    bool was_silent = w->silent;
    w->heard_s = now_s;
    if (was_silent)
        enlist(s, w);
    return was_silent;
}

int ks_scheduler_expire(ks_scheduler *s, double now_s)
{
    if (now_s < s->next_expiry_s)
        return KS_ANY_RANK;
    for (worker *w = s->workers; w < s->workers + s->options.rank_count; w++) {
        if (w->silent || w - s->workers == s->options.own_rank || w->powers.compilers == 0 ||
            now_s - w->heard_s < s->options.silence_s)
            continue;
        w->silent = true;
        s->compilers -= w->powers.compilers;
        if (w->powers.model != KS_NO_MODEL)
            s->models[w->powers.model].devices--;
        take_back(s, w, true);
        line_up(s, w);
        return (int)(w - s->workers);
    }
    s->next_expiry_s = now_s + s->options.silence_s / 8;
    return KS_ANY_RANK;
}

bool ks_scheduler_is_silent(const ks_scheduler *s, int rank)
{
    return s->workers[rank].silent;
}

void ks_scheduler_retire(ks_scheduler *s, int rank)
{
    worker *w = &s->workers[rank];
    if (w->powers.model != KS_NO_MODEL && !w->silent)
        s->models[w->powers.model].devices--;
    w->powers.model = KS_NO_MODEL;
    take_back(s, w, false);
    line_up(s, w);
}

int ks_scheduler_model_of(const ks_scheduler *s, int rank)
{
    return s->workers[rank].powers.model;
}

uint64_t ks_scheduler_next_ticket(const ks_scheduler *s)
{
    return s->tickets;
}

size_t ks_scheduler_compilers(const ks_scheduler *s)
{
    return s->compilers;
}

size_t ks_scheduler_devices(const ks_scheduler *s, int model_index)
{
    return model_index == KS_NO_MODEL ? 0 : s->models[model_index].devices;
}

int ks_scheduler_device_rank(const ks_scheduler *s, int model_index, size_t which)
{
    which %= KS_MAX(s->models[model_index].devices, 1);
    for (size_t i = 0; i < s->options.rank_count; i++)
        if (!s->workers[i].silent && s->workers[i].powers.model == model_index && which-- == 0)
            return (int)i;
    return KS_ANY_RANK;
}
