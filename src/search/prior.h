/* Private to search/: what the hints say about a spot, before anything is measured here. */
#ifndef KS_SEARCH_PRIOR_H
#define KS_SEARCH_PRIOR_H

#include "search/trials.h"

typedef struct ks_prior ks_prior;

ks_prior *ks_prior_create(ks_trials *trials); /* in their arena, from their sorted hints */

/* From 0 to 1 for the best hint, by rank, since costs from elsewhere are on another scale. A spot
 * with no hint is judged by how its levels did in others. Always 0 when there are no hints. */
double ks_prior_merit(const ks_prior *prior, const uint32_t *spot);

#endif
