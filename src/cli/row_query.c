#include "cli/row_query.h"

#include "base/suggest.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

typedef struct {
    int32_t workload, model;
    size_t row;
    ks_value key; /* for a Pareto set, the list of all costs */
} match;

typedef struct {
    ks_overview *overview;
    const ks_query *query;
    const ks_expr *where, *sort;
    int32_t workload;
    match *matches;
    size_t count, capacity;
    ks_arena arena;
} search;

bool ks_find_workload(ks_overview *overview, const char *name, int32_t *workload, ks_error *err)
{
    size_t count = overview->contents->manifest.workload_count;
    const char **names = ks_arena_alloc(&overview->arena, count, sizeof *names);
    for (size_t i = 0; i < count; i++)
        names[i] = overview->contents->manifest.workloads[i].name;
    *workload = name ? (int32_t)ks_name_index(name, names, count) : -1;
    if (*workload < (int32_t)count)
        return true;
    ks_error_set(err, KS_BAD_INPUT, "%s has no workload '%s'", overview->path, name);
    ks_error_suggest(err, name, names, count);
    return false;
}

/* Numbers, then strings, then lists, then what is not known. */
static int class_of(ks_value value)
{
    if (value.kind == KS_STRING || value.kind == KS_LIST)
        return value.kind == KS_STRING ? 1 : 2;
    return isnan(ks_value_number(value)) ? 3 : 0;
}

static int compare_values(ks_value a, ks_value b)
{
    if (class_of(a) != class_of(b))
        return class_of(a) - class_of(b);
    if (a.kind == KS_STRING)
        return strcmp(a.s, b.s);
    if (a.kind == KS_INT && b.kind == KS_INT)
        return (a.i > b.i) - (a.i < b.i);
    if (a.kind != KS_LIST)
        return (ks_value_number(a) > ks_value_number(b)) -
               (ks_value_number(a) < ks_value_number(b));
    for (size_t i = 0; i < KS_MIN(a.count, b.count); i++) {
        int order = compare_values(a.items[i], b.items[i]);
        if (order != 0)
            return order;
    }
    return (a.count > b.count) - (a.count < b.count);
}

static int compare_matches(const void *a, const void *b)
{
    const match *x = a;
    const match *y = b;
    if (x->workload != y->workload)
        return x->workload - y->workload;
    if (x->model != y->model)
        return (uint32_t)x->model < (uint32_t)y->model ? -1 : 1; /* no device comes last */
    int order = compare_values(x->key, y->key);
    return order != 0 ? order : (x->row > y->row) - (x->row < y->row);
}

static bool evaluate(search *state, const ks_expr *expr, size_t index, const ks_row *row,
                     ks_value *result, ks_error *err)
{
    if (ks_overview_eval(state->overview, expr, row, result, err))
        return true;
    *result = ks_float(NAN);
    ks_error_prefix(err, "row %zu", index);
    return row->status != KS_STATUS_OK; /* a failed row lacks most numbers, which is no mistake */
}

/* False if one of them is not known. */
static bool list_costs(search *state, const ks_row *row, ks_value *list)
{
    const ks_manifest *manifest = &state->overview->contents->manifest;
    ks_value *costs = ks_arena_alloc(&state->arena, manifest->objective_count, sizeof *costs);
    for (size_t i = 0; i < manifest->objective_count; i++) {
        double value = ks_scorer_objective(state->overview->scorer, row, i);
        if (isnan(value))
            return false;
        costs[i] = ks_float(manifest->objectives[i].maximize ? -value : value);
    }
    *list = ks_list(costs, manifest->objective_count);
    return true;
}

static bool consider(search *state, size_t index, const ks_row *row, ks_error *err)
{
    ks_value value = ks_bool(state->workload < 0 || row->workload == state->workload);
    if (value.i && state->where && !evaluate(state, state->where, index, row, &value, err))
        return false;
    if (!ks_scorer_accepts(value) || (state->query->pareto && !list_costs(state, row, &value)))
        return true;
    if (state->sort && !evaluate(state, state->sort, index, row, &value, err))
        return false;
    if (state->sort)
        value = ks_value_copy(&state->arena, value);
    else if (!state->query->pareto)
        value = ks_float(state->query->top ? ks_scorer_cost(state->overview->scorer, row) : 0);
    state->matches = ks_grow(state->matches, &state->capacity, state->count + 1, sizeof(match));
    state->matches[state->count++] = (match){
        row->workload, ks_results_model(state->overview->results, row->device), index, value};
    return true;
}

static bool parse(search *state, const char *option, const char *text, const ks_expr **expr,
                  ks_error *err)
{
    *expr = text ? ks_scorer_parse(state->overview->scorer, text, err) : NULL;
    if (text && !*expr)
        ks_error_prefix(err, "%s", option);
    return !text || *expr;
}

static bool find_matches(search *state, ks_error *err)
{
    ks_overview *overview = state->overview;
    if (!ks_find_workload(overview, state->query->workload, &state->workload, err) ||
        !parse(state, "--where", state->query->where, &state->where, err) ||
        !parse(state, "--sort", state->query->sort, &state->sort, err))
        return false;
    for (size_t i = 0; i < overview->contents->row_count; i++) {
        ks_row row;
        if (!ks_results_columns(overview->results, i, ks_scorer_columns(overview->scorer), 0, &row,
                                err) ||
            !consider(state, i, &row, err))
            return false;
    }
    if (state->count > 0)
        qsort(state->matches, state->count, sizeof *state->matches, compare_matches);
    return true;
}

static bool dominates(ks_value a, ks_value b)
{
    bool better = false;
    for (size_t i = 0; i < a.count; i++) {
        if (a.items[i].f > b.items[i].f)
            return false;
        better = better || a.items[i].f < b.items[i].f;
    }
    return better;
}

/* In sorted matches only an earlier one can dominate; of two objectives, only the last one kept. */
static size_t keep_front(match *matches, size_t count)
{
    size_t kept = 0;
    for (size_t i = 0; i < count; i++) {
        size_t rival = matches[i].key.count == 2 && kept > 0 ? kept - 1 : 0;
        while (rival < kept && !dominates(matches[rival].key, matches[i].key))
            rival++;
        if (rival == kept)
            matches[kept++] = matches[i];
    }
    return kept;
}

static ks_query_result select_among(search *state, match *matches, size_t count)
{
    ks_query_result selection = {.workload = matches->workload, .device = matches->model};
    selection.matches = state->query->pareto ? keep_front(matches, count) : count;
    selection.count = KS_MIN(selection.matches, state->query->top ? state->query->top : SIZE_MAX);
    selection.rows = ks_arena_alloc(&state->overview->arena, selection.count, sizeof(size_t));
    for (size_t i = 0; i < selection.count; i++)
        selection.rows[i] = matches[i].row;
    return selection;
}

bool ks_query_rows(ks_overview *overview, const ks_query *query, const ks_query_result **selections,
                   size_t *count, ks_error *err)
{
    search state = {.overview = overview, .query = query};
    bool ok = find_matches(&state, err);
    ks_buf all = {0};
    for (size_t start = 0, end = 0; ok && start < state.count; start = end) {
        while (end < state.count && state.matches[end].workload == state.matches[start].workload &&
               state.matches[end].model == state.matches[start].model)
            end++;
        ks_query_result selection = select_among(&state, state.matches + start, end - start);
        ks_buf_add(&all, &selection, sizeof selection);
    }
    *selections = ks_arena_copy(&overview->arena, all.data, all.size);
    *count = all.size / sizeof **selections;
    ks_buf_free(&all);
    ks_arena_free(&state.arena);
    free(state.matches);
    return ok;
}
