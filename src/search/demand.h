/* What a compiled variant asks of a GPU. */
#ifndef KS_SEARCH_DEMAND_H
#define KS_SEARCH_DEMAND_H

enum { KS_DEMAND_REGISTERS, KS_DEMAND_SHARED_MEMORY, KS_DEMAND_KINDS };

typedef struct {
    float shares[KS_DEMAND_KINDS]; /* of the most that a block may have; 0 if not known */
} ks_demand;

#endif
