/* A logistic regression on the course of the search so far. tests/bench/stopping.py fits the
 * weights to replays of `auto`. */
#include "search/outlook.h"

#include <math.h>

enum { LEAST_RESULTS = 20 };

#define NEAR_GAIN 0.1
#define LARGEST_SPACE 1e5 /* the fit saw none so large, so this is as far as it is trusted */

/* A search stops the first time that the estimate dips, which is when it errs low, and other spaces
 * may be harder than those of the fit. So the odds are raised by this much, as a logarithm. */
#define STOPPING_BIAS 0.46

static const double weights[] = {2.39, -1.98, 0.92, -1.18, 0.68, 0.48};

static bool is_within(double cost, double best, double gain)
{
    return cost <= best + gain * fabs(best);
}

double ks_chance_of_gain(const ks_trials *trials)
{
    size_t results = trials->count - trials->pending_count;
    if (results < LEAST_RESULTS || trials->leader_count == 0)
        return 1;
    double best = ks_trials_cost(trials, ks_trials_best(trials));
    size_t first_as_good = results;
    double as_good = 0;
    double near = 0;
    for (size_t i = 0; i < trials->leader_count; i++) {
        const ks_trial *leader = &trials->all[trials->leaders[i]];
        near += is_within(leader->cost, best, NEAR_GAIN);
        if (is_within(leader->cost, best, KS_WORTHY_GAIN)) {
            as_good++;
            first_as_good = KS_MIN(first_as_good, leader->arrival);
        }
    }
    const double terms[KS_COUNT(weights)] = {
        1,
        log((double)results),
        (double)first_as_good / (double)results,
        log(as_good),
        log(near),
        log(fmin(ks_space_size(trials->space, NULL), LARGEST_SPACE)),
    };
    double log_odds = STOPPING_BIAS;
    for (size_t i = 0; i < KS_COUNT(weights); i++)
        log_odds += weights[i] * terms[i];
    return 1 / (1 + exp(-log_odds));
}
