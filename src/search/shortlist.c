#include "search/shortlist.h"

#include "search/moves.h"

#include <math.h>
#include <string.h>

enum {
    KEPT = 24,
    /* The first round. */
    LEADERS = 4,
    NEAR_THE_BEST = 48,
    NEAR_A_LEADER = 12,
    RANDOM_SPOTS = 48,
    BLIND_SPOTS = 32,
    HINTS = 32,
    /* The second, around the winners of the first. */
    WINNERS = 4,
    NEAR_A_WINNER = 12,

    SEEN_SLOTS = 1024,
};

struct ks_shortlist {
    ks_trials *trials;
    uint32_t *kept; /* spots, the most promising first */
    size_t kept_count;
    uint32_t *queue; /* spots that wait to be rated together */
    uint32_t *old;   /* what was kept when a round began */
    size_t first_untried_hint;
};

typedef struct {
    ks_shortlist *list;
    ks_trials *trials;
    const ks_appraiser *appraiser;
    size_t queued;
    double promises[KEPT];     /* of those kept */
    uint64_t seen[SEEN_SLOTS]; /* forgetful, which costs only a repeated prediction */
} contest;

ks_shortlist *ks_shortlist_create(ks_trials *trials)
{
    size_t bytes = trials->axis_count * sizeof(uint32_t);
    ks_shortlist start = {.trials = trials,
                          .kept = ks_arena_alloc(&trials->arena, KEPT, bytes),
                          .queue = ks_arena_alloc(&trials->arena, KS_PREDICTED_TOGETHER, bytes),
                          .old = ks_arena_alloc(&trials->arena, KEPT, bytes)};
    return ks_arena_copy(&trials->arena, &start, sizeof start);
}

static uint32_t *spot_at(const contest *c, uint32_t *spots, size_t index)
{
    return spots + index * c->trials->axis_count;
}

static void keep_if_good(contest *c, const uint32_t *spot, double promise)
{
    ks_shortlist *list = c->list;
    size_t at = list->kept_count;
    list->kept_count += at < KEPT;
    for (; at > 0 && promise > c->promises[at - 1]; at--) {
        if (at == KEPT)
            continue;
        c->promises[at] = c->promises[at - 1];
        ks_trials_copy_spot(c->trials, spot_at(c, list->kept, at), spot_at(c, list->kept, at - 1));
    }
    if (at == KEPT)
        return;
    c->promises[at] = promise;
    ks_trials_copy_spot(c->trials, spot_at(c, list->kept, at), spot);
}

static void rate_queue(contest *c)
{
    double promises[KS_PREDICTED_TOGETHER];
    if (c->queued > 0)
        ks_promise_of(c->appraiser, c->list->queue, c->queued, promises);
    for (size_t i = 0; i < c->queued; i++)
        keep_if_good(c, spot_at(c, c->list->queue, i), promises[i]);
    c->queued = 0;
}

static uint32_t *next_spot(const contest *c)
{
    return spot_at(c, c->list->queue, c->queued);
}

/* Enters a spot, after `mutations` mutations, if it is new. */
static void offer(contest *c, const uint32_t *from, int mutations)
{
    uint32_t *spot = next_spot(c);
    ks_trials_copy_spot(c->trials, spot, from);
    for (int i = 0; i < mutations; i++)
        ks_mutate(c->trials, spot);
    uint64_t key = ks_index_key(spot, c->trials->axis_count).low;
    bool seen = c->seen[key % SEEN_SLOTS] == key;
    c->seen[key % SEEN_SLOTS] = key;
    if (!seen && ks_trials_is_new(c->trials, spot) && ++c->queued == KS_PREDICTED_TOGETHER)
        rate_queue(c);
}

static void offer_random(contest *c, int count)
{
    for (int n = 0; n < count; n++) {
        ks_draw(c->trials, next_spot(c));
        offer(c, next_spot(c), 0);
    }
}

static void offer_hints(contest *c)
{
    const ks_trials *trials = c->trials;
    size_t *first = &c->list->first_untried_hint;
    while (*first < trials->hint_count && !ks_trials_is_new(trials, trials->hints[*first].spot))
        ++*first;
    size_t left = trials->hint_count - *first;
    for (int i = 0; left > 0 && i < HINTS; i++) {
        /* Evenly in the logarithm of the rank. */
        size_t rank = (size_t)pow((double)left, ks_rng_unit(&c->trials->rng)) - 1;
        offer(c, trials->hints[*first + rank].spot, 0);
    }
}

static void offer_leaders(contest *c)
{
    const ks_trials *trials = c->trials;
    for (size_t i = 0; i < LEADERS && i < trials->leader_count; i++)
        for (int n = 0; n < (i == 0 ? NEAR_THE_BEST : NEAR_A_LEADER); n++)
            offer(c, trials->all[trials->leaders[i]].spot, n % 3 == 2 ? 2 : 1);
    for (size_t p = 0; p < trials->peer_count; p++) {
        const ks_trials *peer = trials->peers[p];
        for (size_t i = 0; i < LEADERS && i < peer->leader_count; i++)
            if (ks_trials_translate(trials, peer, peer->all[peer->leaders[i]].spot, next_spot(c)))
                offer(c, next_spot(c), 0);
    }
}

/* Returns how many there are. */
static size_t set_kept_aside(const contest *c)
{
    ks_shortlist *list = c->list;
    memcpy(list->old, list->kept, list->kept_count * c->trials->axis_count * sizeof *list->old);
    return list->kept_count;
}

bool ks_shortlist_pick(ks_shortlist *list, const ks_appraiser *appraiser, uint32_t *spot)
{
    contest c = {.list = list, .trials = list->trials, .appraiser = appraiser};
    size_t runners_up = set_kept_aside(&c);
    list->kept_count = 0;
    offer_hints(&c);
    offer_random(&c, appraiser->is_blind ? BLIND_SPOTS : RANDOM_SPOTS);
    if (!appraiser->is_blind) {
        for (size_t i = 0; i < runners_up; i++)
            offer(&c, spot_at(&c, list->old, i), 0);
        offer_leaders(&c);
        rate_queue(&c);
        size_t winners = set_kept_aside(&c);
        for (size_t i = 0; i < WINNERS && i < winners; i++)
            for (int n = 0; n < NEAR_A_WINNER; n++)
                offer(&c, spot_at(&c, list->old, i), 1);
    }
    rate_queue(&c);
    if (list->kept_count > 0)
        ks_trials_copy_spot(list->trials, spot, list->kept);
    return list->kept_count > 0;
}
