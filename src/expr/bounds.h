/* Interval arithmetic on expressions. */
#ifndef KS_EXPR_BOUNDS_H
#define KS_EXPR_BOUNDS_H

#include "base/value.h"

/* Limits on a number. Both are NaN when nothing is known: it may be no number, or an error. */
typedef struct {
    double low, high;
} ks_bounds;

ks_bounds ks_bounds_of(ks_value value);
ks_bounds ks_bounds_join(ks_bounds a, ks_bounds b);

struct ks_term;
ks_bounds ks_term_bounds(const struct ks_term *node, const ks_bounds *slots);

#endif
