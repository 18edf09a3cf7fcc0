#ifndef KS_SPACE_WALK_H
#define KS_SPACE_WALK_H

#include "space/space.h"

/* Goes through the candidates in little memory. The last parameter varies fastest, but those marked
 * `inner` (which may be NULL) vary faster still. Where restrictions make that order too costly, it
 * takes one that suits them. Borrows space. */
typedef struct ks_walk ks_walk;
ks_walk *ks_walk_create(const ks_space *space, const bool *inner);
bool ks_walk_next(ks_walk *walk, uint32_t *candidate); /* false at the end */
void ks_walk_skip(ks_walk *walk, uint64_t count);      /* of a new one, which has that many */
void ks_walk_destroy(ks_walk *walk);                   /* accepts NULL */

#endif
