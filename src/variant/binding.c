#include "variant/binding.h"

#include "variant/arguments.h"
#include "variant/buffers.h"
#include "variant/part_binding.h"
#include "variant/type_check.h"

#include <inttypes.h>

typedef struct {
    ks_binding in;
    ks_buffer_maker *maker;
    ks_plan *plan;
    ks_arena *arena;
    ks_error *err;
} binder;

static bool passes_all(const ks_step_rule *rule)
{
    return rule->argument_count > 0 && !rule->arguments[0][0];
}

size_t ks_passed_count(const ks_job *job, const ks_step_rule *rule)
{
    if (!passes_all(rule))
        return rule->argument_count;
    for (size_t i = 0; i < job->argument_count; i++)
        if (ks_argument_is_held(job, job->arguments[i].name))
            return 0;
    return job->argument_count + rule->argument_count - 1;
}

static size_t list_arguments(const binder *b, const ks_step_rule *rule, bool without_held,
                             uint32_t *list)
{
    const ks_job *job = b->in.job;
    size_t count = 0;
    for (size_t i = 0; i < rule->argument_count; i++) {
        if (rule->arguments[i][0])
            list[count++] = (uint32_t)ks_argument_index(job, b->in.kernel, rule->arguments[i]);
        for (uint32_t a = 0; !rule->arguments[i][0] && a < job->argument_count; a++)
            if (!without_held || !ks_argument_is_held(job, job->arguments[a].name))
                list[count++] = a;
    }
    return count;
}

static const char *kind_of(const ks_argument *argument, const ks_plan_buffer *buffer)
{
    static const char *const forms[] = {
        [KS_FORM_ALIAS] = "another's value",   [KS_FORM_STRUCT] = "a struct",
        [KS_FORM_TENSOR_MAP] = "a tensor map", [KS_FORM_TEXTURE] = "a texture",
        [KS_FORM_SURFACE] = "a surface",       [KS_FORM_NONE] = "None, a null pointer"};
    return argument->is_array || (argument->form == KS_FORM_ALIAS && buffer->link_count)
               ? "a pointer"
           : argument->form == KS_FORM_NUMBERS ? ks_scalar_name(buffer->type.scalar)
                                               : forms[argument->form];
}

static const char *title_of(const binder *b, const ks_call *call)
{
    return ks_arena_format(b->arena, "the %s '%s'", call->rule->is_function ? "function" : "kernel",
                           call->rule->name ? call->rule->name : b->in.kernel->name);
}

static const char *place_of(const binder *b, const ks_call *call)
{
    return call->rule->where ? call->rule->where : b->in.kernel->where;
}

static bool check_type(const binder *b, const ks_call *call, const ks_compiled_entry *entry,
                       size_t place, const ks_argument *argument, const ks_plan_buffer *buffer)
{
    ks_passed_argument passed = {b->in.job, b->in.kernel, b->in.slots, b->plan, argument, buffer};
    ks_type_clash clash;
    if (!entry->param_types ||
        !ks_types_clash(&passed, entry->param_types[place], b->arena, &clash))
        return true;
    return ks_fail(b->err, KS_BAD_INPUT,
                   "%s: the argument '%s' is %s, but parameter %zu of %s is %s; %s",
                   argument->where, buffer->name, clash.given, place + 1, title_of(b, call),
                   clash.taken, clash.advice);
}

static bool pass(const binder *b, const ks_call *call, const ks_compiled_entry *entry, size_t place,
                 uint32_t *index)
{
    const ks_argument *argument = ks_argument_at(b->in.job, b->in.kernel, *index);
    if (!ks_buffer_of(b->maker, *index, call->repeat, index))
        return false;
    const ks_plan_buffer *buffer = &b->plan->buffers[*index];
    if (!entry)
        return true;
    if (ks_passed_bytes(buffer) == entry->param_bytes[place])
        return check_type(b, call, entry, place, argument, buffer);
    return ks_fail(b->err, KS_BAD_INPUT,
                   "%s: the argument '%s' (%s) is %zu bytes, but parameter %zu of %s is %" PRIu32
                   " bytes; %s",
                   argument->where, buffer->name, kind_of(argument, buffer),
                   ks_passed_bytes(buffer), place + 1, title_of(b, call), entry->param_bytes[place],
                   argument->form == KS_FORM_STRUCT
                       ? "list every field in order, and give `align` where the source has alignas"
                       : "change its type, or the order");
}

static bool pass_all(const binder *b, const ks_call *call, const ks_compiled_entry *entry,
                     ks_step *step)
{
    size_t most =
        call->rule->argument_count + (passes_all(call->rule) ? b->in.job->argument_count : 0);
    uint32_t *list = ks_arena_alloc(b->arena, most, sizeof *list);
    size_t given = list_arguments(b, call->rule, false, list);
    size_t taken = entry ? entry->param_count : given;
    if (taken != given && taken != list_arguments(b, call->rule, true, list))
        return ks_fail(b->err, KS_BAD_INPUT,
                       "%s: %s takes %zu parameters, but the job gives %zu arguments; list one for "
                       "each parameter, in order",
                       place_of(b, call), title_of(b, call), taken, given);
    for (size_t i = 0; i < taken; i++)
        if (!pass(b, call, entry, i, &list[i]))
            return false;
    step->arguments = list;
    step->argument_count = taken;
    return true;
}

