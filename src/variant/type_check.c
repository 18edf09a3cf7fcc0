#include "variant/type_check.h"

#include "variant/arguments.h"

#include <string.h>

static const char *type_text(ks_type type, ks_arena *arena)
{
    const char *name = ks_scalar_name(type.scalar);
    return type.lanes > 1 ? ks_arena_format(arena, "%u-lane %s", type.lanes, name) : name;
}

/* Zeros mean the same in every type, and nobody reads this array's results as the job's type. */
static bool is_blank(const ks_plan_buffer *array)
{
    const ks_recipe *recipe = &array->fill;
    bool is_zero = recipe->fill.kind == KS_FILL_NONE ||
                   (recipe->fill.kind == KS_FILL_RULE && !recipe->text[strspn(recipe->text, "0.")]);
    return is_zero && !ks_buffer_is_output(array);
}

static bool is_zero(ks_bytes value)
{
    const uint8_t *bytes = value.data;
    for (size_t i = 0; i < value.size; i++)
        if (bytes[i])
            return false;
    return true;
}

static const char *advice_for(const char *mend, const char *key, const char *name, ks_arena *arena)
{
    return ks_arena_format(arena,
                           "%s, or change the order. To pass its bits on purpose, wrap it in a "
                           "struct: `fields: [{%s: %s}]`",
                           mend, key, name);
}

static const char *change_type(ks_param_type param, ks_arena *arena)
{
    /* A job does not know every spelling of a plain type, such as `long unsigned`. */
    return ks_arena_format(arena, "make its type %s",
                           param.element.lanes > 1 ? param.name
                                                   : ks_scalar_name(param.element.scalar));
}

static bool array_clashes(const ks_plan_buffer *array, ks_param_type param, ks_arena *arena,
                          ks_type_clash *clash)
{
    if (!ks_misreads_array(param, array->type) || (param.pointers > 0 && is_blank(array)))
        return false;
    const char *mend = param.pointers == 0   ? "give it a `value` in place of a `size`"
                       : param.pointers == 1 ? change_type(param, arena)
                                             : "make its type uint64";
    clash->given = ks_arena_format(arena, "an array of %s", type_text(array->type, arena));
    clash->advice = advice_for(mend, "array", array->name, arena);
    return true;
}

static bool value_clashes(const ks_passed_argument *passed, const ks_argument *origin,
                          ks_param_type param, ks_arena *arena, ks_type_clash *clash)
{
    /* An alias is laid out as bare bytes. Its type is found again, unless repeats change it. */
    ks_type type = passed->buffer->type;
    ks_error ignored;
    if (origin != passed->argument &&
        (ks_expr_uses(origin->type.expr, passed->job->scope.count - 1) ||
         !ks_argument_type(origin, passed->slots, arena, &type, &ignored)))
        return false;
    if (!ks_misreads_value(param, type) || is_zero(passed->buffer->value))
        return false;
    const char *mend =
        param.pointers ? "give it a `size` in place of a `value`" : change_type(param, arena);
    clash->given = ks_arena_format(arena, "a scalar of type %s", type_text(type, arena));
    clash->advice = advice_for(mend, "argument", origin->name, arena);
    return true;
}

static const ks_argument *origin_of(const ks_passed_argument *passed)
{
    const ks_argument *origin = passed->argument;
    while (origin->form == KS_FORM_ALIAS)
        origin = ks_argument_at(passed->job, passed->kernel,
                                ks_argument_index(passed->job, passed->kernel, origin->target));
    return origin;
}

bool ks_types_clash(const ks_passed_argument *passed, ks_param_type param, ks_arena *arena,
                    ks_type_clash *clash)
{
    const ks_argument *origin = origin_of(passed);
    const ks_plan_buffer *buffer = passed->buffer;
    bool clashes = false;
    if (origin->is_array) {
        clashes = array_clashes(buffer->link_count ? &passed->plan->buffers[buffer->links->buffer]
                                                   : buffer,
                                param, arena, clash);
    } else if (origin->form == KS_FORM_NUMBERS) {
        clashes = value_clashes(passed, origin, param, arena, clash);
    } else if (origin->form == KS_FORM_TEXTURE || origin->form == KS_FORM_SURFACE) {
        clashes = ks_misreads_handle(param);
        clash->given = origin->form == KS_FORM_TEXTURE ? "a texture" : "a surface";
        clash->advice = "pass the array itself, or change the order";
    }
    if (clashes)
        clash->taken = ks_param_type_text(param, arena);
    return clashes;
}
