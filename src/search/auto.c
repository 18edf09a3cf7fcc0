/* The default with a budget: the model, for as long as it can hold every result. Past that it knows
 * only the region of the best, so hill climbing from fresh starts takes every other turn. */
#include "search/evidence.h"
#include "search/strategy.h"

typedef struct {
    ks_trials *trials;
    void *bayes, *local;
} turns;

static void *create(ks_trials *trials)
{
    turns start = {trials, ks_bayes.create(trials), NULL};
    return ks_arena_copy(&trials->arena, &start, sizeof start);
}

static bool propose(void *state, uint32_t *spot)
{
    turns *self = state;
    ks_trials *trials = self->trials;
    if (trials->count - trials->pending_count <= KS_MOST_KNOWN || trials->count % 2 == 0)
        return ks_bayes.propose(self->bayes, spot);
    if (!self->local)
        self->local = ks_local.create(trials);
    return ks_local.propose(self->local, spot);
}

static void learn(void *state, size_t trial)
{
    const turns *self = state;
    if (self->local)
        ks_local.learn(self->local, trial);
}

const ks_strategy ks_auto = {
    .name = "auto",
    .create = create,
    .propose = propose,
    .learn = learn,
};
