#include "sweep/dealer.h"

#include "base/memory.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <sys/queue.h>

enum {
    MOST_EXTRA = 16384, /* beyond what its hands need */
    LONGEST_RUN = 32,   /* neighbours often share a program, so they go to one team */
};
static const double AHEAD_S = 20; /* so that a lead sees long compiles coming */
static const uint32_t NONE = UINT32_MAX;

typedef struct {
    size_t lane;
    int64_t number;
    uint32_t team; /* or NONE */
    uint32_t next; /* in the one chain that it may be in */
} slot;

typedef struct {
    uint32_t first, last;
    size_t count;
} chain;

typedef struct team {
    TAILQ_ENTRY(team) link;
    bool is_there, in_line;
    size_t model, hands, held, run;
    double recent, recent_s; /* its answers, fading over AHEAD_S; as of that time */
    chain unsent;
} team;

typedef struct {
    TAILQ_HEAD(, team) line; /* those with room */
    size_t teams;
    chain returned;
} model;

struct ks_dealer {
    team *teams;
    model *models;
    slot *slots;
    uint32_t *points;
    size_t param_count, slot_count, slot_capacity, point_capacity;
    chain spare;
};

static void push(ks_dealer *self, chain *list, uint32_t ticket)
{
    *(list->count++ ? &self->slots[list->last].next : &list->first) = ticket;
    list->last = ticket;
}

static uint32_t pop(const ks_dealer *self, chain *list)
{
    uint32_t ticket = list->first;
    list->first = self->slots[ticket].next;
    list->count--;
    return ticket;
}

ks_dealer *ks_dealer_create(size_t team_count, size_t model_count, size_t param_count)
{
    ks_dealer *self = ks_alloc(1, sizeof *self);
    *self = (ks_dealer){.teams = ks_alloc(team_count, sizeof(team)),
                        .models = ks_alloc(model_count, sizeof(model)),
                        .param_count = param_count};
    for (size_t i = 0; i < model_count; i++)
        TAILQ_INIT(&self->models[i].line);
    return self;
}

void ks_dealer_destroy(ks_dealer *self)
{
    if (!self)
        return;
    free(self->teams);
    free(self->models);
    free(self->slots);
    free(self->points);
    free(self);
}

static size_t share_of(const team *t)
{
    return 2 * t->hands + (size_t)fmin(t->recent, MOST_EXTRA);
}

static void line_up(ks_dealer *self, team *t, bool has_room)
{
    if (has_room && !t->in_line)
        TAILQ_INSERT_TAIL(&self->models[t->model].line, t, link);
    else if (!has_room && t->in_line)
        TAILQ_REMOVE(&self->models[t->model].line, t, link);
    t->in_line = has_room;
}

void ks_dealer_add_team(ks_dealer *self, size_t index, size_t model_index, size_t compilers,
                        size_t devices)
{
    self->teams[index] =
        (team){.is_there = true, .model = model_index, .hands = compilers + 2 * devices};
    self->models[model_index].teams++;
    line_up(self, &self->teams[index], true);
}

void ks_dealer_remove_team(ks_dealer *self, size_t index)
{
    team *t = &self->teams[index];
    if (!t->is_there)
        return;
    line_up(self, t, false);
    self->models[t->model].teams--;
    for (uint32_t ticket = 0; t->held > 0; ticket++) {
        if (self->slots[ticket].team == index) {
            self->slots[ticket].team = NONE;
            push(self, &self->models[t->model].returned, ticket);
            t->held--;
        }
    }
    *t = (team){0};
}

static ks_dealt dealt_at(const ks_dealer *self, uint32_t ticket)
{
    const slot *s = &self->slots[ticket];
    return (ks_dealt){s->lane, s->number, self->points + ticket * self->param_count};
}

bool ks_dealer_take_back(ks_dealer *self, size_t model_index, ks_dealt *dealt)
{
    if (self->models[model_index].returned.count == 0)
        return false;
    uint32_t ticket = pop(self, &self->models[model_index].returned);
    push(self, &self->spare, ticket);
    *dealt = dealt_at(self, ticket);
    return true;
}

bool ks_dealer_has_team(const ks_dealer *self, size_t model_index)
{
    return self->models[model_index].teams > 0;
}

bool ks_dealer_has_room(const ks_dealer *self, size_t model_index)
{
    return !TAILQ_EMPTY(&self->models[model_index].line);
}

size_t ks_dealer_held(const ks_dealer *self)
{
    return self->slot_count - self->spare.count;
}

/* A point that was just taken back has left a spare slot, so it does not move. */
static uint32_t new_ticket(ks_dealer *self)
{
    if (self->spare.count > 0)
        return pop(self, &self->spare);
    size_t count = ++self->slot_count;
    self->slots = ks_grow(self->slots, &self->slot_capacity, count, sizeof *self->slots);
    self->points = ks_grow(self->points, &self->point_capacity, count * self->param_count,
                           sizeof *self->points);
    return (uint32_t)(count - 1);
}

void ks_dealer_deal(ks_dealer *self, size_t model_index, ks_dealt dealt)
{
    team *t = TAILQ_FIRST(&self->models[model_index].line);
    uint32_t ticket = new_ticket(self);
    self->slots[ticket] = (slot){dealt.lane, dealt.number, (uint32_t)(t - self->teams), NONE};
    memmove(self->points + ticket * self->param_count, dealt.point,
            self->param_count * sizeof *self->points);
    push(self, &t->unsent, ticket);
    size_t share = share_of(t);
    if (++t->held < share && ++t->run < KS_MIN(share / LONGEST_RUN, LONGEST_RUN))
        return;
    t->run = 0;
    line_up(self, t, false);
    line_up(self, t, t->held < share);
}

bool ks_dealer_next_unsent(ks_dealer *self, size_t index, uint32_t *ticket, ks_dealt *dealt)
{
    if (self->teams[index].unsent.count == 0)
        return false;
    *ticket = pop(self, &self->teams[index].unsent);
    *dealt = dealt_at(self, *ticket);
    return true;
}

bool ks_dealer_finish(ks_dealer *self, size_t index, uint32_t ticket, double now_s, ks_dealt *dealt)
{
    if (ticket >= self->slot_count || self->slots[ticket].team != index)
        return false;
    team *t = &self->teams[index];
    self->slots[ticket].team = NONE;
    push(self, &self->spare, ticket);
    if (now_s > t->recent_s)
        t->recent *= exp((t->recent_s - now_s) / AHEAD_S);
    t->recent_s = now_s;
    t->recent++;
    line_up(self, t, --t->held < share_of(t));
    *dealt = dealt_at(self, ticket);
    return true;
}
