/* Private to search/: a Gaussian process that predicts the merit of a spot from those tried. */
#ifndef KS_SEARCH_SURROGATE_H
#define KS_SEARCH_SURROGATE_H

#include "search/evidence.h"

typedef struct ks_surrogate ks_surrogate;

typedef struct {
    double mean, deviation;
} ks_belief;

ks_surrogate *ks_surrogate_create(ks_trials *trials); /* in their arena */

/* Fits the model, and takes `steps` steps toward the feature weights that best explain the
 * evidence, going on from the last fit. A pending spot is taken to turn out as predicted, which
 * leaves little to learn near it. False if the evidence says nothing, as when all merits are equal.
 */
bool ks_surrogate_fit(ks_surrogate *model, const ks_evidence *evidence, int steps);

ks_belief ks_surrogate_predict(const ks_surrogate *model, const uint32_t *spot);

/* Much quicker: the same mean, and a deviation that is never less. */
ks_belief ks_surrogate_bound(const ks_surrogate *model, const uint32_t *spot);

#endif
