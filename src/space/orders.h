/* Private to space/: a space's diagram in the orders that walks ask for. Each is built once,
 * however many workloads and devices walk it. */
#ifndef KS_SPACE_ORDERS_H
#define KS_SPACE_ORDERS_H

#include "space/checks.h"
#include "space/diagram.h"

typedef struct ks_orders ks_orders;

ks_orders *ks_orders_create(void);
void ks_orders_destroy(ks_orders *orders);

/* With the parameters in the job's order, but for the `inner` ones (or NULL), which come last. NULL
 * if that takes far more than `work`, which the space's own diagram took. Safe in any thread. */
const ks_diagram *ks_orders_get(ks_orders *orders, const ks_checks *checks, uint64_t work,
                                const bool *inner);

#endif
