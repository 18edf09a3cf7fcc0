/* Private to search/: a Gaussian process that predicts the merit of a spot from those tried. */
#ifndef KS_SEARCH_SURROGATE_H
#define KS_SEARCH_SURROGATE_H

#include "search/evidence.h"
#include "search/features.h"

/* All that lasts from one proposal to the next is small: how much each feature matters. */
typedef struct ks_surrogate ks_surrogate;
typedef struct ks_fit ks_fit;

typedef struct {
    double mean, deviation;
} ks_belief;

ks_surrogate *ks_surrogate_create(ks_trials *trials, ks_features features); /* in their arena */

/* Takes `steps` steps toward the feature weights that best explain the evidence, going on from the
 * last time, and fits the model, in scratch. A spot without a merit is taken to turn out as
 * predicted, which leaves little to learn near it. If none has a merit, the mean is the hints'.
 * NULL if the merits say nothing, as when all are equal. */
const ks_fit *ks_surrogate_fit(ks_surrogate *model, const ks_evidence *evidence, int steps,
                               ks_arena *scratch);

enum { KS_PREDICTED_TOGETHER = 32 };

/* For up to that many spots, laid end to end. Fewer take as long. */
void ks_fit_predict(const ks_fit *fit, const uint32_t *spots, size_t count, ks_belief *beliefs);

#endif
