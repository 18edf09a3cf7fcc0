/* Counts points with every digit, which a double cannot do past 2^53. */
#ifndef KS_SPACE_EXACT_COUNT_H
#define KS_SPACE_EXACT_COUNT_H

#include "space/space.h"

/* Adds the size of these spaces together, which must all be exact. */
void ks_space_print_total(ks_buf *out, const ks_space *const *spaces, size_t count);

#endif
