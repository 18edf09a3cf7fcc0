/* Evaluates, in every workload, the rules that use no parameter: a fault in one would otherwise
 * show only once variants run, and in every one of them. */
#include "job_file/reader.h"

#include <inttypes.h>

typedef struct {
    const ks_job *job;
    size_t workload;
    ks_value *slots;
    ks_arena scratch;
    ks_error *err;
} checker;

static bool is_fixed(const checker *c, ks_rule rule)
{
    return rule.expr && !ks_uses_any(rule.expr, 0, c->job->param_count);
}

/* Leaves *count alone when the rule is not fixed. */
static bool check_count(checker *c, ks_rule rule, const char *what, int64_t least, int64_t *count)
{
    if (!is_fixed(c, rule))
        return true;
    return ks_rule_integer(rule, c->slots, &c->scratch, count, c->err) &&
           (*count >= least ||
            ks_fail(c->err, KS_BAD_INPUT, "%s: %s is %" PRId64 ", but must be at least %" PRId64,
                    rule.where, what, *count, least));
}

static bool check_launch(checker *c, const ks_launch_rule *launch)
{
    int64_t count = 0;
    for (size_t axis = 0; axis < 3; axis++)
        if (!check_count(c, launch->block[axis], "block", 1, &count) ||
            !check_count(c, launch->grid[axis], "grid", 1, &count) ||
            !check_count(c, launch->problem_size[axis], "problem_size", 1, &count) ||
            !check_count(c, launch->grid_div[axis], "grid_div", 1, &count) ||
            !check_count(c, launch->cluster[axis], "cluster", 1, &count))
            return false;
    return check_count(c, launch->shared_bytes, "shared_bytes", 0, &count);
}

static bool check_type_name(checker *c, ks_rule rule, ks_value name, ks_type *type)
{
    if (name.kind != KS_STRING)
        return ks_fail(c->err, KS_BAD_INPUT, "%s: the type '%s' does not give a type's name",
                       rule.where, ks_expr_text(rule.expr));
    if (ks_type_parse(name.s, type, c->err))
        return true;
    ks_error_prefix(c->err, "%s", rule.where);
    return false;
}

/* Leaves type->lanes at 0 when the type depends on parameters. */
static bool check_type(checker *c, ks_rule rule, ks_type *type)
{
    ks_value name;
    if (is_fixed(c, rule))
        return ks_rule_eval(rule, c->slots, &c->scratch, &name, c->err) &&
               check_type_name(c, rule, name, type);
    size_t param = ks_name_index(ks_expr_text(rule.expr), c->job->scope.names, c->job->param_count);
    if (param == c->job->param_count)
        return true;
    ks_value names = c->job->workloads[c->workload].values[param];
    ks_type each;
    for (size_t i = 0; i < names.count; i++)
        if (!check_type_name(c, rule, names.items[i], &each))
            return false;
    return true;
}

static bool check_number(checker *c, ks_rule rule, ks_value number, ks_type type)
{
    uint64_t cell;
    ks_scalar scalar = type.lanes ? type.scalar : KS_TYPE_DOUBLE;
    if (ks_scalar_store(scalar, &cell, 0, number))
        return true;
    ks_buf text = {0};
    ks_value_print(&text, number);
    ks_error_set(c->err, KS_BAD_INPUT, "%s: %.100s is not a number that %s can hold", rule.where,
                 ks_buf_text(&text), type.lanes ? ks_scalar_name(scalar) : "the type");
    ks_buf_free(&text);
    return false;
}

static bool check_value(checker *c, ks_rule rule, ks_type type)
{
    ks_value value;
    if (!is_fixed(c, rule))
        return true;
    if (!ks_rule_eval(rule, c->slots, &c->scratch, &value, c->err))
        return false;
    if (value.kind != KS_LIST)
        return check_number(c, rule, value, type);
    if (type.lanes && value.count != type.lanes)
        return ks_fail(c->err, KS_BAD_INPUT, "%s: the value has %u numbers, but its type holds %u",
                       rule.where, value.count, type.lanes);
    for (size_t i = 0; i < value.count; i++)
        if (!check_number(c, rule, value.items[i], type))
            return false;
    return true;
}

