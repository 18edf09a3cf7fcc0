/* Questions to a finished space. */
#include "space/private.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

int ks_space_order(ks_value a, ks_value b)
{
    if (a.kind == KS_INT && b.kind == KS_INT)
        return (a.i > b.i) - (a.i < b.i);
    if (a.kind == KS_STRING && b.kind == KS_STRING)
        return strcmp(a.s, b.s);
    double x = ks_value_number(a);
    double y = ks_value_number(b);
    if (isnan(x) != isnan(y))
        return isnan(x) ? 1 : -1;
    if (x < y || x > y)
        return x < y ? -1 : 1;
    if (a.kind != b.kind)
        return a.kind < b.kind ? -1 : 1;
    return (a.i > b.i) - (a.i < b.i);
}

static int order_indices(const void *a, const void *b, void *items)
{
    const ks_value *values = items;
    return ks_space_order(values[*(const uint32_t *)a], values[*(const uint32_t *)b]);
}

void ks_space_index_choices(ks_space *space)
{
    const ks_diagram *diagram = &space->diagram;
    space->choices = ks_alloc(space->param_count, sizeof *space->choices);
    for (size_t p = 0; p < space->param_count; p++)
        space->choices[p].values = ks_alloc(space->lists[p].count, sizeof(uint32_t));
    for (size_t n = 1; n < diagram->node_count; n++) {
        const ks_vertex *node = &diagram->nodes[n];
        for (size_t e = 0; e < node->edge_count; e++)
            space->choices[node->param].values[diagram->edges[node->first_edge + e].value] = 1;
    }
    for (size_t p = 0; p < space->param_count; p++) {
        const ks_value *items = space->lists[p].items;
        uint32_t *indices = space->choices[p].values; /* the marks are packed in place */
        size_t count = 0;
        bool sorted = true;
        for (uint32_t i = 0; i < space->lists[p].count; i++) {
            if (!indices[i])
                continue;
            sorted =
                sorted && (count == 0 || ks_space_order(items[indices[count - 1]], items[i]) < 0);
            indices[count++] = i;
        }
        if (!sorted)
            qsort_r(indices, count, sizeof *indices, order_indices, (void *)items);
        space->choices[p].count = count;
    }
}

double ks_space_size(const ks_space *space, bool *exact)
{
    if (exact)
        *exact = space->exact;
    return space->size;
}

void ks_space_first(const ks_space *space, uint32_t *point)
{
    for (size_t p = 0; p < space->param_count; p++)
        point[p] = space->first[p];
}

size_t ks_space_param_count(const ks_space *space)
{
    return space->param_count;
}

ks_value ks_space_values(const ks_space *space, size_t param)
{
    return space->lists[param];
}

const uint32_t *ks_space_choices(const ks_space *space, size_t param, size_t *count)
{
    *count = space->choices[param].count;
    return space->choices[param].values;
}

bool ks_space_find_choice(const ks_space *space, size_t param, ks_value value, uint32_t *index)
{
    const ks_domain *choices = &space->choices[param];
    for (size_t low = 0, high = choices->count; low < high;) {
        size_t middle = (low + high) / 2;
        int order = ks_space_order(space->lists[param].items[choices->values[middle]], value);
        if (order == 0) {
            *index = choices->values[middle];
            return true;
        }
        if (order < 0)
            low = middle + 1;
        else
            high = middle;
    }
    return false;
}

bool ks_space_locate(const ks_space *space, const ks_value *values, uint32_t *point)
{
    for (size_t p = 0; p < space->param_count; p++)
        if (!ks_space_find_choice(space, p, values[p], &point[p]))
            return false;
    return ks_space_contains(space, point);
}

bool ks_space_contains(const ks_space *space, const uint32_t *point)
{
    double rank = 0;
    bool valid = false;
    ks_error ignored;
    return ks_diagram_rank(&space->diagram, point, &rank) &&
           ks_space_admits(space, point, &valid, &ignored) && valid;
}

ks_key ks_index_key(const uint32_t *point, size_t param_count)
{
    ks_key key = {0};
    for (size_t p = 0; p < param_count; p += 2)
        key = ks_key_add(key, (uint64_t)point[p] << 32 | (p + 1 < param_count ? point[p + 1] : 0));
    return key;
}

double ks_space_candidates(const ks_space *space)
{
    return ks_diagram_paths(&space->diagram);
}

uint64_t ks_space_rank(const ks_space *space, const uint32_t *candidate)
{
    double rank = 0;
    bool found = ks_diagram_rank(&space->diagram, candidate, &rank);
    return found && rank < KS_MAX_RANK ? (uint64_t)rank : UINT64_MAX;
}

void ks_space_unrank(const ks_space *space, uint64_t rank, uint32_t *candidate)
{
    ks_diagram_unrank(&space->diagram, (double)rank, candidate);
}

void ks_space_draw(const ks_space *space, ks_rng *rng, uint32_t *candidate)
{
    ks_diagram_draw(&space->diagram, rng, candidate);
}

bool ks_space_admits(const ks_space *space, const uint32_t *candidate, bool *valid, ks_error *err)
{
    *valid = true;
    return space->exact ||
           ks_restrictions_test(space->checks.job, space->checks.workload, candidate, valid, err);
}

void ks_space_snap(const ks_space *space, uint32_t *point)
{
    ks_diagram_snap(&space->diagram, point);
}
