#include "search/shortlist.h"

#include "search/moves.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum {
    RUNNERS_UP = 24,
    /* The first round. */
    LEADERS = 4,
    NEAR_THE_BEST = 80,
    NEAR_A_LEADER = 24,
    RANDOM_SPOTS = 64,
    HINTS = 32,
    FIRST_FINALISTS = 40,
    /* The second, around the winners of the first. */
    WINNERS = 3,
    NEAR_A_WINNER = 24,
    SECOND_FINALISTS = 16,

    MOST_ENTRIES = RUNNERS_UP + NEAR_THE_BEST + LEADERS * NEAR_A_LEADER + RANDOM_SPOTS + HINTS +
                   WINNERS * NEAR_A_WINNER,
    SEEN_SLOTS = 1024,
};

#define BOLDNESS 1.3 /* fitted to few trials, the model is too sure of itself */

typedef struct {
    uint32_t *spot;
    double promise;
    size_t arrival;
} entry;

struct ks_shortlist {
    ks_trials *trials;
    const ks_surrogate *model;
    entry entries[MOST_ENTRIES];
    size_t count, rated;       /* those past `rated` have only an upper bound for their promise */
    uint64_t seen[SEEN_SLOTS]; /* forgetful, which costs only a repeated prediction */
    size_t first_untried_hint;
};

ks_shortlist *ks_shortlist_create(ks_trials *trials, const ks_surrogate *model)
{
    ks_shortlist *list = ks_arena_alloc(&trials->arena, 1, sizeof *list);
    list->trials = trials;
    list->model = model;
    for (size_t i = 0; i < MOST_ENTRIES; i++)
        list->entries[i].spot = ks_trials_new_spot(trials);
    return list;
}

/* Over the best trial, whose merit is 1. */
static double expected_improvement(ks_belief belief)
{
    double deviation = BOLDNESS * belief.deviation;
    double z = (belief.mean - 1) / deviation;
    return deviation * (z * erfc(-z * M_SQRT1_2) / 2 + exp(-z * z / 2) / sqrt(2 * M_PI));
}

static uint32_t *next_spot(ks_shortlist *list)
{
    return list->entries[list->count].spot;
}

/* Enters a spot, after `mutations` mutations, if it is new. */
static void offer(ks_shortlist *list, const uint32_t *from, int mutations)
{
    uint32_t *spot = next_spot(list);
    ks_trials_copy_spot(list->trials, spot, from);
    for (int i = 0; i < mutations; i++)
        ks_mutate(list->trials, spot);
    uint64_t key = ks_index_key(spot, list->trials->axis_count).low;
    bool seen = list->seen[key % SEEN_SLOTS] == key;
    list->seen[key % SEEN_SLOTS] = key;
    if (seen || !ks_trials_is_new(list->trials, spot))
        return;
    double promise = expected_improvement(ks_surrogate_bound(list->model, spot));
    list->entries[list->count] = (entry){spot, promise, list->count};
    list->count++;
}

/* Ties go by arrival, so that the order does not depend on the C library's sort. */
static int order_entries(const void *left, const void *right)
{
    const entry *a = left;
    const entry *b = right;
    if (a->promise != b->promise)
        return a->promise > b->promise ? -1 : 1;
    return (a->arrival > b->arrival) - (a->arrival < b->arrival);
}

/* Rates in full the most hopeful of the latest entries, drops the others, and sorts the list. */
static void rate(ks_shortlist *list, size_t most)
{
    entry *entries = list->entries;
    qsort(&entries[list->rated], list->count - list->rated, sizeof *entries, order_entries);
    list->count = KS_MIN(list->count, list->rated + most);
    for (; list->rated < list->count; list->rated++) {
        entry *e = &entries[list->rated];
        e->promise = expected_improvement(ks_surrogate_predict(list->model, e->spot));
        e->arrival = list->rated;
    }
    qsort(entries, list->count, sizeof *entries, order_entries);
}

static void offer_hints(ks_shortlist *list)
{
    const ks_trials *trials = list->trials;
    while (list->first_untried_hint < trials->hint_count &&
           !ks_trials_is_new(trials, trials->hints[list->first_untried_hint].spot))
        list->first_untried_hint++;
    size_t left = trials->hint_count - list->first_untried_hint;
    for (int i = 0; left > 0 && i < HINTS; i++) {
        /* Evenly in the logarithm of the rank. */
        size_t rank = (size_t)pow((double)left, ks_rng_unit(&list->trials->rng)) - 1;
        offer(list, trials->hints[list->first_untried_hint + rank].spot, 0);
    }
}

bool ks_shortlist_pick(ks_shortlist *list, uint32_t *spot)
{
    ks_trials *trials = list->trials;
    size_t old_count = KS_MIN(list->count, (size_t)RUNNERS_UP);
    list->count = list->rated = 0;
    memset(list->seen, 0, sizeof list->seen);
    for (size_t i = 0; i < old_count; i++)
        offer(list, list->entries[i].spot, 0);
    rate(list, RUNNERS_UP);

    for (size_t i = 0; i < LEADERS && i < trials->leader_count; i++)
        for (int n = 0; n < (i == 0 ? NEAR_THE_BEST : NEAR_A_LEADER); n++)
            offer(list, trials->all[trials->leaders[i]].spot, 1 + n % 2);
    for (int n = 0; n < RANDOM_SPOTS; n++) {
        ks_draw(trials, next_spot(list));
        offer(list, next_spot(list), 0);
    }
    offer_hints(list);
    rate(list, FIRST_FINALISTS);

    for (size_t i = 0; i < WINNERS && i < list->rated; i++)
        for (int n = 0; n < NEAR_A_WINNER; n++)
            offer(list, list->entries[i].spot, 1);
    rate(list, SECOND_FINALISTS);

    if (list->count > 0)
        ks_trials_copy_spot(trials, spot, list->entries[0].spot);
    return list->count > 0;
}
