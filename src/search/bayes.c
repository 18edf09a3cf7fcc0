/* Bayesian optimisation: each proposal is the spot from which a model of all results so far expects
 * the most improvement. The first are blind, and only spread out over the space. */
#include "search/shortlist.h"
#include "search/strategy.h"

enum { BLIND_STARTS = 6, LEAST_RESULTS = 3, EARLY_FITS = 8, EARLY_STEPS = 3, FEW_RATED = 50 };

typedef struct {
    ks_features features;
    ks_surrogate *model;
    ks_hazard *hazard;
    ks_shortlist *shortlist;
    size_t fits;
} bayes;

static void *create(ks_trials *trials)
{
    ks_features features = ks_features_of(trials);
    bayes start = {features, ks_surrogate_create(trials, features),
                   ks_hazard_create(trials, features.of_axis), ks_shortlist_create(trials), 0};
    return ks_arena_copy(&trials->arena, &start, sizeof start);
}

/* A small budget cannot spare many blind starts, and hints or peers do their job. */
static bool is_enough(const ks_trials *trials, const ks_evidence *evidence)
{
    bool has_help = trials->hint_count > 0 || evidence->rated > trials->count;
    return evidence->rated >= LEAST_RESULTS &&
           (has_help || (double)trials->count >= KS_MIN(BLIND_STARTS, trials->budget / 4));
}

/* The first fits have the furthest to go, in a resumed search too. Later ones cost more. */
static int steps_now(bayes *self, size_t rated)
{
    if (self->fits++ < EARLY_FITS)
        return EARLY_STEPS;
    return self->fits % (1 + rated / FEW_RATED) == 0;
}

static bool propose(ks_trials *trials, void *state, uint32_t *spot)
{
    bayes *self = state;
    ks_arena scratch = {0};
    ks_evidence evidence = {.count = 0};
    ks_appraiser appraiser = {trials, self->features.of_axis, self->hazard, NULL, false};
    ks_hazard_fit(self->hazard, &scratch);
    ks_evidence_gather(trials, &scratch, &evidence);
    if (is_enough(trials, &evidence))
        appraiser.fit =
            ks_surrogate_fit(self->model, &evidence, steps_now(self, evidence.rated), &scratch);
    if (!appraiser.fit) {
        ks_evidence_gather_blind(trials, &evidence);
        appraiser.fit = ks_surrogate_fit(self->model, &evidence, 0, &scratch);
        appraiser.is_blind = true;
    }
    bool found = appraiser.fit && ks_shortlist_pick(self->shortlist, &appraiser, spot);
    ks_arena_free(&scratch);
    return found;
}

const ks_strategy ks_bayes = {
    .name = "bayes",
    .aliases = (const char *const[]){"bayes_opt", NULL},
    .create = create,
    .propose = propose,
};
