#include "variant/arguments.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

static const double MAX_WHOLE = 0x1p53;

static const int64_t MAX_ELEMENTS = INT64_C(1) << 40;

bool ks_argument_type(const ks_argument *argument, const ks_value *slots, ks_arena *arena,
                      ks_type *type, ks_error *err)
{
    ks_value name;
    if (!ks_rule_eval(argument->type, slots, arena, &name, err))
        return false;
    if (name.kind != KS_STRING)
        ks_error_set(err, KS_BAD_INPUT, "'%s' is not the name of a type",
                     ks_expr_text(argument->type.expr));
    else if (ks_type_parse(name.s, type, err))
        return true;
    ks_error_prefix(err, "%s: the type of '%s'", argument->type.where, argument->name);
    return false;
}

bool ks_argument_value(const ks_argument *argument, const ks_value *slots, ks_arena *arena,
                       ks_type *type, ks_bytes *bytes, ks_error *err)
{
    ks_value value;
    int64_t size = 1;
    if (!ks_argument_type(argument, slots, arena, type, err) ||
        !ks_rule_integer(argument->size, slots, arena, &size, err) ||
        !ks_rule_eval(argument->value, slots, arena, &value, err))
        return false;
    if (size < 1 || size > KS_MAX_VALUE_BYTES)
        return ks_fail(err, KS_BAD_INPUT,
                       "%s: the size of '%s' is %" PRId64 "; it must be from 1 to %d",
                       argument->where, argument->name, size, KS_MAX_VALUE_BYTES);
    uint64_t count = (uint64_t)size * type->lanes;
    void *items = ks_arena_alloc(arena, count, ks_scalar_bytes(type->scalar));
    *bytes = (ks_bytes){items, count * ks_scalar_bytes(type->scalar)};
    bool fits = value.kind != KS_LIST || value.count == count;
    for (size_t i = 0; fits && i < count; i++)
        fits =
            ks_scalar_store(type->scalar, items, i, value.kind == KS_LIST ? value.items[i] : value);
    if (fits)
        return true;
    ks_buf shown = {0};
    ks_value_print(&shown, value);
    ks_error_set(err, KS_BAD_INPUT,
                 "%s: the value of '%s' is %.200s, which does not fit in %" PRIu64
                 " %s; change the value or the type",
                 argument->value.where, argument->name, ks_buf_text(&shown), count,
                 ks_scalar_name(type->scalar));
    ks_buf_free(&shown);
    return false;
}

static bool eval_count(const ks_argument *argument, const ks_value *slots, ks_arena *arena,
                       ks_plan_buffer *buffer, ks_error *err)
{
    const ks_fill *file = argument->fill.kind == KS_FILL_FILE ? &argument->fill : &argument->expect;
    int64_t size = file->kind == KS_FILL_FILE ? (int64_t)(file->count / buffer->type.lanes) : 1;
    if (!ks_rule_integer(argument->size, slots, arena, &size, err))
        return false;
    if (size < 0 || size > MAX_ELEMENTS)
        return ks_fail(err, KS_BAD_INPUT,
                       "%s: the size of '%s' is %" PRId64 "; it must be from 0 to 2**40",
                       argument->where, argument->name, size);
    int64_t compared = size;
    if (!ks_rule_integer(argument->compare, slots, arena, &compared, err))
        return false;
    if (argument->compare.expr && (compared < 1 || compared > size))
        return ks_fail(err, KS_BAD_INPUT,
                       "%s: compare is %" PRId64
                       "; it must be from 1 to the size of '%s', %" PRId64,
                       argument->compare.where, compared, argument->name, size);
    buffer->count = (uint64_t)size * buffer->type.lanes;
    buffer->ignored = (uint64_t)(size - compared) * buffer->type.lanes;
    const uint64_t counts[] = {buffer->count, buffer->count - buffer->ignored};
    const ks_fill *fills[] = {&argument->fill, &argument->expect};
    /* A sum may be expected of any number of parts. */
    for (size_t i = 0; i < (argument->by_sum ? 1 : KS_COUNT(fills)); i++)
        if (fills[i]->kind == KS_FILL_FILE && fills[i]->count != counts[i])
            return ks_fail(err, KS_BAD_INPUT,
                           "%s: '%s' has %" PRIu64 " numbers, but %s holds %zu; "
                           "change the size or the file",
                           argument->where, argument->name, counts[i], fills[i]->path,
                           fills[i]->count);
    return true;
}

