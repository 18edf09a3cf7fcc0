#include "store/merge_finals.h"

#include "base/map.h"

#include <math.h>
#include <stdlib.h>

/* Of one workload on one model: the best cost, and the best that another input has. */
typedef struct {
    double best, best_elsewhere;
    int32_t best_input;
    int32_t chosen_input; /* whose finals stay, or -1 */
    bool has_new_rows;
} group;

typedef struct {
    ks_final final;
    group *own;
    int32_t input;
    double cost;
    ks_standing row; /* its input is -1 until it is matched */
} finalist;

struct ks_merged_finals {
    size_t rows_before;
    ks_map groups; /* only those that have finals */
    finalist *finalists;
    size_t count, capacity;
    ks_arena arena;
};

ks_merged_finals *ks_merged_finals_create(size_t rows_before)
{
    ks_merged_finals *finals = ks_alloc(1, sizeof *finals);
    finals->rows_before = rows_before;
    return finals;
}

void ks_merged_finals_destroy(ks_merged_finals *finals)
{
    ks_map_free(&finals->groups);
    free(finals->finalists);
    ks_arena_free(&finals->arena);
    free(finals);
}

static ks_key key_of(int32_t workload, int32_t model)
{
    return (ks_key){(uint64_t)workload, (uint64_t)model};
}

size_t ks_merged_finals_add(ks_merged_finals *finals, const ks_final *final, int32_t input,
                            int32_t model, double cost)
{
    group *own = ks_map_get_pointer(&finals->groups, key_of(final->workload, model));
    if (!own) {
        own = ks_arena_alloc(&finals->arena, 1, sizeof *own);
        *own = (group){INFINITY, INFINITY, -1, -1, false};
        ks_map_put_pointer(&finals->groups, key_of(final->workload, model), own);
    }
    finalist fresh = {*final, own, input, cost, {.input = -1}};
    fresh.final.params = NULL;
    fresh.final.rounds_ms =
        ks_arena_copy(&finals->arena, final->rounds_ms, final->round_count * sizeof(double));
    finals->finalists =
        ks_grow(finals->finalists, &finals->capacity, finals->count + 1, sizeof fresh);
    finals->finalists[finals->count] = fresh;
    return finals->count++;
}

void ks_merged_finals_meet(ks_merged_finals *finals, const ks_standing *row)
{
    group *own = ks_map_get_pointer(&finals->groups, key_of(row->workload, row->model));
    if (!own)
        return;
    own->has_new_rows = own->has_new_rows || row->row >= finals->rows_before;
    if (row->input != own->best_input && !isnan(row->cost))
        own->best_elsewhere = fmin(own->best_elsewhere, fmax(own->best, row->cost));
    if (row->cost < own->best) {
        own->best = row->cost;
        own->best_input = row->input;
    }
}

void ks_merged_finals_match(ks_merged_finals *finals, size_t number, const ks_standing *row)
{
    finals->finalists[number].row = *row;
}

/* Finals hold while their rows stand and score as they did, and no other input has a row that would
 * have been among them. */
static bool holds(const finalist *one)
{
    const group *own = one->own;
    if (one->row.input < 0 || one->row.cost != one->cost)
        return false;
    if (one->input == 0 && !own->has_new_rows)
        return true;
    double rival = one->input == own->best_input ? own->best_elsewhere : own->best;
    return one->row.input == one->input && one->cost <= rival;
}

const ks_final *ks_merged_finals_settle(ks_merged_finals *finals, const ks_index_set *kept,
                                        ks_merge_report *report, size_t *count)
{
    const finalist *all = finals->finalists;
    for (size_t first = 0, end = 0; first < finals->count; first = end) {
        group *own = all[first].own;
        bool all_hold = true;
        for (; end < finals->count && all[end].own == own && all[end].input == all[first].input;
             end++)
            all_hold = all_hold && holds(&all[end]);
        report->finals_kept += all_hold && own->chosen_input < 0;
        own->chosen_input = all_hold ? all[first].input : own->chosen_input;
    }
    report->finals_dropped = finals->groups.count - report->finals_kept;
    ks_final *held = ks_arena_alloc(&finals->arena, finals->count, sizeof *held);
    *count = 0;
    for (size_t i = 0; i < finals->count; i++) {
        if (all[i].input == all[i].own->chosen_input) {
            held[*count] = all[i].final;
            held[(*count)++].row = (int64_t)ks_index_set_rank(kept, all[i].row.row);
        }
    }
    return held;
}
