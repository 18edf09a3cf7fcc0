#include "search/promise.h"

#include <math.h>

#define BOLDNESS 2.1 /* fitted to few trials, the model is too sure of itself */
#define ROUND_BONUS 1.1
#define BLIND_HINT_BONUS 3
#define FAILURE_WEIGHT 0.8
#define LEAST_HOPE 0.1  /* the hazard may be sure and wrong, and would never find out */
#define OVERHEAD_S 0.02 /* of any trial, so that the quickest do not seem free */
#define LATENESS_WEIGHT 4

/* Over the best trial, whose merit is 1. */
static double log_expected_improvement(ks_belief belief)
{
    double deviation = BOLDNESS * belief.deviation;
    double z = (belief.mean - 1) / deviation;
    double log_density = -z * z / 2 - log(2 * M_PI) / 2;
    if (z < -6) /* where the two terms below all but cancel */
        return log(deviation / (z * z + 3)) + log_density;
    return log(deviation * (z * erfc(-z * M_SQRT1_2) / 2 + exp(log_density)));
}

/* Warps, vectors and memory transactions all come in powers of two. */
static double roundness(const ks_appraiser *self, const uint32_t *spot)
{
    double sum = 0;
    for (size_t a = 0; a < self->trials->axis_count; a++)
        if (self->of_axis[a].roundness)
            sum += self->of_axis[a].roundness[spot[a]];
    return sum;
}

static double failure_penalty(const ks_appraiser *self, const uint32_t *spot)
{
    double hope = 1 - ks_hazard_chance(self->hazard, spot);
    return -FAILURE_WEIGHT * log(LEAST_HOPE + (1 - LEAST_HOPE) * hope);
}

/* A result that comes after the time limit is worth nothing. */
static double time_penalty(const ks_trials *trials, const uint32_t *spot)
{
    if (!trials->is_hurried)
        return 0;
    double seconds = ks_trials_forecast_s(trials, spot) + OVERHEAD_S;
    double lateness = seconds / fmax(trials->left_s, OVERHEAD_S);
    return log(seconds) + log1p(pow(lateness, LATENESS_WEIGHT));
}

void ks_promise_of(const ks_appraiser *self, const uint32_t *spots, size_t count, double *promises)
{
    ks_belief beliefs[KS_PREDICTED_TOGETHER];
    ks_fit_predict(self->fit, spots, count, beliefs);
    for (size_t s = 0; s < count; s++) {
        const uint32_t *spot = spots + s * self->trials->axis_count;
        double gain = self->is_blind
                          ? 2 * log(beliefs[s].deviation) + BLIND_HINT_BONUS * beliefs[s].mean
                          : log_expected_improvement(beliefs[s]);
        promises[s] = gain + ROUND_BONUS * roundness(self, spot) - failure_penalty(self, spot) -
                      time_penalty(self->trials, spot);
    }
}
