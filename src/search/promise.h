/* Private to search/: how much a spot is worth trying, all things considered. */
#ifndef KS_SEARCH_PROMISE_H
#define KS_SEARCH_PROMISE_H

#include "search/hazard.h"
#include "search/surrogate.h"

typedef struct {
    const ks_trials *trials;
    const ks_traits *of_axis;
    const ks_hazard *hazard;
    const ks_fit *fit;
    bool is_blind; /* the fit has no merits */
} ks_appraiser;

/* A logarithm: of the improvement to expect or, while blind, of how unlike the other trials a spot
 * is. Powers of two add to it. The risk of failure takes from it, and in a hurry so does the time
 * that the spot is likely to take. For up to KS_PREDICTED_TOGETHER spots, laid end to end. */
void ks_promise_of(const ks_appraiser *appraiser, const uint32_t *spots, size_t count,
                   double *promises);

#endif
