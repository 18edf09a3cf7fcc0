#include "store/scorer.h"

#include "base/suggest.h"

#include <math.h>
#include <stdlib.h>

typedef enum { PARAM, CONSTANT, METRIC, COLUMN, WORKLOAD_NAME, DEVICE_NAME } origin;

/* Where a name's value comes from. */
typedef struct {
    origin from;
    size_t index, lane;
    const ks_expr *expr; /* of a metric that has one */
} slot_source;

/* The slots to fill, in an order in which each metric follows what it uses. */
typedef struct formula {
    struct formula *next;
    const ks_expr *expr;
    size_t *steps, step_count;
} formula;

typedef enum { UNSEEN, OPEN, PLANNED } mark;

struct ks_scorer {
    const ks_manifest *manifest;
    const char **names;
    slot_source *sources;
    ks_value *slots;
    size_t slot_count, first_metric;
    formula *all_metrics, **objectives, *parsed;
    double *metrics;
    ks_column_set columns;
    ks_arena arena, scratch;
};

/* The first use of a name hides later ones. */
static void add_slot(ks_scorer *scorer, const char *name, slot_source source)
{
    bool is_taken = ks_name_index(name, scorer->names, scorer->slot_count) < scorer->slot_count;
    scorer->names[scorer->slot_count] = is_taken ? NULL : name;
    scorer->sources[scorer->slot_count++] = source;
}

static void add_columns(ks_scorer *scorer, size_t first, size_t end)
{
    for (size_t i = first; i < end; i++)
        for (size_t lane = 0; lane < ks_columns[i].lanes; lane++)
            add_slot(scorer, ks_column_lane_name(&ks_columns[i], lane, &scorer->arena),
                     (slot_source){COLUMN, .index = i, .lane = lane});
}

static void name_slots(ks_scorer *scorer)
{
    const ks_manifest *manifest = scorer->manifest;
    size_t most = manifest->param_count + manifest->constant_count + manifest->metric_count +
                  3 * KS_COLUMN_COUNT + 2;
    scorer->names = (const char **)ks_arena_alloc(&scorer->arena, most, sizeof *scorer->names);
    scorer->sources = ks_arena_alloc(&scorer->arena, most, sizeof *scorer->sources);
    scorer->slots = ks_arena_alloc(&scorer->arena, most, sizeof *scorer->slots);
    for (size_t i = 0; i < manifest->param_count; i++)
        add_slot(scorer, manifest->params[i].name, (slot_source){PARAM, .index = i});
    for (size_t i = 0; i < manifest->constant_count; i++)
        add_slot(scorer, manifest->constants[i].name, (slot_source){CONSTANT, .index = i});
    /* A metric hides a later column, since an older file may have one of that name. */
    add_columns(scorer, 0, KS_FIRST_RELEASE_COLUMNS);
    add_slot(scorer, "workload_name", (slot_source){.from = WORKLOAD_NAME});
    scorer->first_metric = scorer->slot_count;
    for (size_t i = 0; i < manifest->metric_count; i++)
        add_slot(scorer, manifest->metrics[i].name, (slot_source){METRIC, .index = i});
    add_columns(scorer, KS_FIRST_RELEASE_COLUMNS, KS_COLUMN_COUNT);
    add_slot(scorer, "device_name", (slot_source){.from = DEVICE_NAME});
}

/* Metrics and objectives are worked out where the device's name, the last slot, is not known. */
static const ks_expr *parse(ks_scorer *scorer, const char *text, bool with_device, ks_error *err)
{
    ks_scope scope = {scorer->names, scorer->slot_count - !with_device};
    return ks_expr_parse(&scorer->arena, text, scope, err);
}

static bool blame(ks_error *err, const char *where, const char *what, const char *name)
{
    ks_error_prefix(err, "%s '%s'", what, name);
    if (where && where[0])
        ks_error_prefix(err, "%s", where);
    return false;
}

