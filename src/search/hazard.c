#include "search/hazard.h"

#include "search/lapack.h"
#include "search/shortage.h"

#include <math.h>

enum {
    MOST_TRIALS = 256,
    FIRST_STEPS = 6,
    OWN_TERMS = 32 /* of an axis; further levels share them */
};

#define RIDGE 0.4
#define OWN_RIDGE 0.7
#define LEAST_CURVATURE 0.02 /* keeps a step short where the fit is sure and wrong */

struct ks_hazard {
    const ks_trials *trials;
    const ks_traits *of_axis;
    int size;        /* a term for each axis, then a constant */
    double *weights; /* NULL while nothing has failed */
    double (*of_level)[OWN_TERMS];
    const ks_shortage *shortages[KS_DEMAND_KINDS]; /* in the last fit's scratch, or NULL */
    ks_arena *arena;
};

ks_hazard *ks_hazard_create(ks_trials *trials, const ks_traits *of_axis)
{
    ks_hazard start = {trials, of_axis, (int)trials->axis_count + 1, .arena = &trials->arena};
    return ks_arena_copy(&trials->arena, &start, sizeof start);
}

static double term(const ks_hazard *self, const uint32_t *spot, int a)
{
    return ks_border_term(self->trials, self->of_axis, spot, (size_t)a);
}

static double chance_by_failures(const ks_hazard *self, const uint32_t *spot)
{
    if (!self->weights)
        return 0;
    double sum = 0;
    for (int i = 0; i < self->size; i++)
        sum += self->weights[i] * term(self, spot, i);
    for (int a = 0; a < self->size - 1; a++)
        sum += self->of_level[a][spot[a] % OWN_TERMS];
    return 1 / (1 + exp(-sum));
}

double ks_hazard_chance(const ks_hazard *self, const uint32_t *spot)
{
    double chance = chance_by_failures(self, spot);
    for (int kind = 0; kind < KS_DEMAND_KINDS; kind++)
        chance = fmax(chance, ks_shortage_chance(self->shortages[kind], spot));
    return chance;
}

static bool has_result(const ks_trial *trial)
{
    return !trial->pending && !trial->withdrawn;
}

static void take_newton_step(ks_hazard *self, size_t first, ks_arena *scratch)
{
    int n = self->size;
    double *curvature = ks_arena_alloc(scratch, (size_t)n * n, sizeof *curvature);
    double *step = ks_arena_alloc(scratch, n, sizeof *step);
    double *terms = ks_arena_alloc(scratch, n, sizeof *terms);
    for (int i = 0; i < n; i++) {
        curvature[i * n + i] = RIDGE;
        step[i] = -RIDGE * self->weights[i];
    }
    for (size_t t = first; t < self->trials->count; t++) {
        const ks_trial *trial = &self->trials->all[t];
        if (!has_result(trial))
            continue;
        double chance = chance_by_failures(self, trial->spot);
        double weight = fmax(chance * (1 - chance), LEAST_CURVATURE);
        for (int i = 0; i < n; i++) {
            terms[i] = term(self, trial->spot, i);
            step[i] += ((isinf(trial->cost) ? 1 : 0) - chance) * terms[i];
            for (int j = 0; j <= i; j++)
                curvature[i * n + j] += weight * terms[i] * terms[j];
        }
    }
    int info = 0;
    dposv_("U", &n, &(int){1}, curvature, &n, step, &n, &info, 1);
    for (int i = 0; info == 0 && i < n; i++)
        self->weights[i] += step[i];
}

/* The same for the terms of one axis's levels, which no trial has two of. */
static void step_levels(ks_hazard *self, size_t first, size_t a)
{
    double slopes[OWN_TERMS] = {0};
    double curvatures[OWN_TERMS] = {0};
    for (size_t t = first; t < self->trials->count; t++) {
        const ks_trial *trial = &self->trials->all[t];
        if (!has_result(trial))
            continue;
        double chance = chance_by_failures(self, trial->spot);
        slopes[trial->spot[a] % OWN_TERMS] += (isinf(trial->cost) ? 1 : 0) - chance;
        curvatures[trial->spot[a] % OWN_TERMS] += fmax(chance * (1 - chance), LEAST_CURVATURE);
    }
    double *terms = self->of_level[a];
    for (int i = 0; i < OWN_TERMS; i++)
        terms[i] += (slopes[i] - OWN_RIDGE * terms[i]) / (curvatures[i] + OWN_RIDGE);
}

void ks_hazard_fit(ks_hazard *self, ks_arena *scratch)
{
    const ks_trials *trials = self->trials;
    size_t first = trials->count - KS_MIN(trials->count, (size_t)MOST_TRIALS);
    bool any_failed = false;
    for (size_t t = first; t < trials->count; t++)
        any_failed = any_failed || ks_trial_has_failed(&trials->all[t]);
    for (int kind = 0; kind < KS_DEMAND_KINDS; kind++)
        self->shortages[kind] =
            any_failed ? ks_shortage_fit(trials, self->of_axis, kind, first, scratch) : NULL;
    if (!any_failed)
        return;
    int steps = self->weights ? 1 : FIRST_STEPS;
    if (!self->weights) {
        self->weights = ks_arena_alloc(self->arena, self->size, sizeof *self->weights);
        self->of_level = ks_arena_alloc(self->arena, trials->axis_count, sizeof *self->of_level);
    }
    while (steps-- > 0) {
        take_newton_step(self, first, scratch);
        for (size_t a = 0; a < trials->axis_count; a++)
            step_levels(self, first, a);
    }
}
