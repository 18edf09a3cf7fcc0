#include "space/space.h"

#include "space/orders.h"
#include "space/plan.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { USUAL_WORK = 1 << 27, PATIENT_WORK = 1 << 30, ENOUGH_HITS = 1 << 14, MOST_DRAWS = 1 << 23 };

#define MOST_COMBINATIONS 1e300

struct ks_space {
    const ks_value *lists; /* of each parameter's values */
    size_t param_count;
    ks_checks checks;   /* its job is NULL in a space of given points */
    ks_diagram diagram; /* of the candidates */
    uint64_t work;      /* what building that took */
    bool exact;         /* no check is deferred */
    double size;
    uint32_t *first;
    ks_domain *choices;
    ks_orders *orders;
    ks_space_tables *tables;
    size_t sharers; /* besides its maker */
    ks_arena arena;
};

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

/* Lists the values that occur in the finished diagram. */
static void index_choices(ks_space *space)
{
    const ks_diagram *diagram = &space->diagram;
    space->choices = ks_arena_alloc(&space->arena, space->param_count, sizeof *space->choices);
    for (size_t p = 0; p < space->param_count; p++)
        space->choices[p].values =
            ks_arena_alloc(&space->arena, space->lists[p].count, sizeof(uint32_t));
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

static ks_space *new_space(const ks_value *lists, size_t param_count)
{
    ks_space *space = ks_alloc(1, sizeof *space);
    *space = (ks_space){.lists = lists, .param_count = param_count, .exact = true};
    space->orders = ks_orders_create();
    space->tables = ks_space_tables_create();
    space->first = ks_arena_alloc(&space->arena, param_count, sizeof *space->first);
    return space;
}

static bool leaves_nothing(const ks_job *job, size_t workload, size_t restriction_count)
{
    ks_arena arena = {0};
    ks_checks checks = ks_checks_of(&arena, job, workload, restriction_count);
    uint32_t *witness = ks_arena_alloc(&arena, job->param_count, sizeof *witness);
    ks_diagram diagram = ks_diagram_plan(&checks, USUAL_WORK, witness, &(ks_build_report){0});
    bool empty = diagram.root == KS_NO_PATH;
    ks_diagram_free(&diagram);
    ks_arena_free(&arena);
    return empty;
}

bool ks_space_is_empty(const ks_job *job, size_t workload)
{
    return leaves_nothing(job, workload, job->restriction_count);
}

static bool blame_emptiness(const ks_job *job, size_t workload, ks_error *err)
{
    size_t low = 1;
    size_t high = job->restriction_count;
    while (low < high) {
        size_t middle = (low + high) / 2;
        if (leaves_nothing(job, workload, middle))
            high = middle;
        else
            low = middle + 1;
    }
    const ks_rule *rule = &job->restrictions[low - 1];
    return ks_fail(err, KS_BAD_INPUT,
                   "%s: the restriction '%.400s' leaves no variant%s; loosen it or add values",
                   rule->where, ks_expr_text(rule->expr),
                   low > 1 ? " of those that the ones before it allow" : "");
}

/* Sizes a space with deferred checks by the share of random candidates that pass. */
static bool estimate(ks_space *space, ks_error *err)
{
    uint32_t *point = ks_arena_alloc(&space->arena, space->param_count, sizeof *point);
    ks_rng rng = {0};
    size_t hits = 0;
    size_t draws = 0;
    bool ok = true;
    for (; ok && hits < ENOUGH_HITS && draws < MOST_DRAWS; draws++) {
        bool valid = false;
        if (draws == 0)
            ks_space_unrank(space, 0, point);
        else
            ks_space_draw(space, &rng, point);
        ok = ks_space_admits(space, point, &valid, err);
        if (valid && hits++ == 0)
            memcpy(space->first, point, space->param_count * sizeof *point);
    }
    space->size *= (double)hits / (double)draws;
    if (!ok || hits > 1)
        return ok;
    const ks_check *check = space->checks.checks;
    while (!check->deferred)
        check++;
    return ks_fail(
        err, KS_BAD_INPUT,
        "%s: the restriction '%.400s' joins too many combinations to go through, and the "
        "limit of %d random ones found too few variants; add restrictions on fewer "
        "parameters that follow from it, or shorten the lists",
        space->checks.job->path, ks_expr_text(check->terms[0]), MOST_DRAWS);
}

static bool build(ks_space *space, const ks_job *job, size_t workload, uint64_t max_work,
                  ks_error *err)
{
    double combinations = 1;
    for (size_t p = 0; p < job->param_count; p++)
        combinations *= space->lists[p].count;
    if (combinations > MOST_COMBINATIONS)
        return ks_fail(err, KS_BAD_INPUT, "%s: the parameters pass the limit of %g combinations",
                       job->path, MOST_COMBINATIONS);
    ks_build_report report = {0};
    space->checks = ks_checks_of(&space->arena, job, workload, job->restriction_count);
    space->diagram = ks_diagram_plan(&space->checks, max_work, space->first, &report);
    space->work = report.work;
    space->size = ks_diagram_paths(&space->diagram);
    if (space->size == 0)
        return blame_emptiness(job, workload, err);
    bool valid = false;
    if (!ks_restrictions_test(job, workload, space->first, &valid, err))
        return false;
    for (size_t c = 0; c < space->checks.check_count; c++)
        space->exact = space->exact && !space->checks.checks[c].deferred;
    index_choices(space);
    ks_space_unrank(space, 0, space->first);
    return space->exact || estimate(space, err);
}

static ks_space *create(const ks_job *job, size_t workload, uint64_t max_work, ks_error *err)
{
    ks_space *space = new_space(job->workloads[workload].values, job->param_count);
    if (build(space, job, workload, max_work, err))
        return space;
    if (job->workload_count > 1)
        ks_error_append(err, " (workload '%s')", job->workloads[workload].name);
    ks_space_destroy(space);
    return NULL;
}

ks_space *ks_space_create(const ks_job *job, size_t workload, ks_error *err)
{
    return create(job, workload, USUAL_WORK, err);
}

ks_space *ks_space_create_patiently(const ks_job *job, size_t workload, ks_error *err)
{
    return create(job, workload, PATIENT_WORK, err);
}

static int order_points(const void *left, const void *right, void *param_count)
{
    const uint32_t *a = *(const uint32_t *const *)left;
    const uint32_t *b = *(const uint32_t *const *)right;
    for (size_t p = 0; p < *(const size_t *)param_count; p++)
        if (a[p] != b[p])
            return a[p] < b[p] ? -1 : 1;
    return 0;
}

/* The points are sorted, and agree on the parameters before `param`. */
static uint32_t node_of_points(ks_diagram_writer *writer, const uint32_t *const *points,
                               size_t count, uint32_t param, size_t param_count)
{
    if (param == param_count)
        return 0;
    size_t first = writer->open_count;
    for (size_t from = 0, to = 0; from < count; from = to) {
        while (to < count && points[to][param] == points[from][param])
            to++;
        uint32_t child = node_of_points(writer, &points[from], to - from, param + 1, param_count);
        ks_diagram_add_edge(writer, points[from][param], child);
    }
    return ks_diagram_close_node(writer, param, first);
}

ks_space *ks_space_of_points(const ks_value *values, size_t param_count, const uint32_t *points,
                             size_t count)
{
    const uint32_t **sorted = ks_alloc(count, sizeof *sorted);
    for (size_t i = 0; i < count; i++)
        sorted[i] = &points[i * param_count];
    qsort_r(sorted, count, sizeof *sorted, order_points, &param_count);
    ks_diagram diagram = ks_diagram_empty();
    ks_diagram_writer writer = {.diagram = &diagram};
    diagram.root = node_of_points(&writer, sorted, count, 0, param_count);
    ks_diagram_writer_free(&writer);
    free(sorted);
    return ks_space_of_diagram(values, param_count, &diagram);
}

ks_space *ks_space_of_diagram(const ks_value *values, size_t param_count, const ks_diagram *diagram)
{
    ks_space *space = new_space(values, param_count);
    space->diagram = *diagram;
    space->size = ks_diagram_paths(&space->diagram);
    index_choices(space);
    ks_space_unrank(space, 0, space->first);
    return space;
}

ks_space *ks_space_share(ks_space *space)
{
    space->sharers++;
    return space;
}

void ks_space_destroy(ks_space *space)
{
    if (!space || space->sharers-- > 0)
        return;
    ks_orders_destroy(space->orders);
    ks_space_tables_destroy(space->tables);
    ks_diagram_free(&space->diagram);
    ks_arena_free(&space->arena);
    free(space);
}

double ks_space_size(const ks_space *space, bool *exact)
{
    if (exact)
        *exact = space->exact;
    return space->size;
}

double ks_space_total(const ks_space *const *spaces, size_t count, bool *exact)
{
    double total = 0;
    *exact = true;
    for (size_t i = 0; i < count; i++) {
        total += spaces[i]->size;
        *exact = *exact && spaces[i]->exact;
    }
    return total;
}

void ks_space_first(const ks_space *space, uint32_t *point)
{
    memcpy(point, space->first, space->param_count * sizeof *point);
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

ks_space_tables *ks_space_tables_of(const ks_space *space)
{
    return space->tables;
}

ks_space_parts ks_space_parts_of(const ks_space *space)
{
    return (ks_space_parts){&space->diagram, space->checks.job ? &space->checks : NULL, space->work,
                            space->orders};
}
