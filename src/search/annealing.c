/* Simulated annealing. Every proposal is a neighbour of the present spot, and each result, whenever
 * it comes, may take that spot's place. It cools and reheats in cycles, since a time limit gives no
 * count to cool over. */
#include "search/moves.h"
#include "search/strategy.h"

#include <math.h>

enum { STARTS = 6, LONGEST_CYCLE = 300 };

/* A step that is worse by this share is taken about one time in three. */
#define HOT 0.3
#define COLD 0.003

typedef struct {
    size_t at; /* a trial, or KS_NO_TRIAL */
} annealing;

static void *create(ks_trials *trials)
{
    annealing start = {ks_trials_best(trials)};
    return ks_arena_copy(&trials->arena, &start, sizeof start);
}

static bool propose(ks_trials *trials, void *state, uint32_t *spot)
{
    annealing *self = state;
    if (self->at == KS_NO_TRIAL || trials->count < STARTS)
        return false;
    ks_trials_copy_spot(trials, spot, trials->all[self->at].spot);
    if (ks_stray(trials, spot))
        return true;
    self->at = KS_NO_TRIAL;
    return false;
}

static void learn(ks_trials *trials, void *state, size_t trial)
{
    annealing *self = state;
    double cost = trials->all[trial].cost;
    if (isinf(cost))
        return;
    double present = ks_trials_cost(trials, self->at);
    double cycle = fmax(fmin(trials->budget, LONGEST_CYCLE), 1);
    double temperature = HOT * pow(COLD / HOT, fmod((double)trial, cycle) / cycle);
    double allowance = -temperature * log(1 - ks_rng_unit(&trials->rng));
    if (cost <= present || cost - present < allowance * fabs(present))
        self->at = trial;
}

const ks_strategy ks_annealing = {
    .name = "annealing",
    .aliases = (const char *const[]){"simulated_annealing", "dual_annealing", "MCMC",
                                     "McmcSearcher", NULL},
    .create = create,
    .propose = propose,
    .learn = learn,
};
