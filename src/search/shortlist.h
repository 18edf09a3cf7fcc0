/* Private to search/: looks for the untried spot with the most promise. The work is the same for a
 * space of any size: random spots, the best hints, the neighbours of the best trials here and among
 * the peers, and the runners-up of the last time. While blind, it is only the first two. */
#ifndef KS_SEARCH_SHORTLIST_H
#define KS_SEARCH_SHORTLIST_H

#include "search/promise.h"

typedef struct ks_shortlist ks_shortlist;

ks_shortlist *ks_shortlist_create(ks_trials *trials); /* in their arena */

/* False if it came across no new spot. */
bool ks_shortlist_pick(ks_shortlist *list, const ks_appraiser *appraiser, uint32_t *spot);

#endif
