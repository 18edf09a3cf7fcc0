/* The table of strategies. */
#ifndef KS_SEARCH_STRATEGIES_H
#define KS_SEARCH_STRATEGIES_H

#include "job/job.h"

/* The canonical name of the strategy that these settings choose: with none named, `auto` if there
 * is any budget and `exhaustive` if not. NULL, with err filled, for an unknown name, or for a
 * confidence that the strategy cannot judge. */
const char *ks_search_strategy(const ks_search_settings *settings, ks_error *err);
const char *ks_search_strategy_at(size_t index); /* its name, or NULL past the last */

const struct ks_strategy *ks_strategy_choose(const ks_search_settings *settings, ks_error *err);

#endif
