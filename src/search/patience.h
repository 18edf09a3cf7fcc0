/* Private to search/: how long the end of a search is worth holding for one slow variant. */
#ifndef KS_SEARCH_PATIENCE_H
#define KS_SEARCH_PATIENCE_H

#include "search/trials.h"

/* Starts as {0}. */
typedef struct {
    size_t timed, withdrawn, most_pending;
    double sum_of_log_s;
} ks_patience;

void ks_patience_note_time(ks_patience *patience, double seconds);

/* For a search whose budget is all proposed. Infinite where giving up would gain nothing, as when
 * no worker is idle, or where too little is known of what is usual. */
double ks_patience_s(const ks_patience *patience, const ks_trials *trials);

#endif
