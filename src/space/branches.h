/* Joins spaces into one, whose first parameter chooses among them. No point is listed, so they may
 * be as large as any other. */
#ifndef KS_SPACE_BRANCHES_H
#define KS_SPACE_BRANCHES_H

#include "space/space.h"

typedef struct ks_branches ks_branches;

/* Borrows values, a list for each parameter. All but the first must be in ks_space_order, and hold
 * every value of every branch. */
ks_branches *ks_branches_create(const ks_value *values, size_t param_count);

/* Copies an exact space of the same parameters, in which the first has one value. */
uint32_t ks_branches_copy(ks_branches *branches, const ks_space *space);

/* Makes value number `choice` of the first parameter lead to a copy. Choices must rise. */
void ks_branches_add(ks_branches *branches, uint32_t choice, uint32_t copy);

/* Destroys branches. Returns NULL if none was added. */
ks_space *ks_branches_finish(ks_branches *branches);

#endif
