#include "search/trials.h"

#include <math.h>
#include <stdlib.h>

static const void *fill_levels(void *table, const void *context)
{
    const ks_axis *axis = context;
    for (uint32_t level = 0; level < axis->levels; level++)
        ((uint32_t *)table)[axis->index_of[level]] = level;
    return table;
}

static void add_axis(ks_trials *trials, size_t param)
{
    size_t count = 0;
    const uint32_t *choices = ks_space_choices(trials->space, param, &count);
    ks_value list = ks_space_values(trials->space, param);
    if (count < 2)
        return;
    ks_axis *axis = &trials->axes[trials->axis_count++];
    *axis = (ks_axis){.param = param, .levels = (uint32_t)count, .index_of = choices};
    axis->ordered = list.items[choices[count - 1]].kind != KS_STRING;
    axis->level_of = ks_space_table(ks_space_tables_of(trials->space), fill_levels, param,
                                    list.count * sizeof *axis->level_of, axis);
}

ks_trials *ks_trials_create(const ks_space *space, const ks_search_options *options, double budget)
{
    size_t param_count = ks_space_param_count(space);
    ks_trials *trials = ks_alloc(1, sizeof *trials);
    *trials = (ks_trials){.space = space,
                          .budget = budget,
                          .left_s = INFINITY,
                          .is_hurried = options->settings.time_limit_s > 0,
                          .shard_index = options->shard_index,
                          .shard_count = options->shard_count};
    trials->rng.state = ks_mix(~options->settings.seed) + ks_mix(options->shard_index);
    trials->axes = ks_arena_alloc(&trials->arena, param_count, sizeof *trials->axes);
    trials->point = ks_arena_alloc(&trials->arena, param_count, sizeof *trials->point);
    ks_space_first(space, trials->point);
    for (size_t p = 0; p < param_count; p++)
        add_axis(trials, p);
    trials->origin = ks_trials_new_spot(trials);
    return trials;
}

void ks_trials_destroy(ks_trials *trials)
{
    if (!trials)
        return;
    free(trials->all);
    free(trials->hints);
    ks_map_free(&trials->by_key);
    ks_map_free(&trials->hints_by_key);
    ks_arena_free(&trials->arena);
    free(trials);
}

void ks_trials_to_point(const ks_trials *trials, const uint32_t *spot, uint32_t *point)
{
    if (point != trials->point)
        ks_space_first(trials->space, point);
    for (size_t a = 0; a < trials->axis_count; a++)
        point[trials->axes[a].param] = trials->axes[a].index_of[spot[a]];
}

void ks_trials_to_spot(const ks_trials *trials, const uint32_t *point, uint32_t *spot)
{
    for (size_t a = 0; a < trials->axis_count; a++)
        spot[a] = trials->axes[a].level_of[point[trials->axes[a].param]];
}

uint32_t *ks_trials_new_spot(ks_trials *trials)
{
    return ks_arena_alloc(&trials->arena, trials->axis_count, sizeof(uint32_t));
}

void ks_trials_copy_spot(const ks_trials *trials, uint32_t *to, const uint32_t *from)
{
    for (size_t a = 0; a < trials->axis_count; a++)
        to[a] = from[a];
}

bool ks_trials_translate(const ks_trials *trials, const ks_trials *peer, const uint32_t *theirs,
                         uint32_t *spot)
{
    if (peer->space == trials->space) {
        ks_trials_copy_spot(trials, spot, theirs);
        return true;
    }
    ks_trials_to_point(peer, theirs, peer->point);
    for (size_t a = 0; a < trials->axis_count; a++) {
        size_t param = trials->axes[a].param;
        ks_value value = ks_space_values(peer->space, param).items[peer->point[param]];
        uint32_t index = 0;
        if (!ks_space_find_choice(trials->space, param, value, &index))
            return false;
        spot[a] = trials->axes[a].level_of[index];
    }
    return true;
}

static ks_trial make_trial(ks_trials *trials, const uint32_t *spot, double cost, bool pending)
{
    uint32_t *copy = ks_trials_new_spot(trials);
    ks_trials_copy_spot(trials, copy, spot);
    return (ks_trial){copy, isfinite(cost) ? cost : INFINITY, .pending = pending};
}

size_t ks_trials_add(ks_trials *trials, const uint32_t *spot)
{
    trials->all = ks_grow(trials->all, &trials->capacity, trials->count + 1, sizeof *trials->all);
    trials->all[trials->count] = make_trial(trials, spot, INFINITY, true);
    trials->all[trials->count].agent = trials->next_agent;
    trials->next_agent = NULL;
    trials->pending_count++;
    ks_map_put(&trials->by_key, ks_index_key(spot, trials->axis_count), trials->count);
    return trials->count++;
}

