/* Makes a space from a job or from a list of points. */
#include "space/private.h"

#include <stdlib.h>
#include <string.h>

enum { USUAL_WORK = 1 << 27, PATIENT_WORK = 1 << 30, ENOUGH_HITS = 1 << 14, MOST_DRAWS = 1 << 23 };

#define MOST_COMBINATIONS 1e300

static ks_space *new_space(const ks_value *lists, size_t param_count)
{
    ks_space *space = ks_alloc(1, sizeof *space);
    *space = (ks_space){.lists = lists, .param_count = param_count, .exact = true};
    space->first = ks_alloc(param_count, sizeof *space->first);
    return space;
}

static bool leaves_nothing(const ks_job *job, size_t workload, size_t restriction_count)
{
    ks_checks checks = ks_checks_of(job, workload, restriction_count);
    uint32_t *witness = ks_alloc(job->param_count, sizeof *witness);
    ks_diagram diagram = ks_diagram_plan(&checks, USUAL_WORK, witness, &(ks_build_report){0});
    bool empty = diagram.root == KS_NO_PATH;
    ks_diagram_free(&diagram);
    free(witness);
    ks_checks_free(&checks);
    return empty;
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
    uint32_t *point = ks_alloc(space->param_count, sizeof *point);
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
    free(point);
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
    space->checks = ks_checks_of(job, workload, job->restriction_count);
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
    ks_space_index_choices(space);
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
        ks_writer_add_edge(writer, points[from][param], child);
    }
    return ks_writer_close_node(writer, param, first);
}

ks_space *ks_space_of_points(const ks_value *values, size_t param_count, const uint32_t *points,
                             size_t count)
{
    ks_space *space = new_space(values, param_count);
    const uint32_t **sorted = ks_alloc(count, sizeof *sorted);
    for (size_t i = 0; i < count; i++)
        sorted[i] = &points[i * param_count];
    qsort_r(sorted, count, sizeof *sorted, order_points, &param_count);
    space->diagram = ks_diagram_empty();
    ks_diagram_writer writer = {.diagram = &space->diagram};
    space->diagram.root = node_of_points(&writer, sorted, count, 0, param_count);
    ks_writer_free(&writer);
    free(sorted);
    space->size = ks_diagram_paths(&space->diagram);
    ks_space_index_choices(space);
    ks_space_unrank(space, 0, space->first);
    return space;
}

void ks_space_destroy(ks_space *space)
{
    if (!space)
        return;
    for (size_t p = 0; space->choices && p < space->param_count; p++)
        free(space->choices[p].values);
    free(space->choices);
    free(space->first);
    ks_diagram_free(&space->diagram);
    ks_checks_free(&space->checks);
    free(space);
}
