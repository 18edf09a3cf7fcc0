/* Private to search/: ways to get from one spot to another. In a space that is not exact, a snap or
 * a mutation may give a spot that is not valid. */
#ifndef KS_SEARCH_MOVES_H
#define KS_SEARCH_MOVES_H

#include "search/trials.h"

void ks_draw(ks_trials *trials, uint32_t *spot);     /* a uniform candidate */
bool ks_draw_new(ks_trials *trials, uint32_t *spot); /* uniform; false if a few tries find none */
void ks_snap(ks_trials *trials, uint32_t *spot);     /* to a candidate nearby */
/* Changes one random axis: to the next level or to any other. Where that breaks a restriction,
 * other axes give way. */
void ks_mutate(ks_trials *trials, uint32_t *spot);

/* Mutates a spot until it is new, straying further as tries fail. Leaves a new one alone. */
bool ks_stray(ks_trials *trials, uint32_t *spot);

#endif
