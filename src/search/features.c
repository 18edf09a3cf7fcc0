#include "search/features.h"

#include <math.h>

enum { LABEL, POSITION, POWER_OF_TWO, ALIGNMENT, KINDS };

/* A usual weight is shared among the axes, so that two random spots are about equally far apart in
 * any space. An axis of strings or of two values has only the first feature, with more weight. */
static const double usual_weights[KINDS] = {0.7, 1.4, 0.7, 1.05};

#define LONE_WEIGHT 1.05

typedef struct {
    const ks_axis *axis;
    const ks_value *items;
    size_t kind;
} column;

/* NULL if the feature is the same at every level. */
static const void *tabulate(void *table, const void *context)
{
    const ks_axis *axis = ((const column *)context)->axis;
    const ks_value *items = ((const column *)context)->items;
    size_t kind = ((const column *)context)->kind;
    double lowest = ks_value_number(items[axis->index_of[0]]);
    double highest = ks_value_number(items[axis->index_of[axis->levels - 1]]);
    if (isnan(highest)) /* the last level is for the candidates that lack this parameter */
        highest = ks_value_number(items[axis->index_of[axis->levels - 2]]);
    float *values = table;
    bool varies = false;
    for (uint32_t level = 0; level < axis->levels; level++) {
        ks_value value = items[axis->index_of[level]];
        bool natural = value.kind == KS_INT && value.i >= 0;
        if (kind == LABEL)
            values[level] = (float)level;
        else if (kind == POSITION)
            values[level] = (float)((double)level / (axis->levels - 1));
        else if (kind == POWER_OF_TWO)
            values[level] = natural && (value.i & (value.i - 1)) == 0;
        else if (kind == ALIGNMENT && natural && value.i > 0 && lowest > 0)
            values[level] = (float)(__builtin_ctzll((uint64_t)value.i) / log2(highest));
        varies = varies || values[level] != values[0];
    }
    return varies ? values : NULL;
}

const ks_feature *ks_features_of(ks_trials *trials, size_t *count)
{
    ks_feature *all = ks_arena_alloc(&trials->arena, KINDS * trials->axis_count, sizeof *all);
    *count = 0;
    for (size_t a = 0; a < trials->axis_count; a++) {
        bool lone = !trials->axes[a].ordered || trials->axes[a].levels == 2;
        for (size_t kind = 0; kind < (lone ? 1 : KINDS); kind++) {
            const ks_axis *axis = &trials->axes[a];
            const column wanted = {axis, ks_space_values(trials->space, axis->param).items, kind};
            const float *values =
                ks_space_table(ks_space_tables_of(trials->space), tabulate, a * KINDS + kind,
                               axis->levels * sizeof *values, &wanted);
            double weight = lone ? LONE_WEIGHT : usual_weights[kind];
            if (values)
                all[(*count)++] = (ks_feature){a, values, weight / (double)trials->axis_count};
        }
    }
    return all;
}