static bool blame_metric(const ks_scorer *scorer, size_t index, ks_error *err)
{
    const ks_metric *metric = &scorer->manifest->metrics[index];
    return blame(err, metric->where, "metric", metric->name);
}

static bool plan_slot(ks_scorer *scorer, formula *plan, mark *marks, size_t slot, ks_error *err)
{
    const slot_source *source = &scorer->sources[slot];
    if (marks[slot] == PLANNED)
        return true;
    marks[slot] = OPEN;
    for (size_t used = 0; source->expr && used < scorer->slot_count; used++) {
        if (!ks_expr_uses(source->expr, used))
            continue;
        if (marks[used] == OPEN) {
            ks_error_set(err, KS_BAD_INPUT, "it uses '%s', and so itself; break the cycle",
                         scorer->names[used]);
            return blame_metric(scorer, source->index, err);
        }
        if (!plan_slot(scorer, plan, marks, used, err))
            return false;
    }
    if (source->from == COLUMN)
        scorer->columns |= (ks_column_set)1 << source->index % KS_COLUMN_SET_BITS;
    marks[slot] = PLANNED;
    plan->steps[plan->step_count++] = slot;
    return true;
}

/* Plans an expression, or all metrics when it is NULL. Only the latter can meet a cycle. */
static formula *plan_formula(ks_scorer *scorer, const ks_expr *expr, ks_error *err)
{
    formula *plan = ks_arena_alloc(&scorer->arena, 1, sizeof *plan);
    plan->expr = expr;
    plan->steps = ks_arena_alloc(&scorer->arena, scorer->slot_count, sizeof *plan->steps);
    mark *marks = ks_arena_alloc(&scorer->arena, scorer->slot_count, sizeof *marks);
    for (size_t slot = 0; slot < scorer->slot_count; slot++) {
        bool wanted = expr ? ks_expr_uses(expr, slot) : scorer->sources[slot].from == METRIC;
        if (wanted && !plan_slot(scorer, plan, marks, slot, err))
            return NULL;
    }
    return plan;
}

static bool parse_metrics(ks_scorer *scorer, ks_error *err)
{
    for (size_t i = 0; i < scorer->manifest->metric_count; i++) {
        const char *text = scorer->manifest->metrics[i].text;
        size_t slot = scorer->first_metric + i;
        if (!text[0])
            continue;
        if (!scorer->names[slot])
            ks_error_set(err, KS_BAD_INPUT,
                         "a parameter, constant, column or metric has that name; choose another");
        else
            scorer->sources[slot].expr = parse(scorer, text, false, err);
        if (!scorer->sources[slot].expr)
            return blame_metric(scorer, i, err);
    }
    scorer->all_metrics = plan_formula(scorer, NULL, err);
    return scorer->all_metrics != NULL;
}

static bool parse_objectives(ks_scorer *scorer, ks_error *err)
{
    size_t count = scorer->manifest->objective_count;
    scorer->objectives = (formula **)ks_arena_alloc(&scorer->arena, count, sizeof(formula *));
    for (size_t i = 0; i < count; i++) {
        const ks_objective *objective = &scorer->manifest->objectives[i];
        const ks_expr *expr = parse(scorer, objective->text, false, err);
        if (!expr)
            return blame(err, objective->where, "objective", objective->text);
        scorer->objectives[i] = plan_formula(scorer, expr, err);
    }
    return count > 0 || ks_fail(err, KS_BAD_INPUT, "the job has no objective");
}

ks_scorer *ks_scorer_create(const ks_manifest *manifest, ks_error *err)
{
    ks_scorer *scorer = ks_alloc(1, sizeof *scorer);
    scorer->manifest = manifest;
    scorer->metrics = ks_arena_alloc(&scorer->arena, manifest->metric_count, sizeof(double));
    name_slots(scorer);
    if (parse_metrics(scorer, err) && parse_objectives(scorer, err))
        return scorer;
    ks_scorer_destroy(scorer);
    return NULL;
}

