/* A depth-first search that makes each check as soon as its parameters are chosen, or sooner if
 * their bounds decide it, and remembers its results by the chosen values that later checks need. */
#include "space/build.h"

#include <string.h>

enum {
    MOST_NODES = 1 << 19,
    MOST_NEW_EDGES = 1 << 22,
    MOST_REMEMBERED = 1 << 19,
    MOST_VERDICTS = 1 << 22,
    WORTH_A_LOOK_AHEAD = 8, /* combinations that it could rule out */
    REWARD = 16,
    IDLE_VISITS = 31,
    WORK_OF_AN_ERROR = 32,
};

/* A check that uses fewer parameters than its level needs meets the same values again and again. */
typedef struct {
    const ks_check *check;
    uint8_t *verdicts; /* for each combination of its parameters, 0 or a verdict plus 1; or NULL */
} step;

/* A later check that a level's value may already make hopeless. Looking costs a credit, and ruling
 * something out earns some. One that has none left is tried only now and then. */
typedef struct {
    const ks_check *check;
    int64_t credit;
} lookout;

typedef struct {
    uint32_t param;
    step *steps; /* the checks that this level completes */
    size_t step_count;
    lookout *ahead;
    size_t ahead_count;
    uint32_t *needed; /* earlier parameters that this level or a later one checks */
    size_t needed_count;
    bool remembers; /* a parameter has just dropped out of `needed`, so visits may repeat */
} level;

typedef struct {
    const ks_checks *checks;
    level *levels;
    size_t level_count;
    ks_diagram_writer writer;
    ks_diagram before;
    ks_tester tester;
    ks_bounds *bounds; /* of each slot: one value if it is chosen, else its domain */
    ks_map memory;
    uint32_t *point, *witness;
    uint64_t max_work;
    ks_build_report report;
    bool gave_up;
} builder;

/* The level that completes a check, or SIZE_MAX if it is no business of these levels. */
static size_t level_of_check(const ks_check *check, const size_t *level_of_param)
{
    size_t last = check->deferred || check->param_count == 0 ? SIZE_MAX : 0;
    for (size_t i = 0; i < check->param_count; i++)
        last = KS_MAX(last, level_of_param[check->params[i]]);
    return last;
}

static void plan_looks_ahead(const ks_checks *all, const ks_check *check,
                             const size_t *level_of_param, level *levels)
{
    for (size_t i = 0; i < check->param_count; i++) {
        size_t d = level_of_param[check->params[i]];
        double combinations = 1;
        for (size_t j = 0; j < check->param_count; j++)
            if (level_of_param[check->params[j]] > d)
                combinations *= (double)all->domains[check->params[j]].count;
        if (combinations >= WORTH_A_LOOK_AHEAD)
            levels[d].ahead[levels[d].ahead_count++] = (lookout){check, REWARD};
    }
}

static level *lay_out(const ks_checks *all, const uint32_t *order, size_t count, ks_arena *arena)
{
    size_t param_count = all->job->param_count;
    level *levels = ks_arena_alloc(arena, count, sizeof *levels);
    size_t *level_of_param = ks_arena_alloc(arena, param_count, sizeof *level_of_param);
    size_t *last_need = ks_arena_alloc(arena, param_count, sizeof *last_need);
    memset(level_of_param, 0xff, param_count * sizeof *level_of_param);
    for (size_t d = 0; d < count; d++) {
        level_of_param[order[d]] = d;
        levels[d].param = order[d];
        levels[d].steps = ks_arena_alloc(arena, all->check_count, sizeof *levels[d].steps);
        levels[d].ahead = ks_arena_alloc(arena, all->check_count, sizeof *levels[d].ahead);
        levels[d].needed = ks_arena_alloc(arena, d, sizeof *levels[d].needed);
    }
    for (const ks_check *check = all->checks; check < all->checks + all->check_count; check++) {
        size_t d = level_of_check(check, level_of_param);
        if (d == SIZE_MAX)
            continue;
        levels[d].steps[levels[d].step_count++].check = check;
        plan_looks_ahead(all, check, level_of_param, levels);
        for (size_t i = 0; i < check->param_count; i++)
            last_need[check->params[i]] = KS_MAX(last_need[check->params[i]], d);
    }
    for (size_t d = 1; d < count; d++) {
        for (size_t earlier = 0; earlier < d; earlier++)
            if (last_need[order[earlier]] >= d)
                levels[d].needed[levels[d].needed_count++] = order[earlier];
        levels[d].remembers = levels[d].needed_count <= levels[d - 1].needed_count;
    }
    return levels;
}

static void add_verdict_tables(const builder *b, ks_arena *arena)
{
    double room = MOST_VERDICTS;
    for (const level *here = b->levels; here < b->levels + b->level_count; here++) {
        for (step *s = here->steps; s < here->steps + here->step_count; s++) {
            double combinations = 1;
            for (size_t i = 0; i < s->check->param_count; i++)
                combinations *= b->checks->lists[s->check->params[i]].count;
            if (s->check->param_count <= here->needed_count && combinations <= room / 2) {
                s->verdicts = ks_arena_alloc(arena, (size_t)combinations, 1);
                room -= combinations;
            }
        }
    }
}

