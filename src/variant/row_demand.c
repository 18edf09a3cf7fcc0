#include "variant/row_demand.h"

enum { BLOCK_REGISTERS = 64 * 1024, BLOCK_STATIC_BYTES = 48 * 1024, LEAST_BYTES = 1024 };

ks_demand ks_row_demand(const ks_row *row)
{
    ks_demand demand = {0};
    if (row->registers > 0 && row->block[0] > 0)
        demand.shares[KS_DEMAND_REGISTERS] = (float)row->registers * (float)row->block[0] *
                                             (float)row->block[1] * (float)row->block[2] /
                                             BLOCK_REGISTERS;
    /* None at all is known too, and must have a logarithm. */
    if (row->static_shared_bytes >= 0)
        demand.shares[KS_DEMAND_SHARED_MEMORY] =
            (float)KS_MAX(row->static_shared_bytes, LEAST_BYTES) / BLOCK_STATIC_BYTES;
    return demand;
}
