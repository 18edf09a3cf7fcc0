#include "variant/parts.h"

#include "variant/arguments.h"
#include "variant/view_rules.h"

/* Structs that each hold the last one twice would double without end. */
enum { MAX_PARTS = 8192 };

typedef struct {
    const ks_job *job;
    const ks_value *slots;
    ks_arena *arena;
    ks_parts *parts;
    size_t capacity;
    ks_error *err;
} lister;

static bool add(lister *l, ks_part part)
{
    ks_parts *parts = l->parts;
    if (parts->count == MAX_PARTS)
        return ks_fail(l->err, KS_BAD_INPUT,
                       "%s: '%s' takes the arguments past the limit of %d items; pass an array",
                       part.argument->where, part.name, MAX_PARTS);
    parts->items =
        ks_arena_grow(l->arena, parts->items, &l->capacity, parts->count + 1, sizeof part);
    parts->items[parts->count++] = part;
    return true;
}

static bool add_numbers(lister *l, ks_part part)
{
    part.kind = KS_PART_NUMBER;
    if (!ks_argument_value(part.argument, l->slots, l->arena, &part.type, &part.value, l->err))
        return false;
    if (!part.argument->size.expr)
        return add(l, part);
    size_t bytes = part.type.lanes * ks_scalar_bytes(part.type.scalar);
    ks_part group = {KS_PART_GROUP, part.name, part.argument,
                     .item_count = part.value.size / bytes};
    bool ok = add(l, group);
    for (size_t i = 0; ok && i < group.item_count; i++) {
        ks_part item = part;
        item.name = ks_arena_format(l->arena, "%s.%zu", part.name, i);
        item.value = (ks_bytes){(const char *)part.value.data + i * bytes, bytes};
        ok = add(l, item);
    }
    return ok;
}

/* An alias of an array, or a view. */
static bool add_place(lister *l, ks_part part)
{
    ks_plan_buffer array;
    if (!ks_argument_array(l->job, &l->job->arguments[part.array], l->slots, l->arena, &array,
                           l->err) ||
        !ks_argument_offset(part.argument, &array, l->slots, l->arena, &part.offset_bytes, l->err))
        return false;
    part.kind = KS_PART_ADDRESS;
    part.type = array.type;
    if (!part.argument->view)
        return add(l, part);
    ks_view *view = ks_arena_alloc(l->arena, 1, sizeof *view);
    if (!ks_view_eval(part.argument, &array, part.offset_bytes, l->slots, l->arena, view, l->err))
        return false;
    part.kind = KS_PART_VIEW;
    part.type = view->type;
    part.view = view;
    return add(l, part);
}

static bool add_argument(lister *l, const char *name, const ks_argument *argument)
{
    const ks_job *job = l->job;
    ks_part part = {KS_PART_NONE, name, argument, .item_count = argument->field_count};
    if (argument->target) {
        part.array = ks_argument_index(job, &(ks_kernel){0}, argument->target);
        const ks_argument *target = &job->arguments[part.array];
        return target->is_array ? add_place(l, part) : add_argument(l, name, target);
    }
    if (argument->is_array) {
        part.kind = KS_PART_ADDRESS;
        part.array = (size_t)(argument - job->arguments);
        return ks_argument_type(argument, l->slots, l->arena, &part.type, l->err) && add(l, part);
    }
    if (argument->form == KS_FORM_NUMBERS)
        return add_numbers(l, part);
    part.kind = argument->form == KS_FORM_STRUCT ? KS_PART_GROUP : KS_PART_NONE;
    bool ok = add(l, part);
    for (size_t i = 0; ok && i < argument->field_count; i++)
        ok = add_argument(l, argument->fields[i].name, &argument->fields[i]);
    return ok;
}

bool ks_parts_of(const ks_job *job, const ks_value *slots, ks_arena *arena, ks_parts *parts,
                 ks_error *err)
{
    lister l = {.job = job, .slots = slots, .arena = arena, .parts = parts, .err = err};
    *parts = (ks_parts){0};
    bool ok = true;
    for (size_t i = 0; ok && i < job->argument_count; i++)
        ok = add_argument(&l, job->arguments[i].name, &job->arguments[i]);
    return ok;
}
