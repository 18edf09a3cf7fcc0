#include "search/shortage.h"

#include "search/lapack.h"

#include <math.h>

#define RIDGE 0.05
#define BENEFIT_OF_DOUBT 1 /* in deviations: the best variant often lies just inside the border */
#define USUAL_SQUARED_ERROR 0.1 /* counts as a trial's, so that a few cannot make it sure */

struct ks_shortage {
    const ks_trials *trials;
    const ks_traits *of_axis;
    int kind;
    size_t first;
    int size; /* a term for each axis, then a constant */
    double *weights;
    double limit, deviation;
};

static double term(const ks_shortage *self, const uint32_t *spot, int a)
{
    return ks_border_term(self->trials, self->of_axis, spot, (size_t)a);
}

static double foretell(const ks_shortage *self, const uint32_t *spot)
{
    double sum = 0;
    for (int i = 0; i < self->size; i++)
        sum += self->weights[i] * term(self, spot, i);
    return sum;
}

/* NaN if it is not known. */
static double log_demand(const ks_shortage *self, size_t trial)
{
    double share = self->trials->all[trial].demand.shares[self->kind];
    return share > 0 ? log(share) : NAN;
}

/* Returns by how many the known demands outnumber the weights; 0 if there is no fit. */
static int fit_weights(ks_shortage *self, ks_arena *scratch)
{
    int n = self->size;
    int spare = -n;
    double *products = ks_arena_alloc(scratch, (size_t)n * n, sizeof *products);
    double *terms = ks_arena_alloc(scratch, n, sizeof *terms);
    for (int i = 0; i < n; i++)
        products[i * n + i] = RIDGE;
    for (size_t t = self->first; t < self->trials->count; t++) {
        double demand = log_demand(self, t);
        if (isnan(demand))
            continue;
        spare++;
        for (int i = 0; i < n; i++) {
            terms[i] = term(self, self->trials->all[t].spot, i);
            self->weights[i] += terms[i] * demand;
            for (int j = 0; j <= i; j++)
                products[i * n + j] += terms[i] * terms[j];
        }
    }
    int info = 0;
    dposv_("U", &n, &(int){1}, products, &n, self->weights, &n, &info, 1);
    return info == 0 ? KS_MAX(spare, 0) : 0;
}

/* A variant of several kernels can seem to ask for too much, and yet run. */
static void fit_limit_and_deviation(ks_shortage *self, int spare)
{
    double squares = USUAL_SQUARED_ERROR;
    for (size_t t = self->first; t < self->trials->count; t++) {
        const ks_trial *trial = &self->trials->all[t];
        double demand = log_demand(self, t);
        if (isnan(demand))
            continue;
        squares += pow(demand - foretell(self, trial->spot), 2);
        if (isfinite(trial->cost))
            self->limit = fmax(self->limit, demand);
    }
    self->deviation = sqrt(squares / (spare + 1));
}

/* One that does not compile has no known demand. */
static bool explains_a_failure(const ks_shortage *self)
{
    for (size_t t = self->first; t < self->trials->count; t++) {
        const ks_trial *trial = &self->trials->all[t];
        double demand = log_demand(self, t);
        if (ks_trial_has_failed(trial) &&
            (isnan(demand) ? foretell(self, trial->spot) : demand) > self->limit)
            return true;
    }
    return false;
}

const ks_shortage *ks_shortage_fit(const ks_trials *trials, const ks_traits *of_axis, int kind,
                                   size_t first, ks_arena *scratch)
{
    int size = (int)trials->axis_count + 1;
    ks_shortage *self = ks_arena_alloc(scratch, 1, sizeof *self);
    *self = (ks_shortage){trials, of_axis, kind, first, .size = size};
    self->weights = ks_arena_alloc(scratch, size, sizeof *self->weights);
    int spare = fit_weights(self, scratch);
    if (spare == 0)
        return NULL;
    fit_limit_and_deviation(self, spare);
    return explains_a_failure(self) ? self : NULL;
}

double ks_shortage_chance(const ks_shortage *self, const uint32_t *spot)
{
    if (!self)
        return 0;
    double room = (self->limit - foretell(self, spot)) / self->deviation;
    return erfc((room + BENEFIT_OF_DOUBT) * M_SQRT1_2) / 2;
}
