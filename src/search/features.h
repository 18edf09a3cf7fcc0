/* Private to search/: spots as vectors of numbers, for a model to measure distances with.
 *
 * A kernel's speed seldom follows a parameter smoothly. So an axis gives up to four features: its
 * level as a mere label, its level as a position, whether its value is a power of two, and how many
 * times two divides it. The model learns how much each matters. In each feature, two spots are
 * min(|a - b|, 1) apart. */
#ifndef KS_SEARCH_FEATURES_H
#define KS_SEARCH_FEATURES_H

#include "search/trials.h"

typedef struct {
    size_t axis;
    const float *of_level;
    double usual_weight;
} ks_feature;

/* What else is known of an axis, by level. Either may be NULL. */
typedef struct {
    const float *size;      /* the logarithm of the value, less that of the middle of its range */
    const float *roundness; /* 0, but up to 1 for a power of two: the more, the rarer those are */
} ks_traits;

typedef struct {
    const ks_feature *all;
    size_t count;
    const ks_traits *of_axis;
} ks_features;

/* They live in the trials' arena, and their tables with the space. */
ks_features ks_features_of(ks_trials *trials);

/* What a model of a border multiplies its weights by: the size of the spot's value on an axis or,
 * for one past the last axis, a constant. */
double ks_border_term(const ks_trials *trials, const ks_traits *of_axis, const uint32_t *spot,
                      size_t axis);

#endif