static ks_recipe recipe_of(const ks_job *job, const ks_fill *fill, const ks_value *slots,
                           ks_arena *arena)
{
    ks_recipe recipe = {.fill = *fill};
    if (fill->kind != KS_FILL_RULE)
        return recipe;
    recipe.text = ks_expr_text(fill->rule.expr);
    recipe.names = ks_arena_alloc(arena, job->scope.count, sizeof *recipe.names);
    recipe.values = ks_arena_alloc(arena, job->scope.count, sizeof *recipe.values);
    for (size_t slot = 0; slot + 1 < job->scope.count; slot++) {
        if (ks_expr_uses(fill->rule.expr, slot)) {
            recipe.names[recipe.name_count] = job->scope.names[slot];
            recipe.values[recipe.name_count++] = slots[slot];
        }
    }
    return recipe;
}

static bool check_range(const ks_argument *argument, ks_scalar scalar, ks_error *err)
{
    const ks_fill *fill = &argument->fill;
    uint64_t element = 0;
    return fill->kind != KS_FILL_UNIFORM || ks_scalar_is_float(scalar) ||
           (fmax(-fill->low, fill->high) <= MAX_WHOLE && fill->low == floor(fill->low) &&
            fill->high == floor(fill->high) &&
            ks_scalar_store(scalar, &element, 0, ks_int((int64_t)fill->low)) &&
            ks_scalar_store(scalar, &element, 0, ks_int((int64_t)fill->high))) ||
           ks_fail(err, KS_BAD_INPUT,
                   "%s: the ends of uniform, %g and %g, must be whole numbers within 2**53 that "
                   "fit in %s, which '%s' holds",
                   argument->where, fill->low, fill->high, ks_scalar_name(scalar), argument->name);
}

bool ks_argument_array(const ks_job *job, const ks_argument *argument, const ks_value *slots,
                       ks_arena *arena, ks_plan_buffer *buffer, ks_error *err)
{
    *buffer = (ks_plan_buffer){
        .name = argument->name,
        .kind = KS_BUFFER_ARRAY,
        .access = argument->access,
        .is_on_host = argument->is_on_host,
        .by_sum = argument->by_sum,
        .fill = recipe_of(job, &argument->fill, slots, arena),
        .expect = recipe_of(job, &argument->expect, slots, arena),
        .rtol = argument->rtol,
        .atol = argument->atol,
    };
    return ks_argument_type(argument, slots, arena, &buffer->type, err) &&
           check_range(argument, buffer->type.scalar, err) &&
           eval_count(argument, slots, arena, buffer, err);
}

bool ks_argument_offset(const ks_argument *argument, const ks_plan_buffer *array,
                        const ks_value *slots, ks_arena *arena, uint64_t *bytes, ks_error *err)
{
    int64_t offset = 0;
    if (!ks_rule_integer(argument->offset, slots, arena, &offset, err))
        return false;
    uint64_t size = array->count / KS_MAX(array->type.lanes, 1);
    *bytes = (uint64_t)offset * array->type.lanes * ks_scalar_bytes(array->type.scalar);
    return (offset >= 0 && (uint64_t)offset <= size) ||
           ks_fail(err, KS_BAD_INPUT,
                   "%s: the offset is %" PRId64 ", but '%s' has %" PRIu64 " elements",
                   argument->offset.where, offset, array->name, size);
}

size_t ks_argument_count(const ks_job *job, const ks_kernel *kernel)
{
    return job->argument_count + kernel->argument_count + job->symbol_count;
}

