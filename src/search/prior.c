#include "search/prior.h"

#include <math.h>

enum { SHRINKAGE = 4 }; /* a level's effect counts half when it rests on this many hints */

struct ks_prior {
    const ks_trials *trials;
    double mean;
    double **effects; /* for each axis and level */
};

/* The logarithm spreads out the best few, which are what matter. */
static double merit_of_hint(const ks_trials *trials, size_t rank)
{
    if (isinf(trials->hints[rank].cost))
        return 0;
    return 1 - log((double)rank + 1) / log((double)trials->hint_count + 1);
}

ks_prior *ks_prior_create(ks_trials *trials)
{
    ks_arena *arena = &trials->arena;
    ks_prior *prior = ks_arena_alloc(arena, 1, sizeof *prior);
    prior->trials = trials;
    prior->effects = ks_arena_alloc(arena, trials->axis_count, sizeof *prior->effects);
    double *merits = ks_arena_alloc(arena, trials->hint_count, sizeof *merits);
    for (size_t h = 0; h < trials->hint_count; h++) {
        merits[h] = merit_of_hint(trials, h);
        prior->mean += merits[h] / (double)trials->hint_count;
    }
    for (size_t a = 0; trials->hint_count > 0 && a < trials->axis_count; a++) {
        double *effects = ks_arena_alloc(arena, trials->axes[a].levels, sizeof *effects);
        size_t *counts = ks_arena_alloc(arena, trials->axes[a].levels, sizeof *counts);
        for (size_t h = 0; h < trials->hint_count; h++) {
            effects[trials->hints[h].spot[a]] += merits[h] - prior->mean;
            counts[trials->hints[h].spot[a]]++;
        }
        for (uint32_t level = 0; level < trials->axes[a].levels; level++)
            effects[level] /= (double)counts[level] + SHRINKAGE;
        prior->effects[a] = effects;
    }
    return prior;
}

double ks_prior_merit(const ks_prior *prior, const uint32_t *spot)
{
    const ks_trials *trials = prior->trials;
    if (trials->hint_count == 0)
        return 0;
    size_t rank = ks_trials_find_hint(trials, spot);
    if (rank != KS_NO_TRIAL)
        return merit_of_hint(trials, rank);
    double merit = prior->mean;
    for (size_t a = 0; a < trials->axis_count; a++)
        merit += prior->effects[a][spot[a]];
    return fmin(fmax(merit, 0), 1);
}
