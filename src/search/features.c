#include "search/features.h"

#include <math.h>

typedef struct {
    uint32_t level, levels;
    int64_t whole; /* the value, or -1 unless it is an integer that is not negative */
    double lowest, highest;
} place;

static double label(place p)
{
    return p.level;
}

static double position(place p)
{
    return (double)p.level / (p.levels - 1);
}

static double power_of_two(place p)
{
    return p.whole >= 0 && (p.whole & (p.whole - 1)) == 0;
}

static double alignment(place p)
{
    return p.whole > 0 && p.lowest > 0 ? __builtin_ctzll((uint64_t)p.whole) / log2(p.highest) : 0;
}

/* A usual weight is shared among the axes, so that two random spots are about equally far apart in
 * any space. An axis of strings or of two values has only the first feature, with more weight. */
static const struct {
    double (*value)(place p);
    double usual_weight;
} kinds[] = {{label, 0.7}, {position, 1.4}, {power_of_two, 0.7}, {alignment, 1.05}};

#define LONE_WEIGHT 1.05

/* NULL if the feature is the same at every level. */
static const float *tabulate(ks_trials *trials, const ks_axis *axis, size_t kind)
{
    const ks_value *items = ks_space_values(trials->space, axis->param).items;
    place p = {.levels = axis->levels,
               .lowest = ks_value_number(items[axis->index_of[0]]),
               .highest = ks_value_number(items[axis->index_of[axis->levels - 1]])};
    float *values = ks_arena_alloc(&trials->arena, axis->levels, sizeof *values);
    bool varies = false;
    for (p.level = 0; p.level < p.levels; p.level++) {
        ks_value value = items[axis->index_of[p.level]];
        p.whole = value.kind == KS_INT && value.i >= 0 ? value.i : -1;
        values[p.level] = (float)kinds[kind].value(p);
        varies = varies || values[p.level] != values[0];
    }
    return varies ? values : NULL;
}

const ks_feature *ks_features_of(ks_trials *trials, size_t *count)
{
    ks_feature *all =
        ks_arena_alloc(&trials->arena, KS_COUNT(kinds) * trials->axis_count, sizeof *all);
    *count = 0;
    for (size_t a = 0; a < trials->axis_count; a++) {
        bool lone = !trials->axes[a].ordered || trials->axes[a].levels == 2;
        for (size_t kind = 0; kind < (lone ? 1 : KS_COUNT(kinds)); kind++) {
            const float *values = tabulate(trials, &trials->axes[a], kind);
            double weight = lone ? LONE_WEIGHT : kinds[kind].usual_weight;
            if (values)
                all[(*count)++] = (ks_feature){a, values, weight / (double)trials->axis_count};
        }
    }
    return all;
}