void ks_trials_finish(ks_trials *trials, size_t trial, double cost)
{
    trials->all[trial].pending = false;
    trials->pending_count--;
    trials->all[trial].arrival = trials->count - trials->pending_count;
    if (!isfinite(cost))
        return;
    trials->all[trial].cost = cost;
    size_t at = trials->leader_count;
    trials->leader_count += at < KS_MOST_LEADERS;
    for (; at > 0 && cost < trials->all[trials->leaders[at - 1]].cost; at--)
        if (at < KS_MOST_LEADERS)
            trials->leaders[at] = trials->leaders[at - 1];
    if (at < KS_MOST_LEADERS)
        trials->leaders[at] = trial;
}

void ks_trials_learn_time(ks_trials *trials, const uint32_t *point, double seconds)
{
    if (!trials->forecast) {
        size_t count = ks_space_param_count(trials->space);
        ks_value *values = ks_arena_alloc(&trials->arena, count, sizeof *values);
        for (size_t p = 0; p < count; p++)
            values[p] = ks_space_values(trials->space, p);
        trials->forecast = ks_forecast_create(values, count, &trials->arena);
    }
    ks_forecast_learn(trials->forecast, point, seconds);
}

double ks_trials_forecast_s(const ks_trials *trials, const uint32_t *spot)
{
    if (!trials->forecast)
        return 0;
    ks_trials_to_point(trials, spot, trials->point);
    return ks_forecast_seconds(trials->forecast, trials->point);
}

void ks_trials_add_hint(ks_trials *trials, const uint32_t *spot, double cost)
{
    trials->hints = ks_grow(trials->hints, &trials->hint_capacity, trials->hint_count + 1,
                            sizeof *trials->hints);
    trials->hints[trials->hint_count++] = make_trial(trials, spot, cost, false);
}

/* Ties go by spot, so that the order does not depend on the C library's sort. */
static int order_hints(const void *left, const void *right, void *axis_count)
{
    const ks_trial *a = left;
    const ks_trial *b = right;
    if (a->cost != b->cost)
        return a->cost < b->cost ? -1 : 1;
    uint64_t a_key = ks_index_key(a->spot, *(size_t *)axis_count).low;
    uint64_t b_key = ks_index_key(b->spot, *(size_t *)axis_count).low;
    return (a_key > b_key) - (a_key < b_key);
}

void ks_trials_sort_hints(ks_trials *trials)
{
    if (trials->hint_count > 0)
        qsort_r(trials->hints, trials->hint_count, sizeof *trials->hints, order_hints,
                &trials->axis_count);
    for (size_t h = trials->hint_count; h-- > 0;)
        ks_map_put(&trials->hints_by_key, ks_index_key(trials->hints[h].spot, trials->axis_count),
                   h);
}

size_t ks_trials_best(const ks_trials *trials)
{
    return trials->leader_count > 0 ? trials->leaders[0] : KS_NO_TRIAL;
}

bool ks_trial_has_failed(const ks_trial *trial)
{
    return !trial->pending && !trial->withdrawn && isinf(trial->cost);
}

double ks_trials_cost(const ks_trials *trials, size_t trial)
{
    return trial == KS_NO_TRIAL ? INFINITY : trials->all[trial].cost;
}

size_t ks_trials_find(const ks_trials *trials, const uint32_t *spot)
{
    return (size_t)ks_map_get(&trials->by_key, ks_index_key(spot, trials->axis_count));
}

size_t ks_trials_find_hint(const ks_trials *trials, const uint32_t *spot)
{
    return (size_t)ks_map_get(&trials->hints_by_key, ks_index_key(spot, trials->axis_count));
}

bool ks_trials_owns(const ks_trials *trials, const uint32_t *spot)
{
    return trials->shard_count < 2 ||
           ks_index_key(spot, trials->axis_count).high % trials->shard_count == trials->shard_index;
}

bool ks_trials_is_valid(const ks_trials *trials, const uint32_t *spot)
{
    ks_trials_to_point(trials, spot, trials->point);
    return ks_space_contains(trials->space, trials->point);
}

bool ks_trials_is_new(const ks_trials *trials, const uint32_t *spot)
{
    return ks_trials_find(trials, spot) == KS_NO_TRIAL && ks_trials_owns(trials, spot) &&
           ks_trials_is_valid(trials, spot);
}