const ks_argument *ks_argument_at(const ks_job *job, const ks_kernel *kernel, size_t index)
{
    if (index < job->argument_count)
        return &job->arguments[index];
    index -= job->argument_count;
    return index < kernel->argument_count ? &kernel->arguments[index]
                                          : &job->symbols[index - kernel->argument_count];
}

size_t ks_argument_index(const ks_job *job, const ks_kernel *kernel, const char *name)
{
    size_t index = 0;
    while (index < job->argument_count + kernel->argument_count &&
           strcmp(ks_argument_at(job, kernel, index)->name, name) != 0)
        index++;
    return index;
}

static bool refers_to(const ks_argument *argument, const char *name)
{
    bool found = argument->target && strcmp(argument->target, name) == 0;
    for (size_t i = 0; !found && i < argument->field_count; i++)
        found = refers_to(&argument->fields[i], name);
    return found;
}

bool ks_argument_is_held(const ks_job *job, const char *name)
{
    bool found = false;
    for (size_t i = 0; !found && i < job->argument_count + job->symbol_count; i++)
        found = refers_to(ks_argument_at(job, &(ks_kernel){0}, i), name);
    return found;
}

bool ks_argument_uses(const ks_argument *a, size_t slot)
{
    const ks_rule own[] = {a->type,        a->size,    a->value, a->fill.rule,
                           a->expect.rule, a->compare, a->offset};
    bool used = false;
    for (size_t i = 0; i < KS_COUNT(own); i++)
        used = used || ks_expr_uses(own[i].expr, slot);
    for (size_t i = 0; i < a->field_count; i++)
        used = used || ks_argument_uses(&a->fields[i], slot);
    if (!a->view)
        return used;
    for (size_t i = 0; i < KS_CHOICE_COUNT; i++)
        used = used || ks_expr_uses(a->view->choices[i].expr, slot);
    return used || ks_expr_uses(a->view->shape.expr, slot) ||
           ks_expr_uses(a->view->strides.expr, slot) || ks_expr_uses(a->view->box.expr, slot);
}

bool ks_arguments_use(const ks_job *job, size_t slot)
{
    for (size_t i = 0; i < ks_argument_count(job, &job->kernel); i++)
        if (ks_argument_uses(ks_argument_at(job, &job->kernel, i), slot))
            return true;
    return false;
}

/* The arguments that a kernel reaches, each marked once. */
typedef struct {
    const ks_job *job;
    const ks_kernel *kernel;
    bool *marks;
} reach;

static void mark(const reach *r, size_t index);

static void mark_targets(const reach *r, const ks_argument *argument)
{
    if (argument->target)
        mark(r, ks_argument_index(r->job, r->kernel, argument->target));
    for (size_t i = 0; i < argument->field_count; i++)
        mark_targets(r, &argument->fields[i]);
}

static void mark(const reach *r, size_t index)
{
    if (r->marks[index])
        return;
    r->marks[index] = true;
    mark_targets(r, ks_argument_at(r->job, r->kernel, index));
}

bool ks_arguments_shape_answer(const ks_job *job, size_t slot)
{
    const ks_kernel *kernel = job->reference ? &job->reference->kernel : &job->kernel;
    size_t count = ks_argument_count(job, kernel);
    reach r = {job, kernel, ks_alloc(count, sizeof(bool))};
    bool takes_all = kernel->step_count == 0;
    for (size_t s = 0; s < kernel->step_count; s++) {
        const ks_step_rule *step = &kernel->steps[s];
        for (size_t i = 0; step->name && i < step->argument_count; i++) {
            takes_all = takes_all || !step->arguments[i][0];
            if (step->arguments[i][0])
                mark(&r, ks_argument_index(job, kernel, step->arguments[i]));
        }
    }
    for (size_t i = 0; i < count; i++)
        if (takes_all || i >= count - job->symbol_count ||
            ks_access_is_output(ks_argument_at(job, kernel, i)->access))
            mark(&r, i);
    bool used = false;
    for (size_t i = 0; i < count; i++)
        used = used || (r.marks[i] && ks_argument_uses(ks_argument_at(job, kernel, i), slot));
    free(r.marks);
    return used;
}
