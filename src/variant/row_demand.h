/* A row's registers and shared memory, as a search takes them. */
#ifndef KS_VARIANT_ROW_DEMAND_H
#define KS_VARIANT_ROW_DEMAND_H

#include "search/demand.h"
#include "variant/row.h"

/* Reads the columns block, registers and static_shared_bytes. */
ks_demand ks_row_demand(const ks_row *row);

#endif