static bool bind_call(const binder *b, const ks_call *call, ks_step *step)
{
    const ks_artifact *artifact = b->in.artifact;
    const ks_compiled_entry *entry = artifact ? &artifact->entries[call->entry] : NULL;
    if (entry && entry->syncs_grid && !call->launch.cooperative)
        return ks_fail(b->err, KS_BAD_INPUT,
                       "%s: %s has a grid-wide barrier; add `cooperative: true` to its launch",
                       place_of(b, call), title_of(b, call));
    *step = (ks_step){.entry = call->entry,
                      .number = call->step,
                      .launch = artifact ? ks_launch_in_blocks(call->launch, artifact->needs)
                                         : call->launch};
    if (!artifact || artifact->param_sources.size == 0)
        return pass_all(b, call, entry, step);
    ks_parts parts;
    return ks_parts_of(b->in.job, b->in.slots, b->arena, &parts, b->err) &&
           ks_pass_parts(parts, artifact, b->maker, b->arena, step, b->err);
}

static bool bind_symbol(const binder *b, size_t number)
{
    const ks_job *job = b->in.job;
    const ks_artifact *artifact = b->in.artifact;
    const ks_argument *symbol = &job->symbols[number];
    ks_symbol_place place = artifact && number < artifact->symbol_count ? artifact->symbols[number]
                                                                        : (ks_symbol_place){"", 0};
    if (artifact && !place.mangled[0])
        return b->in.symbols_may_lack ||
               ks_fail(b->err, KS_BAD_INPUT,
                       "%s: the source has no __constant__ or __device__ variable '%s'",
                       symbol->where, symbol->name);
    uint32_t index = 0;
    if (!ks_buffer_of(b->maker, job->argument_count + b->in.kernel->argument_count + number, 0,
                      &index))
        return false;
    ks_plan_buffer *buffer = &b->plan->buffers[index];
    size_t bytes = ks_buffer_bytes(buffer);
    buffer->mangled = place.mangled;
    if (!artifact || bytes == place.bytes || (bytes < place.bytes && symbol->is_array))
        return true;
    return ks_fail(
        b->err, KS_BAD_INPUT,
        "%s: the symbol '%s' is %zu bytes in the job, but %" PRIu64 " bytes in the source; %s",
        symbol->where, symbol->name, bytes, place.bytes,
        symbol->form == KS_FORM_ALIAS    ? "for an array's contents, write `fill: {argument: NAME}`"
        : symbol->form == KS_FORM_STRUCT ? "list every field in order"
                                         : "change its size or type");
}

static bool bind_all(binder *b, size_t map_alignment)
{
    const ks_job *job = b->in.job;
    ks_plan *plan = b->plan;
    b->maker =
        ks_buffers_start(job, b->in.kernel, b->in.slots, map_alignment, b->arena, plan, b->err);
    if (b->in.cuts_boxes)
        ks_buffers_allow_any_box(b->maker);
    /* An output is checked even if no step is given it. */
    uint32_t index = 0;
    for (size_t i = 0; i < job->argument_count; i++)
        if (ks_access_is_output(job->arguments[i].access) && !ks_buffer_of(b->maker, i, 0, &index))
            return false;
    plan->step_count = b->in.calls.count;
    plan->steps = ks_arena_alloc(b->arena, plan->step_count, sizeof *plan->steps);
    for (size_t i = 0; i < plan->step_count; i++)
        if (!bind_call(b, &b->in.calls.items[i], &plan->steps[i]))
            return false;
    for (size_t i = 0; i < job->symbol_count; i++)
        if (!bind_symbol(b, i))
            return false;
    ks_buffers_finish(b->maker);
    return true;
}

bool ks_bind(const ks_binding *binding, ks_arena *arena, ks_plan *plan, ks_error *err)
{
    const ks_artifact *artifact = binding->artifact;
    plan->entry_count = artifact ? artifact->entry_count : 0;
    plan->entries = ks_arena_alloc(arena, plan->entry_count, sizeof *plan->entries);
    for (size_t i = 0; i < plan->entry_count; i++)
        plan->entries[i] =
            (ks_plan_entry){artifact->entries[i].mangled, binding->entries[i].is_function};
    binder b = {.in = *binding, .plan = plan, .arena = arena, .err = err};
    if (bind_all(&b, KS_TENSOR_MAP_BYTES))
        return true;
    /* CUDA 13 aligns a tensor map to 128 bytes, and CUDA 12 to 64. Where that moves a struct's
     * fields, it also changes its size. */
    ks_error second;
    b.err = &second;
    return bind_all(&b, KS_TENSOR_MAP_ALIGNMENT);
}
