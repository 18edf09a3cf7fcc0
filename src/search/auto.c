/* The default with a budget: the model, for as long as it can hold every result. Past that it knows
 * only the region of the best, so hill climbing from fresh starts takes every other turn. */
#include "search/evidence.h"
#include "search/strategy.h"

typedef struct {
    void *bayes, *local;
} turns;

static void *create(ks_trials *trials)
{
    turns start = {ks_bayes.create(trials), NULL};
    return ks_arena_copy(&trials->arena, &start, sizeof start);
}

static bool propose(ks_trials *trials, void *state, uint32_t *spot)
{
    turns *self = state;
    if (trials->count - trials->pending_count <= KS_MOST_KNOWN || trials->count % 2 == 0)
        return ks_bayes.propose(trials, self->bayes, spot);
    if (!self->local)
        self->local = ks_local.create(trials);
    return ks_local.propose(trials, self->local, spot);
}

static void learn(ks_trials *trials, void *state, size_t trial)
{
    const turns *self = state;
    if (self->local)
        ks_local.learn(trials, self->local, trial);
}

const ks_strategy ks_auto = {
    .name = "auto",
    .create = create,
    .propose = propose,
    .learn = learn,
};
