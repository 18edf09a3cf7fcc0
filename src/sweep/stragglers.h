/* The proposals of searches that learn, for as long as they wait for a compile. It finds those that
 * hold up the end of their search. It reads no clock. */
#ifndef KS_SWEEP_STRAGGLERS_H
#define KS_SWEEP_STRAGGLERS_H

#include "search/search.h"

typedef struct ks_stragglers ks_stragglers;

ks_stragglers *ks_stragglers_create(size_t param_count);
void ks_stragglers_destroy(ks_stragglers *stragglers);

/* Borrows search, and copies point. */
void ks_stragglers_add(ks_stragglers *stragglers, size_t lane, int64_t number, ks_search *search,
                       const uint32_t *point, double now_s);

/* Its wait is over. Returns whether it had been withdrawn. One that was never added was not. */
bool ks_stragglers_remove(ks_stragglers *stragglers, size_t lane, int64_t number);

/* Withdraws one from its search, if that has no patience left for it. False if there is none. */
bool ks_stragglers_withdraw(ks_stragglers *stragglers, double now_s, size_t *lane,
                            double *waited_s);

#endif
