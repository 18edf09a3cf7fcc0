/* Private to search/: looks for the untried spot that a model expects the most improvement from.
 * The work is the same for a space of any size: the neighbours of the best trials, random spots,
 * the best hints, and the runners-up of the last time. */
#ifndef KS_SEARCH_SHORTLIST_H
#define KS_SEARCH_SHORTLIST_H

#include "search/surrogate.h"

typedef struct ks_shortlist ks_shortlist;

ks_shortlist *ks_shortlist_create(ks_trials *trials,
                                  const ks_surrogate *model); /* in their arena */

/* The model must have been fitted. False if it came across no new spot. */
bool ks_shortlist_pick(ks_shortlist *list, uint32_t *spot);

#endif
