#include "search/moves.h"

enum { DRAWS = 256, REPAIRS = 12, STRAYS = 96, STRAYS_FOR_EACH_STEP = 24 };

void ks_draw(ks_trials *trials, uint32_t *spot)
{
    ks_space_draw(trials->space, &trials->rng, trials->point);
    ks_trials_to_spot(trials, trials->point, spot);
}

bool ks_draw_new(ks_trials *trials, uint32_t *spot)
{
    for (int i = 0; i < DRAWS; i++) {
        ks_draw(trials, spot);
        if (ks_trials_is_new(trials, spot))
            return true;
    }
    return false;
}

void ks_snap(ks_trials *trials, uint32_t *spot)
{
    ks_trials_to_point(trials, spot, trials->point);
    ks_space_snap(trials->space, trials->point);
    ks_trials_to_spot(trials, trials->point, spot);
}

static uint32_t other_level(ks_trials *trials, const ks_axis *axis, uint32_t level)
{
    uint64_t bits = ks_rng_next(&trials->rng);
    if (axis->ordered && (bits & 1))
        return level == 0 || (level + 1 < axis->levels && (bits & 2)) ? level + 1 : level - 1;
    uint32_t other = (uint32_t)ks_rng_below(&trials->rng, axis->levels - 1);
    return other + (other >= level);
}

void ks_mutate(ks_trials *trials, uint32_t *spot)
{
    size_t moved = ks_rng_below(&trials->rng, trials->axis_count);
    spot[moved] = other_level(trials, &trials->axes[moved], spot[moved]);
    if (ks_trials_is_valid(trials, spot))
        return;
    for (int i = 0; i < REPAIRS && trials->axis_count > 1; i++) {
        size_t a = ks_rng_below(&trials->rng, trials->axis_count - 1);
        a += a >= moved;
        uint32_t level = spot[a];
        spot[a] = other_level(trials, &trials->axes[a], level);
        if (ks_trials_is_valid(trials, spot))
            return;
        spot[a] = level;
    }
    ks_snap(trials, spot);
}

bool ks_stray(ks_trials *trials, uint32_t *spot)
{
    if (ks_trials_is_new(trials, spot))
        return true;
    ks_trials_copy_spot(trials, trials->origin, spot);
    for (int i = 0; i < STRAYS; i++) {
        ks_trials_copy_spot(trials, spot, trials->origin);
        for (int step = 0; step <= i / STRAYS_FOR_EACH_STEP; step++)
            ks_mutate(trials, spot);
        if (ks_trials_is_new(trials, spot))
            return true;
    }
    return false;
}
