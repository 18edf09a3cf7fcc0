#include "formats/export/structure_sides.h"

#include <stdlib.h>

void ks_structure_sides_free(ks_structure_sides *self)
{
    ks_map_free(&self->sides);
    free(self->shared);
}

bool ks_structure_is_on(const ks_structure_sides *self, ks_key structure, ks_side side)
{
    uint64_t sides = ks_map_get(&self->sides, structure);
    return sides != KS_ABSENT && (sides >> side & 1U);
}

void ks_structure_sides_add(ks_structure_sides *self, ks_key structure, ks_side side)
{
    if (ks_structure_is_on(self, structure, side))
        return;
    self->counts[side]++;
    if (ks_map_put(&self->sides, structure, 1U << side) == KS_ABSENT)
        return;
    ks_map_put(&self->sides, structure, 1U << KS_SIDE_TRAIN | 1U << KS_SIDE_TEST);
    self->shared =
        ks_grow(self->shared, &self->shared_capacity, self->shared_count + 1, sizeof structure);
    self->shared[self->shared_count++] = structure;
}

void ks_structure_sides_part(ks_structure_sides *self, double test_fraction, uint64_t seed)
{
    size_t count = self->shared_count;
    if (count == 0)
        return;
    size_t tests = ks_draw_lots(self->shared, count, test_fraction, seed);
    if (tests == 0 && self->counts[KS_SIDE_TEST] == count)
        tests = 1;
    if (tests == count && self->counts[KS_SIDE_TRAIN] == count)
        tests--;
    for (size_t i = 0; i < count; i++)
        ks_map_put(&self->sides, self->shared[i], 1U << (i < tests ? KS_SIDE_TEST : KS_SIDE_TRAIN));
    self->counts[KS_SIDE_TRAIN] -= tests;
    self->counts[KS_SIDE_TEST] -= count - tests;
    self->shared_count = 0;
}
