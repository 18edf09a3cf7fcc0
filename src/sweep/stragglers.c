#include "sweep/stragglers.h"

#include <stdlib.h>
#include <string.h>
#include <sys/queue.h>

typedef struct waiter {
    TAILQ_ENTRY(waiter) link;
    size_t lane;
    int64_t number;
    ks_search *search;
    double start_s;
    bool is_withdrawn;
    uint32_t point[];
} waiter;

struct ks_stragglers {
    size_t point_bytes;
    TAILQ_HEAD(, waiter) waiters; /* the oldest first; about one for each compiler */
};

ks_stragglers *ks_stragglers_create(size_t param_count)
{
    ks_stragglers *self = ks_alloc(1, sizeof *self);
    self->point_bytes = param_count * sizeof(uint32_t);
    TAILQ_INIT(&self->waiters);
    return self;
}

void ks_stragglers_destroy(ks_stragglers *self)
{
    for (waiter *w = TAILQ_FIRST(&self->waiters), *next; w; w = next) {
        next = TAILQ_NEXT(w, link);
        free(w);
    }
    free(self);
}

void ks_stragglers_add(ks_stragglers *self, size_t lane, int64_t number, ks_search *search,
                       const uint32_t *point, double now_s)
{
    waiter *fresh = ks_alloc(1, sizeof *fresh + self->point_bytes);
    *fresh = (waiter){.lane = lane, .number = number, .search = search, .start_s = now_s};
    memcpy(fresh->point, point, self->point_bytes);
    TAILQ_INSERT_TAIL(&self->waiters, fresh, link);
}

bool ks_stragglers_remove(ks_stragglers *self, size_t lane, int64_t number)
{
    waiter *w = TAILQ_FIRST(&self->waiters);
    while (w && (w->lane != lane || w->number != number))
        w = TAILQ_NEXT(w, link);
    if (!w)
        return false;
    bool was_withdrawn = w->is_withdrawn;
    TAILQ_REMOVE(&self->waiters, w, link);
    free(w);
    return was_withdrawn;
}

bool ks_stragglers_withdraw(ks_stragglers *self, double now_s, size_t *lane, double *waited_s)
{
    waiter *w = TAILQ_FIRST(&self->waiters);
    while (w && (w->is_withdrawn || now_s - w->start_s <= ks_search_patience_s(w->search)))
        w = TAILQ_NEXT(w, link);
    if (!w)
        return false;
    w->is_withdrawn = true;
    *lane = w->lane;
    *waited_s = now_s - w->start_s;
    ks_search_withdraw(w->search, w->point, *waited_s);
    return true;
}
