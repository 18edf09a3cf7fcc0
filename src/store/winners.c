#include "store/results_private.h"

#include "base/map.h"

#include <math.h>
#include <stdlib.h>

typedef struct {
    ks_winner winner;
    double cost;
} group;

typedef struct {
    group *groups;
    size_t count, capacity;
    ks_map indexes;
} group_list;

static group *group_of(group_list *list, int32_t workload, int32_t model)
{
    ks_key key = {(uint64_t)workload, (uint64_t)model};
    uint64_t index = ks_map_get(&list->indexes, key);
    if (index == KS_ABSENT || !list->groups) {
        index = list->count++;
        ks_map_put(&list->indexes, key, index);
        list->groups = ks_grow(list->groups, &list->capacity, list->count, sizeof *list->groups);
        list->groups[index] = (group){{workload, model, -1, NULL}, NAN};
    }
    return &list->groups[index];
}

static bool find_best(ks_results *results, group_list *list, ks_error *err)
{
    const ks_contents *contents = &results->catalog.contents;
    for (size_t i = 0; i < contents->row_count; i++) {
        ks_row row;
        if (!ks_results_columns(results, i, ks_scorer_columns(results->scorer), 0, &row, err))
            return false;
        group *own = group_of(list, row.workload, ks_results_model(results, row.device));
        double cost = ks_scorer_cost(results->scorer, &row);
        if (!isnan(cost) && (own->winner.row < 0 || cost < own->cost)) {
            own->winner.row = (int64_t)i;
            own->cost = cost;
        }
    }
    for (size_t i = 0; i < contents->final_count; i++) {
        const ks_final *final = &contents->finals[i];
        int32_t model = ks_results_model(results, final->device);
        if (final->winner)
            group_of(list, final->workload, model)->winner =
                (ks_winner){final->workload, model, final->row, final};
    }
    return true;
}

/* By workload, then by model, with rows that have no device last. */
static int compare_groups(const void *a, const void *b)
{
    const ks_winner *x = &((const group *)a)->winner;
    const ks_winner *y = &((const group *)b)->winner;
    if (x->workload != y->workload)
        return x->workload - y->workload;
    return ((uint32_t)x->device > (uint32_t)y->device) -
           ((uint32_t)x->device < (uint32_t)y->device);
}

static void keep_winners(ks_results *results, group_list *list)
{
    if (list->count > 0)
        qsort(list->groups, list->count, sizeof *list->groups, compare_groups);
    results->winners = ks_alloc(list->count, sizeof *results->winners);
    for (size_t i = 0; i < list->count; i++) {
        ks_winner winner = list->groups[i].winner;
        bool has_model = i > 0 && list->groups[i - 1].winner.workload == winner.workload;
        if (winner.device >= 0 || winner.row >= 0 || !has_model)
            results->winners[results->winner_count++] = winner;
    }
}

bool ks_results_winners(ks_results *results, const ks_winner **winners, size_t *count,
                        ks_error *err)
{
    if (!results->winners) {
        group_list list = {0};
        if (find_best(results, &list, err))
            keep_winners(results, &list);
        ks_map_free(&list.indexes);
        free(list.groups);
    }
    *winners = results->winners;
    *count = results->winner_count;
    return results->winners != NULL;
}
