/* A steady-state genetic algorithm. It has no generations to wait for: the population is the best
 * trials so far, and each proposal is one child of two of them. */
#include "search/moves.h"
#include "search/strategy.h"

enum { LEAST_POPULATION = 12, TRIALS_FOR_EACH_MEMBER = 25, TOURNAMENT = 3 };

#define MUTATION_CHANCE 0.5

/* The population grows as the search goes on, so that a long one keeps its variety. */
static const uint32_t *choose_parent(ks_trials *trials)
{
    size_t population = KS_MAX(trials->count / TRIALS_FOR_EACH_MEMBER, (size_t)LEAST_POPULATION);
    population = KS_MIN(population, trials->leader_count);
    size_t winner = population;
    for (int i = 0; i < TOURNAMENT; i++) {
        size_t entrant = ks_rng_below(&trials->rng, population);
        winner = KS_MIN(winner, entrant);
    }
    return trials->all[trials->leaders[winner]].spot;
}

static bool propose(ks_trials *trials, void *state, uint32_t *spot)
{
    (void)state;
    if (trials->count < LEAST_POPULATION || trials->leader_count < 2)
        return false;
    const uint32_t *parents[2];
    parents[0] = choose_parent(trials);
    parents[1] = choose_parent(trials);
    for (size_t a = 0; a < trials->axis_count; a++)
        spot[a] = parents[ks_rng_below(&trials->rng, 2)][a];
    ks_snap(trials, spot);
    if (ks_rng_unit(&trials->rng) < MUTATION_CHANCE)
        ks_mutate(trials, spot);
    return ks_stray(trials, spot);
}

const ks_strategy ks_genetic = {
    .name = "genetic",
    .aliases = (const char *const[]){"genetic_algorithm", NULL},
    .propose = propose,
};
