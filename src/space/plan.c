#include "space/plan.h"

#include <math.h>

enum { QUICK_WORK = 1 << 22, TRIAL_DRAWS = 4096, DENSE_HITS = TRIAL_DRAWS / 64 };

typedef struct {
    ks_checks *all;
    uint32_t *order; /* its parameters */
    size_t count;
    ks_check **checks;
    size_t check_count;
    bool *member; /* for each of the job's parameters */
} group;

/* How many combinations there are of a check's parameters, leaving out any that are `chosen`. */
static double width_of(const ks_checks *all, const ks_check *check, const bool *chosen)
{
    double width = 1;
    for (size_t i = 0; i < check->param_count; i++)
        if (!chosen || !chosen[check->params[i]])
            width *= (double)all->domains[check->params[i]].count;
    return width;
}

static size_t count_members(const ks_check *check, const bool *member)
{
    size_t count = 0;
    for (size_t i = 0; i < check->param_count; i++)
        count += member[check->params[i]];
    return count;
}

/* Grows a group from one parameter, each time by the check that adds the fewest combinations. */
static void gather(group *g, uint32_t start)
{
    g->count = g->check_count = 0;
    g->order[g->count++] = start;
    g->member[start] = true;
    for (;;) {
        const ks_check *next = NULL;
        double least = INFINITY;
        for (size_t c = 0; c < g->all->check_count; c++) {
            const ks_check *check = &g->all->checks[c];
            size_t members = count_members(check, g->member);
            double width = width_of(g->all, check, g->member);
            if (members > 0 && members < check->param_count && width < least) {
                next = check;
                least = width;
            }
        }
        if (!next)
            break;
        for (size_t i = 0; i < next->param_count; i++) {
            if (!g->member[next->params[i]])
                g->order[g->count++] = next->params[i];
            g->member[next->params[i]] = true;
        }
    }
    for (size_t c = 0; c < g->all->check_count; c++)
        for (size_t i = 0; g->all->checks[c].param_count > 0 && i < g->count; i++)
            if (g->all->checks[c].params[0] == g->order[i])
                g->checks[g->check_count++] = &g->all->checks[c];
}

/* A parameter of the narrowest check that is not yet in a group, else the last that is in none. */
static bool find_start(const group *g, uint32_t *start)
{
    double least = INFINITY;
    for (size_t c = 0; c < g->all->check_count; c++) {
        const ks_check *check = &g->all->checks[c];
        double width = width_of(g->all, check, NULL);
        if (check->param_count > 0 && !g->member[check->params[0]] && width < least) {
            least = width;
            *start = check->params[0];
        }
    }
    for (size_t p = g->all->job->param_count; isinf(least) && p-- > 0;) {
        *start = (uint32_t)p;
        least = g->member[p] ? INFINITY : 0;
    }
    return !isinf(least);
}

static void defer_wider_than(const group *g, double width)
{
    for (size_t c = 0; c < g->check_count; c++)
        g->checks[c]->deferred = width_of(g->all, g->checks[c], NULL) > width;
}

/* Defers more and more of the widest checks, until the rest can be built in. */
static void extend_loosely(ks_diagram *diagram, const group *g, ks_build_report *report)
{
    static const double widths[] = {0x1p20, 0x1p14, 0x1p8};
    for (size_t i = 0; i < KS_COUNT(widths); i++) {
        defer_wider_than(g, widths[i]);
        if (ks_diagram_extend(diagram, g->all, g->order, g->count, QUICK_WORK, NULL, report))
            return;
    }
    defer_wider_than(g, -1);
    for (size_t i = g->count; i-- > 0;)
        ks_diagram_extend(diagram, g->all, &g->order[i], 1, UINT64_MAX, NULL, report);
}

/* Whether the group has so many points that more work is hopeless. A sparse one is worth the try,
 * since testing candidates would find its points slowly. */
static bool is_vast(const group *g, double max_work)
{
    ks_diagram loose = ks_diagram_empty();
    extend_loosely(&loose, g, &(ks_build_report){0});
    ks_tester tester;
    ks_tester_start(&tester, g->all);
    uint32_t *point = ks_arena_alloc(g->all->arena, g->all->job->param_count, sizeof *point);
    ks_rng rng = {0};
    size_t hits = 0;
    for (int draw = 0; draw < TRIAL_DRAWS && ks_diagram_paths(&loose) > max_work; draw++) {
        ks_diagram_draw(&loose, &rng, point);
        for (size_t i = 0; i < g->count; i++)
            tester.slots[g->order[i]] = g->all->lists[g->order[i]].items[point[g->order[i]]];
        size_t passed = 0;
        while (passed < g->check_count && ks_tester_judge(&tester, g->checks[passed]) != KS_FAILS)
            passed++;
        hits += passed == g->check_count;
    }
    ks_tester_free(&tester);
    ks_diagram_free(&loose);
    defer_wider_than(g, INFINITY);
    return hits >= DENSE_HITS;
}

static void extend(ks_diagram *diagram, const group *g, uint64_t max_work, uint32_t *witness,
                   ks_build_report *report)
{
    if (ks_diagram_extend(diagram, g->all, g->order, g->count, QUICK_WORK, witness, report))
        return;
    if (is_vast(g, (double)max_work / 2) ||
        !ks_diagram_extend(diagram, g->all, g->order, g->count, max_work, witness, report))
        extend_loosely(diagram, g, report);
}

ks_diagram ks_diagram_plan(ks_checks *checks, uint64_t max_work, uint32_t *witness,
                           ks_build_report *report)
{
    size_t param_count = checks->job->param_count;
    group g = {.all = checks};
    g.order = ks_arena_alloc(checks->arena, param_count, sizeof *g.order);
    g.checks = ks_arena_alloc(checks->arena, checks->check_count, sizeof *g.checks);
    g.member = ks_arena_alloc(checks->arena, param_count, sizeof *g.member);
    bool *fixed = ks_arena_alloc(checks->arena, param_count, sizeof *fixed);
    ks_diagram diagram = ks_diagram_empty();
    diagram.root = checks->impossible ? KS_NO_PATH : 0;
    for (uint32_t start = 0; diagram.root != KS_NO_PATH && find_start(&g, &start);) {
        gather(&g, start);
        bool raised_before = report->raised;
        extend(&diagram, &g, max_work, raised_before ? NULL : witness, report);
        for (size_t i = 0; i < g.count; i++)
            fixed[g.order[i]] = report->raised && !raised_before;
    }
    /* A point that raises in one group is completed with values that pass in the others. */
    if (diagram.root != KS_NO_PATH) {
        uint32_t *first = ks_arena_alloc(checks->arena, param_count, sizeof *first);
        ks_diagram_unrank(&diagram, 0, first);
        for (size_t p = 0; p < param_count; p++)
            witness[p] = fixed[p] ? witness[p] : first[p];
    }
    return diagram;
}
