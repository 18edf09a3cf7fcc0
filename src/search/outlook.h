/* Private to search/: whether more search is likely to pay. */
#ifndef KS_SEARCH_OUTLOOK_H
#define KS_SEARCH_OUTLOOK_H

#include "search/trials.h"

/* The chance that as many results again will beat the best so far by more than KS_WORTHY_GAIN. It
 * is 1 while there are too few to say. */
double ks_chance_of_gain(const ks_trials *trials);

#endif