/* scalars is the length of the array, or 0 when that is not known yet. */
static bool check_fill(checker *c, const ks_argument *argument, const ks_fill *fill, ks_type type,
                       uint64_t scalars)
{
    bool is_summed = argument->by_sum && fill == &argument->expect;
    if (fill->kind == KS_FILL_FILE && scalars && fill->count != scalars && !is_summed)
        return ks_fail(c->err, KS_BAD_INPUT, "%s: '%s' holds %" PRIu64 " numbers, but %s has %zu",
                       argument->where, argument->name, scalars, fill->path, fill->count);
    if (fill->kind == KS_FILL_FILE && type.lanes && fill->count % type.lanes)
        return ks_fail(c->err, KS_BAD_INPUT, "%s: the %zu numbers of %s do not make vectors of %u",
                       argument->where, fill->count, fill->path, type.lanes);
    for (int end = 0; end < 2 && is_fixed(c, fill->rule); end++) {
        ks_value number;
        c->slots[c->job->scope.count - 1] = ks_int(end && scalars ? (int64_t)scalars - 1 : 0);
        if (!ks_rule_eval(fill->rule, c->slots, &c->scratch, &number, c->err) ||
            !check_number(c, fill->rule, number, type))
            return false;
    }
    return true;
}

static bool check_argument(checker *c, const ks_argument *argument)
{
    const int64_t most_elements = INT64_C(1) << 48;
    ks_type type = {0};
    int64_t size = 0;
    ks_arena_reset(&c->scratch);
    if (argument->form != KS_FORM_NUMBERS)
        return true; /* it is tried with a variant */
    if (!check_type(c, argument->type, &type) || !check_count(c, argument->size, "size", 1, &size))
        return false;
    if (size > most_elements)
        return ks_fail(c->err, KS_BAD_INPUT, "%s: size is %" PRId64 "; the limit is 2**48",
                       argument->size.where, size);
    uint64_t scalars = argument->size.expr ? (uint64_t)size * type.lanes : argument->fill.count;
    return check_value(c, argument->value, type) &&
           check_fill(c, argument, &argument->fill, type, scalars) &&
           check_count(c, argument->compare, "compare", 1, &size) &&
           check_fill(c, argument, &argument->expect, type, argument->compare.expr ? 0 : scalars);
}

static bool check_macro(checker *c, ks_rule rule)
{
    ks_value value;
    ks_arena_reset(&c->scratch);
    if (!is_fixed(c, rule))
        return true;
    return ks_rule_eval(rule, c->slots, &c->scratch, &value, c->err) &&
           (value.kind != KS_LIST ||
            ks_fail(c->err, KS_BAD_INPUT, "%s: a macro's value cannot be a list", rule.where));
}

static bool check_workload(checker *c)
{
    const ks_job *job = c->job;
    const ks_reference *reference = job->reference;
    bool ok = check_launch(c, &job->kernel.launch) &&
              (!reference || check_launch(c, &reference->kernel.launch));
    for (size_t i = 0; ok && i < job->define_count; i++)
        ok = check_macro(c, job->defines[i].value);
    for (size_t i = 0; ok && reference && i < job->param_count; i++)
        ok = check_macro(c, reference->params[i]);
    for (size_t i = 0; ok && reference && i < reference->define_count; i++)
        ok = check_macro(c, reference->defines[i].value);
    for (size_t i = 0; ok && i < job->argument_count; i++)
        ok = check_argument(c, &job->arguments[i]);
    for (size_t i = 0; ok && i < job->symbol_count; i++)
        ok = check_argument(c, &job->symbols[i]);
    return ok;
}

bool ks_check_rules(ks_job_reader *r)
{
    const ks_job *job = r->job;
    checker c = {.job = job, .err = r->err};
    c.slots = ks_arena_alloc(r->scratch, job->scope.count, sizeof *c.slots);
    bool ok = true;
    for (; ok && c.workload < job->workload_count; c.workload++) {
        ks_job_bind(job, c.workload, NULL, c.slots);
        ks_arena_reset(&c.scratch);
        ok = check_workload(&c);
        if (!ok && job->workload_count > 1)
            ks_error_append(r->err, " (in the workload '%s')", job->workloads[c.workload].name);
    }
    ks_arena_free(&c.scratch);
    return ok;
}
