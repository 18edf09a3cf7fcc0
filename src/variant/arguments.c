#include "variant/arguments.h"

#include <inttypes.h>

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

static bool eval_value(const ks_argument *argument, const ks_value *slots, ks_arena *arena,
                       ks_plan_buffer *buffer, ks_error *err)
{
    ks_value value;
    if (!ks_rule_eval(argument->value, slots, arena, &value, err))
        return false;
    buffer->count = buffer->type.lanes;
    bool fits = value.kind != KS_LIST || value.count == buffer->count;
    for (size_t lane = 0; fits && lane < buffer->count; lane++)
        fits = ks_scalar_store(buffer->type.scalar, buffer->value, lane,
                               value.kind == KS_LIST ? value.items[lane] : value);
    if (fits)
        return true;
    ks_buf shown = {0};
    ks_value_print(&shown, value);
    ks_error_set(err, KS_BAD_INPUT,
                 "%s: the value of '%s' is %.200s, which does not fit in %" PRIu64
                 " %s; change the value or the type",
                 argument->value.where, argument->name, ks_buf_text(&shown), buffer->count,
                 ks_scalar_name(buffer->type.scalar));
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
    buffer->count = (uint64_t)size * buffer->type.lanes;
    const ks_fill *fills[] = {&argument->fill, &argument->expect};
    for (size_t i = 0; i < KS_COUNT(fills); i++)
        if (fills[i]->kind == KS_FILL_FILE && fills[i]->count != buffer->count)
            return ks_fail(err, KS_BAD_INPUT,
                           "%s: '%s' has %" PRIu64 " numbers, but %s holds %zu; "
                           "change the size or the file",
                           argument->where, argument->name, buffer->count, fills[i]->path,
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

const ks_argument *ks_argument_at(const ks_job *job, size_t index)
{
    return index < job->argument_count ? &job->arguments[index]
                                       : &job->symbols[index - job->argument_count];
}

bool ks_arguments_eval(const ks_job *job, const ks_value *slots, ks_arena *arena, ks_plan *plan,
                       ks_error *err)
{
    plan->buffer_count = job->argument_count + job->symbol_count;
    plan->buffers = ks_arena_alloc(arena, plan->buffer_count, sizeof *plan->buffers);
    for (size_t i = 0; i < plan->buffer_count; i++) {
        const ks_argument *argument = ks_argument_at(job, i);
        ks_plan_buffer *buffer = &plan->buffers[i];
        *buffer = (ks_plan_buffer){
            .name = argument->name,
            .kind = i >= job->argument_count ? KS_BUFFER_SYMBOL
                    : argument->is_array     ? KS_BUFFER_ARRAY
                                             : KS_BUFFER_VALUE,
            .access = argument->access,
            .fill = recipe_of(job, &argument->fill, slots, arena),
            .expect = recipe_of(job, &argument->expect, slots, arena),
            .rtol = argument->rtol,
            .atol = argument->atol,
        };
        if (!ks_argument_type(argument, slots, arena, &buffer->type, err) ||
            !(argument->is_array ? eval_count : eval_value)(argument, slots, arena, buffer, err))
            return false;
    }
    return true;
}

static bool match_arguments(const ks_job *job, const ks_kernel *kernel, const ks_artifact *artifact,
                            const ks_plan *plan, ks_error *err)
{
    size_t taken =
        artifact->param_count - KS_MIN(artifact->param_count, (size_t)artifact->needs.hidden_args);
    if (taken != job->argument_count)
        return ks_fail(err, KS_BAD_INPUT,
                       "%s: the kernel '%s' takes %zu parameters, but the job gives "
                       "%zu arguments; list one for each parameter, in order",
                       kernel->where, kernel->name, taken, job->argument_count);
    for (size_t i = 0; i < taken; i++) {
        const ks_plan_buffer *buffer = &plan->buffers[i];
        bool is_array = buffer->kind == KS_BUFFER_ARRAY;
        size_t given = is_array ? sizeof(uint64_t) : ks_buffer_bytes(buffer);
        if (given != artifact->param_bytes[i])
            return ks_fail(err, KS_BAD_INPUT,
                           "%s: the argument '%s' (%s) is %zu bytes, but parameter %zu of "
                           "the kernel '%s' is %" PRIu32 " bytes; change its type, or the order",
                           job->arguments[i].where, buffer->name,
                           is_array ? "a pointer" : ks_scalar_name(buffer->type.scalar), given,
                           i + 1, kernel->name, artifact->param_bytes[i]);
    }
    return true;
}

static bool match_symbols(const ks_job *job, const ks_artifact *artifact, bool may_lack,
                          ks_plan *plan, ks_error *err)
{
    plan->buffer_count = job->argument_count;
    for (size_t i = 0; i < job->symbol_count && i < artifact->symbol_count; i++) {
        const ks_argument *symbol = &job->symbols[i];
        ks_symbol_place place = artifact->symbols[i];
        ks_plan_buffer buffer = plan->buffers[job->argument_count + i];
        size_t bytes = ks_buffer_bytes(&buffer);
        if (!place.mangled[0] && may_lack)
            continue;
        if (!place.mangled[0])
            return ks_fail(err, KS_BAD_INPUT,
                           "%s: the source has no __constant__ or __device__ variable '%s'",
                           symbol->where, symbol->name);
        if (bytes > place.bytes || (bytes < place.bytes && !symbol->partial))
            return ks_fail(err, KS_BAD_INPUT,
                           "%s: the symbol '%s' is %zu bytes in the job, but %" PRIu64
                           " bytes in the source; change its size or type",
                           symbol->where, symbol->name, bytes, place.bytes);
        buffer.mangled = place.mangled;
        plan->buffers[plan->buffer_count++] = buffer;
    }
    return true;
}

bool ks_arguments_bind(const ks_job *job, const ks_kernel *kernel, const ks_launch *launch,
                       const ks_artifact *artifact, bool symbols_may_lack, ks_arena *arena,
                       ks_plan *plan, ks_error *err)
{
    uint32_t *arguments = ks_arena_alloc(arena, artifact->param_count, sizeof *arguments);
    for (size_t i = 0; i < artifact->param_count; i++)
        arguments[i] = i < job->argument_count ? (uint32_t)i : KS_NULL_ARGUMENT;
    ks_step step = {artifact->entry, ks_launch_as_compiled(*launch, artifact->needs), arguments,
                    artifact->param_count};
    plan->steps = ks_arena_copy(arena, &step, sizeof step);
    plan->step_count = 1;
    return match_arguments(job, kernel, artifact, plan, err) &&
           match_symbols(job, artifact, symbols_may_lack, plan, err);
}

bool ks_arguments_use(const ks_job *job, size_t slot)
{
    for (size_t i = 0; i < job->argument_count + job->symbol_count; i++) {
        const ks_argument *a = ks_argument_at(job, i);
        if (ks_expr_uses(a->type.expr, slot) || ks_expr_uses(a->size.expr, slot) ||
            ks_expr_uses(a->value.expr, slot) || ks_expr_uses(a->fill.rule.expr, slot) ||
            ks_expr_uses(a->expect.rule.expr, slot))
            return true;
    }
    return false;
}

bool ks_arguments_shape_answer(const ks_job *job, size_t slot)
{
    return ks_arguments_use(job, slot);
}
