#include "search/features.h"

#include <math.h>

enum { LABEL, POSITION, POWER_OF_TWO, ALIGNMENT, FEATURE_KINDS };
enum { SIZE = FEATURE_KINDS, ROUNDNESS, KINDS };

/* A usual weight is shared among the axes, so that two random spots are about equally far apart in
 * any space. An axis of strings or of two values has only the first feature, with more weight. */
static const double usual_weights[FEATURE_KINDS] = {0.45, 1.25, 1, 0.65};

#define LONE_WEIGHT 1.2
#define CONSTANT_TERM 3 /* large, so that a ridge hardly holds its weight back */

typedef struct {
    const ks_axis *axis;
    const ks_value *items;
    size_t kind;
} column;

static ks_value value_at(const column *c, uint32_t level)
{
    return c->items[c->axis->index_of[level]];
}

static bool is_power_of_two(ks_value value)
{
    return value.kind == KS_INT && value.i >= 0 && (value.i & (value.i - 1)) == 0;
}

static double size_of(double number, double lowest, double highest)
{
    double shift = lowest == 0;
    double size = log2((number + shift) / sqrt(lowest + shift) / sqrt(highest + shift));
    return isfinite(size) ? size : 0;
}

static double entry_at(const column *c, uint32_t level)
{
    uint32_t last = c->axis->levels - 1;
    ks_value value = value_at(c, level);
    double lowest = ks_value_number(value_at(c, 0));
    double highest = ks_value_number(value_at(c, last));
    if (isnan(highest)) /* the last level is for the candidates that lack this parameter */
        highest = ks_value_number(value_at(c, last - 1));
    switch (c->kind) {
    case LABEL:
        return level;
    case POSITION:
        return (double)level / last;
    case ALIGNMENT:
        return value.kind == KS_INT && lowest > 0 && highest > 1
                   ? __builtin_ctzll((uint64_t)value.i) / log2(highest)
                   : 0;
    case SIZE:
        return size_of(ks_value_number(value), lowest, highest);
    default:
        return is_power_of_two(value);
    }
}

/* NULL if it is the same at every level. */
static const void *tabulate(void *table, const void *context)
{
    const column *c = context;
    float *values = table;
    bool varies = false;
    double mean = 0;
    for (uint32_t level = 0; level < c->axis->levels; level++) {
        values[level] = (float)entry_at(c, level);
        varies = varies || values[level] != values[0];
        mean += (double)values[level] / c->axis->levels;
    }
    for (uint32_t level = 0; c->kind == ROUNDNESS && level < c->axis->levels; level++)
        values[level] *= (float)(1 - mean);
    return varies ? values : NULL;
}

static const float *table_of(const ks_trials *trials, size_t a, size_t kind)
{
    const ks_axis *axis = &trials->axes[a];
    const column wanted = {axis, ks_space_values(trials->space, axis->param).items, kind};
    return ks_space_table(ks_space_tables_of(trials->space), tabulate, a * KINDS + kind,
                          axis->levels * sizeof(float), &wanted);
}

ks_features ks_features_of(ks_trials *trials)
{
    size_t axes = trials->axis_count;
    ks_feature *all = ks_arena_alloc(&trials->arena, FEATURE_KINDS * axes, sizeof *all);
    ks_traits *traits = ks_arena_alloc(&trials->arena, axes, sizeof *traits);
    size_t count = 0;
    for (size_t a = 0; a < axes; a++) {
        bool lone = !trials->axes[a].ordered || trials->axes[a].levels == 2;
        for (size_t kind = 0; kind < (lone ? 1 : FEATURE_KINDS); kind++) {
            const float *values = table_of(trials, a, kind);
            double weight = lone ? LONE_WEIGHT : usual_weights[kind];
            if (values)
                all[count++] = (ks_feature){a, values, weight / (double)axes};
        }
        if (trials->axes[a].ordered)
            traits[a].size = table_of(trials, a, SIZE);
        if (!lone)
            traits[a].roundness = table_of(trials, a, ROUNDNESS);
    }
    return (ks_features){all, count, traits};
}

double ks_border_term(const ks_trials *trials, const ks_traits *of_axis, const uint32_t *spot,
                      size_t axis)
{
    if (axis == trials->axis_count)
        return CONSTANT_TERM;
    return of_axis[axis].size ? of_axis[axis].size[spot[axis]]
                              : (double)spot[axis] / (trials->axes[axis].levels - 1) - 0.5;
}
