/* Private to search/: learns which spots will ask for more of one resource than there is.
 *
 * A failure says only that a spot lies beyond the border. Every compiled variant says how far from
 * it it lies. So this fits the logarithm of that demand to the logarithms of the values. */
#ifndef KS_SEARCH_SHORTAGE_H
#define KS_SEARCH_SHORTAGE_H

#include "search/features.h"

typedef struct ks_shortage ks_shortage;

/* Fits the trials from `first` on, in scratch. NULL if too few have a known demand of that kind, or
 * if none has failed for it: a kernel with launch bounds comes to the limit and never passes it. */
const ks_shortage *ks_shortage_fit(const ks_trials *trials, const ks_traits *of_axis, int kind,
                                   size_t first, ks_arena *scratch);

double ks_shortage_chance(const ks_shortage *shortage, const uint32_t *spot); /* 0 for NULL */

#endif