static ks_verdict take_step(builder *b, const step *s)
{
    uint8_t unknown = 0;
    uint8_t *known = &unknown;
    if (s->verdicts) {
        size_t at = 0;
        for (const uint32_t *p = s->check->params; p < s->check->params + s->check->param_count;
             p++)
            at = at * b->checks->lists[*p].count + b->point[*p];
        known = &s->verdicts[at];
    }
    if (*known == 0) {
        *known = (uint8_t)(ks_tester_judge(&b->tester, s->check) + 1);
        b->report.work += *known - 1 == KS_RAISES ? WORK_OF_AN_ERROR : 1;
    }
    return (ks_verdict)(*known - 1);
}

static bool is_hopeless(builder *b, const level *here)
{
    b->bounds[here->param] = ks_bounds_of(b->tester.slots[here->param]);
    for (lookout *look = here->ahead; look < here->ahead + here->ahead_count; look++) {
        if (--look->credit < 0 && look->credit % IDLE_VISITS != 0)
            continue;
        b->report.work++;
        if (ks_check_is_hopeless(look->check, b->bounds)) {
            look->credit = KS_MAX(look->credit, 0) + REWARD;
            return true;
        }
    }
    return false;
}

static ks_verdict judge(builder *b, const level *here)
{
    ks_verdict result = KS_HOLDS;
    for (size_t i = 0; i < here->step_count && result != KS_FAILS; i++) {
        ks_verdict verdict = take_step(b, &here->steps[i]);
        result = verdict == KS_HOLDS ? result : verdict;
    }
    return result == KS_FAILS || is_hopeless(b, here) ? KS_FAILS : result;
}

static void note_raised(builder *b, size_t depth, uint32_t child)
{
    const ks_diagram *diagram = b->writer.diagram;
    b->report.raised = true;
    for (size_t d = 0; b->witness && d < b->level_count; d++) {
        uint32_t param = b->levels[d].param;
        b->witness[param] = b->point[param];
        if (d > depth) {
            const ks_edge *edge = &diagram->edges[diagram->nodes[child].first_edge];
            b->witness[param] = edge->value;
            child = edge->child;
        }
    }
}

static uint32_t descend(builder *b, size_t depth);

static uint32_t make_node(builder *b, size_t depth)
{
    const level *here = &b->levels[depth];
    const ks_domain *domain = &b->checks->domains[here->param];
    const ks_value *values = b->checks->lists[here->param].items;
    size_t first = b->writer.open_count;
    for (size_t i = 0; i < domain->count && !b->gave_up; i++) {
        b->point[here->param] = domain->values[i];
        b->tester.slots[here->param] = values[domain->values[i]];
        b->gave_up = ++b->report.work > b->max_work;
        ks_verdict verdict = judge(b, here);
        uint32_t child = verdict == KS_FAILS ? KS_NO_PATH : descend(b, depth + 1);
        if (child == KS_NO_PATH)
            continue;
        if (verdict == KS_RAISES && !b->report.raised)
            note_raised(b, depth, child);
        ks_diagram_add_edge(&b->writer, domain->values[i], child);
    }
    b->bounds[here->param] = b->checks->bounds[here->param];
    const ks_diagram *now = b->writer.diagram;
    b->gave_up = b->gave_up || now->node_count - b->before.node_count > MOST_NODES ||
                 now->edge_count - b->before.edge_count > MOST_NEW_EDGES;
    return ks_diagram_close_node(&b->writer, here->param, first);
}

static uint32_t descend(builder *b, size_t depth)
{
    if (depth == b->level_count)
        return b->before.root;
    const level *here = &b->levels[depth];
    if (!here->remembers)
        return make_node(b, depth);
    ks_key key = ks_key_add((ks_key){0}, depth);
    for (size_t i = 0; i < here->needed_count; i++)
        key = ks_key_add(key, b->point[here->needed[i]]);
    uint64_t node = ks_map_get(&b->memory, key);
    if (node == KS_ABSENT) {
        node = make_node(b, depth);
        if (b->memory.count < MOST_REMEMBERED)
            ks_map_put(&b->memory, key, node);
    }
    return (uint32_t)node;
}

bool ks_diagram_extend(ks_diagram *diagram, const ks_checks *checks, const uint32_t *order,
                       size_t count, uint64_t max_work, uint32_t *witness, ks_build_report *report)
{
    ks_arena arena = {0};
    builder b = {.checks = checks,
                 .level_count = count,
                 .writer = {.diagram = diagram},
                 .before = *diagram,
                 .witness = witness,
                 .max_work = max_work};
    b.levels = lay_out(checks, order, count, &arena);
    b.point = ks_arena_alloc(&arena, checks->job->param_count, sizeof *b.point);
    b.bounds = ks_arena_copy(&arena, checks->bounds, checks->job->scope.count * sizeof *b.bounds);
    add_verdict_tables(&b, &arena);
    ks_tester_start(&b.tester, checks);
    uint32_t root = descend(&b, 0);
    if (b.gave_up) {
        diagram->node_count = b.before.node_count;
        diagram->edge_count = b.before.edge_count;
    } else {
        diagram->root = root;
        report->work += b.report.work;
        report->raised = report->raised || b.report.raised;
    }
    ks_tester_free(&b.tester);
    ks_diagram_writer_free(&b.writer);
    ks_map_free(&b.memory);
    ks_arena_free(&arena);
    return !b.gave_up;
}