void ks_scorer_destroy(ks_scorer *scorer)
{
    if (!scorer)
        return;
    ks_arena_free(&scorer->scratch);
    ks_arena_free(&scorer->arena);
    free(scorer);
}

static ks_value evaluate(ks_scorer *scorer, const ks_expr *expr)
{
    ks_value result;
    ks_error unused;
    bool ok = ks_expr_eval(expr, scorer->slots, &scorer->scratch, &result, &unused);
    return ok && result.kind != KS_STRING && result.kind != KS_LIST ? result : ks_float(NAN);
}

static ks_value value_of(ks_scorer *scorer, const slot_source *source, const ks_row *row,
                         const char *device_name)
{
    const ks_manifest *manifest = scorer->manifest;
    const ks_workload *workload = (size_t)row->workload < manifest->workload_count
                                      ? &manifest->workloads[row->workload]
                                      : NULL;
    switch (source->from) {
    case PARAM:
        return source->index < row->param_count ? row->params[source->index] : ks_float(NAN);
    case CONSTANT:
        return workload ? workload->constants[source->index] : ks_float(NAN);
    case COLUMN:
        return ks_column_value(&ks_columns[source->index], source->lane, row);
    case WORKLOAD_NAME:
        return ks_string(workload ? workload->name : "");
    case DEVICE_NAME:
        return ks_string(device_name ? device_name : "");
    default:
        if (source->expr)
            return evaluate(scorer, source->expr);
        return ks_float(
            row->metrics && source->index < row->metric_count ? row->metrics[source->index] : NAN);
    }
}

static void fill_slots(ks_scorer *scorer, const formula *plan, const ks_row *row,
                       const char *device_name)
{
    ks_arena_reset(&scorer->scratch);
    for (size_t i = 0; i < plan->step_count; i++) {
        size_t slot = plan->steps[i];
        scorer->slots[slot] = value_of(scorer, &scorer->sources[slot], row, device_name);
    }
}

double ks_scorer_objective(ks_scorer *scorer, const ks_row *row, size_t objective)
{
    if (row->status != KS_STATUS_OK)
        return NAN;
    fill_slots(scorer, scorer->objectives[objective], row, NULL);
    return ks_value_number(evaluate(scorer, scorer->objectives[objective]->expr));
}

double ks_scorer_cost(ks_scorer *scorer, const ks_row *row)
{
    double value = ks_scorer_objective(scorer, row, 0);
    return scorer->manifest->objectives[0].maximize ? -value : value;
}

bool ks_same_score(double a, double b)
{
    return a == b || (isnan(a) && isnan(b));
}

const double *ks_scorer_metrics(ks_scorer *scorer, const ks_row *row)
{
    fill_slots(scorer, scorer->all_metrics, row, NULL);
    for (size_t i = 0; i < scorer->manifest->metric_count; i++)
        scorer->metrics[i] = ks_value_number(scorer->slots[scorer->first_metric + i]);
    return scorer->metrics;
}

const ks_expr *ks_scorer_parse(ks_scorer *scorer, const char *text, ks_error *err)
{
    const ks_expr *expr = parse(scorer, text, true, err);
    formula *plan = expr ? plan_formula(scorer, expr, err) : NULL;
    if (!plan)
        return NULL;
    plan->next = scorer->parsed;
    scorer->parsed = plan;
    return expr;
}

bool ks_scorer_eval(ks_scorer *scorer, const ks_expr *expr, const ks_row *row,
                    const char *device_name, ks_value *result, ks_error *err)
{
    const formula *plan = scorer->parsed;
    while (plan->expr != expr)
        plan = plan->next;
    fill_slots(scorer, plan, row, device_name);
    return ks_expr_eval(expr, scorer->slots, &scorer->scratch, result, err);
}

ks_column_set ks_scorer_columns(const ks_scorer *scorer)
{
    return scorer->columns;
}

bool ks_scorer_accepts(ks_value value)
{
    return ks_expr_truth(value) && !(value.kind == KS_FLOAT && isnan(value.f));
}
