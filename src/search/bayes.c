/* Bayesian optimisation: after a random start, each proposal is the spot from which a model of all
 * results so far expects the most improvement. */
#include "search/shortlist.h"
#include "search/strategy.h"

enum {
    RANDOM_STARTS = 16,
    LEAST_RESULTS = 4,
    EARLY_FITS = 24,
    EARLY_STEPS = 3,
    FITS_FOR_EACH_LATE_STEP = 4,
};

typedef struct {
    ks_surrogate *model;
    ks_shortlist *shortlist;
    size_t fits;
} bayes;

static void *create(ks_trials *trials)
{
    bayes *self = ks_arena_alloc(&trials->arena, 1, sizeof *self);
    self->model = ks_surrogate_create(trials);
    self->shortlist = ks_shortlist_create(trials, self->model);
    return self;
}

/* A small budget cannot spare many, and hints do their job. */
static double random_starts(const ks_trials *trials)
{
    return trials->hint_count > 0 ? 0 : KS_MIN(RANDOM_STARTS, trials->budget / 4);
}

/* The first fits have the furthest to go, in a resumed search too. */
static int steps_now(bayes *self, size_t known)
{
    if (self->fits++ < EARLY_FITS)
        return known < KS_MOST_KNOWN / 2 ? EARLY_STEPS : 1;
    return known < KS_MOST_KNOWN || self->fits % FITS_FOR_EACH_LATE_STEP == 0;
}

static bool propose(ks_trials *trials, void *state, uint32_t *spot)
{
    bayes *self = state;
    if ((double)trials->count < random_starts(trials) || trials->leader_count == 0 ||
        trials->count - trials->pending_count < LEAST_RESULTS)
        return false;
    ks_evidence evidence;
    ks_evidence_gather(trials, &evidence);
    return ks_surrogate_fit(self->model, &evidence, steps_now(self, evidence.known)) &&
           ks_shortlist_pick(self->shortlist, spot);
}

const ks_strategy ks_bayes = {
    .name = "bayes",
    .aliases = (const char *const[]){"bayes_opt", NULL},
    .create = create,
    .propose = propose,
};
