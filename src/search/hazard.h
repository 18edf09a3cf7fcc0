/* Private to search/: learns which spots will fail.
 *
 * Most variants that fail ask for too much of something, such as threads or shared memory, and what
 * they ask for is a product of parameters. So this is a logistic regression on the logarithms of
 * the values, which draws such a border from a few failures. Each value also has a term of its own,
 * for one that never works. Where the trials' demands are known, shortage.h draws it sooner. */
#ifndef KS_SEARCH_HAZARD_H
#define KS_SEARCH_HAZARD_H

#include "search/features.h"

typedef struct ks_hazard ks_hazard;

ks_hazard *ks_hazard_create(ks_trials *trials, const ks_traits *of_axis); /* in their arena */

/* To the latest trials. The fit lasts as long as scratch. */
void ks_hazard_fit(ks_hazard *hazard, ks_arena *scratch);

/* That it fails; 0 while nothing has. */
double ks_hazard_chance(const ks_hazard *hazard, const uint32_t *spot);

#endif
