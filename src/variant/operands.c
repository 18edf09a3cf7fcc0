#include "variant/operands.h"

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
                       ks_operand *operand, ks_error *err)
{
    ks_value value;
    if (!ks_rule_eval(argument->value, slots, arena, &value, err))
        return false;
    operand->count = operand->type.lanes;
    bool fits = value.kind != KS_LIST || value.count == operand->count;
    for (size_t lane = 0; fits && lane < operand->count; lane++)
        fits = ks_scalar_store(operand->type.scalar, operand->value, lane,
                               value.kind == KS_LIST ? value.items[lane] : value);
    if (fits)
        return true;
    ks_buf shown = {0};
    ks_value_print(&shown, value);
    ks_error_set(err, KS_BAD_INPUT,
                 "%s: the value of '%s' is %.200s, which does not fit in %" PRIu64
                 " %s; change the value or the type",
                 argument->value.where, argument->name, ks_buf_text(&shown), operand->count,
                 ks_scalar_name(operand->type.scalar));
    ks_buf_free(&shown);
    return false;
}

static bool eval_count(const ks_argument *argument, const ks_value *slots, ks_arena *arena,
                       ks_operand *operand, ks_error *err)
{
    const ks_fill *file = argument->fill.kind == KS_FILL_FILE ? &argument->fill : &argument->expect;
    int64_t size = file->kind == KS_FILL_FILE ? (int64_t)(file->count / operand->type.lanes) : 1;
    if (!ks_rule_integer(argument->size, slots, arena, &size, err))
        return false;
    if (size < 0 || size > MAX_ELEMENTS)
        return ks_fail(err, KS_BAD_INPUT,
                       "%s: the size of '%s' is %" PRId64 "; it must be from 0 to 2**40",
                       argument->where, argument->name, size);
    operand->count = (uint64_t)size * operand->type.lanes;
    const ks_fill *fills[] = {&argument->fill, &argument->expect};
    for (size_t i = 0; i < KS_COUNT(fills); i++)
        if (fills[i]->kind == KS_FILL_FILE && fills[i]->count != operand->count)
            return ks_fail(err, KS_BAD_INPUT,
                           "%s: '%s' has %" PRIu64 " numbers, but %s holds %zu; "
                           "change the size or the file",
                           argument->where, argument->name, operand->count, fills[i]->path,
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

bool ks_operands_eval(const ks_job *job, const ks_value *slots, ks_arena *arena, ks_call *call,
                      ks_error *err)
{
    call->operand_count = job->argument_count + job->symbol_count;
    call->operands = ks_arena_alloc(arena, call->operand_count, sizeof *call->operands);
    for (size_t i = 0; i < call->operand_count; i++) {
        const ks_argument *argument = ks_argument_at(job, i);
        ks_operand *operand = &call->operands[i];
        *operand = (ks_operand){
            .name = argument->name,
            .role = i >= job->argument_count ? KS_ROLE_SYMBOL
                    : argument->is_array     ? KS_ROLE_ARRAY
                                             : KS_ROLE_VALUE,
            .access = argument->access,
            .fill = recipe_of(job, &argument->fill, slots, arena),
            .expect = recipe_of(job, &argument->expect, slots, arena),
            .rtol = argument->rtol,
            .atol = argument->atol,
        };
        if (!ks_argument_type(argument, slots, arena, &operand->type, err) ||
            !(argument->is_array ? eval_count : eval_value)(argument, slots, arena, operand, err))
            return false;
    }
    return true;
}

static bool match_arguments(const ks_job *job, const ks_kernel *kernel, const ks_artifact *artifact,
                            const ks_call *call, ks_error *err)
{
    size_t taken = artifact->param_count - KS_MIN(artifact->param_count, call->hidden_args);
    if (taken != job->argument_count)
        return ks_fail(err, KS_BAD_INPUT,
                       "%s: the kernel '%s' takes %zu parameters, but the job gives "
                       "%zu arguments; list one for each parameter, in order",
                       kernel->where, kernel->name, taken, job->argument_count);
    for (size_t i = 0; i < taken; i++) {
        const ks_operand *operand = &call->operands[i];
        bool is_array = operand->role == KS_ROLE_ARRAY;
        size_t given = is_array ? sizeof(uint64_t) : ks_operand_bytes(operand);
        if (given != artifact->param_bytes[i])
            return ks_fail(err, KS_BAD_INPUT,
                           "%s: the argument '%s' (%s) is %zu bytes, but parameter %zu of "
                           "the kernel '%s' is %" PRIu32 " bytes; change its type, or the order",
                           job->arguments[i].where, operand->name,
                           is_array ? "a pointer" : ks_scalar_name(operand->type.scalar), given,
                           i + 1, kernel->name, artifact->param_bytes[i]);
    }
    return true;
}

static bool match_symbols(const ks_job *job, const ks_artifact *artifact, bool may_lack,
                          ks_call *call, ks_error *err)
{
    call->operand_count = job->argument_count;
    for (size_t i = 0; i < job->symbol_count && i < artifact->symbol_count; i++) {
        const ks_argument *symbol = &job->symbols[i];
        ks_symbol_place place = artifact->symbols[i];
        ks_operand operand = call->operands[job->argument_count + i];
        size_t bytes = ks_operand_bytes(&operand);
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
        operand.mangled = place.mangled;
        call->operands[call->operand_count++] = operand;
    }
    return true;
}

bool ks_operands_bind(const ks_job *job, const ks_kernel *kernel, const ks_artifact *artifact,
                      bool symbols_may_lack, ks_call *call, ks_error *err)
{
    call->binary = artifact->binary;
    call->entry = artifact->entry;
    call->is_ptx = kernel->language == KS_LANGUAGE_PTX;
    call->hidden_args = (uint32_t)artifact->needs.hidden_args;
    if (artifact->needs.threads > 0) {
        call->launch.block[0] = artifact->needs.threads;
        call->launch.block[1] = call->launch.block[2] = 1;
        call->launch.shared_bytes = artifact->needs.dynamic_shared_bytes;
    }
    return match_arguments(job, kernel, artifact, call, err) &&
           match_symbols(job, artifact, symbols_may_lack, call, err);
}

bool ks_operands_use(const ks_job *job, size_t slot)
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
