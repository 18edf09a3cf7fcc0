#include "variant/plan.h"

void ks_recipe_describe(ks_buf *out, const ks_recipe *recipe)
{
    const ks_fill *fill = &recipe->fill;
    ks_put_u8(out, (uint8_t)fill->kind);
    ks_put_u8(out, (uint8_t)recipe->change);
    if (fill->kind == KS_FILL_RULE) {
        ks_put_text(out, recipe->text);
        ks_put_u32(out, (uint32_t)recipe->name_count);
        for (size_t i = 0; i < recipe->name_count; i++) {
            ks_put_text(out, recipe->names[i]);
            ks_put_value(out, recipe->values[i]);
        }
    } else if (fill->kind == KS_FILL_FILE) {
        ks_put_text(out, fill->path);
        ks_put_u8(out, fill->raw);
        ks_put_u64(out, fill->count);
        ks_buf_add(out, &fill->digest, sizeof fill->digest);
    } else if (fill->kind != KS_FILL_NONE) {
        ks_put_f64(out, fill->scale);
        ks_put_f64(out, fill->low);
        ks_put_f64(out, fill->high);
        ks_put_u64(out, fill->seed);
    }
}

static void get_recipe(ks_reader *in, ks_arena *arena, ks_recipe *recipe)
{
    ks_fill *fill = &recipe->fill;
    fill->kind = (ks_fill_kind)ks_get_u8(in);
    recipe->change = (ks_change)ks_get_u8(in);
    if (fill->kind == KS_FILL_RULE) {
        recipe->text = ks_get_text(in);
        recipe->name_count = ks_get_count(in, sizeof(uint32_t));
        recipe->names = ks_arena_alloc(arena, recipe->name_count, sizeof *recipe->names);
        recipe->values = ks_arena_alloc(arena, recipe->name_count, sizeof *recipe->values);
        for (size_t i = 0; i < recipe->name_count; i++) {
            recipe->names[i] = ks_get_text(in);
            recipe->values[i] = ks_get_value(in, arena);
        }
    } else if (fill->kind == KS_FILL_FILE) {
        fill->path = ks_get_text(in);
        fill->raw = ks_get_u8(in);
        fill->count = ks_get_u64(in);
        ks_get_raw(in, &fill->digest, sizeof fill->digest);
    } else if (fill->kind != KS_FILL_NONE) {
        fill->scale = ks_get_f64(in);
        fill->low = ks_get_f64(in);
        fill->high = ks_get_f64(in);
        fill->seed = ks_get_u64(in);
    }
}

static void put_buffer(ks_buf *out, const ks_plan_buffer *buffer)
{
    ks_put_text(out, buffer->name);
    ks_put_u8(out, (uint8_t)buffer->kind);
    ks_put_u8(out, (uint8_t)buffer->type.scalar);
    ks_put_u32(out, buffer->type.lanes);
    ks_put_bytes(out, buffer->value);
    ks_put_u32(out, (uint32_t)buffer->link_count);
    for (size_t i = 0; i < buffer->link_count; i++)
        ks_buf_add(out, &buffer->links[i], sizeof buffer->links[i]);
    if (buffer->kind == KS_BUFFER_VIEW)
        ks_buf_add(out, buffer->view, sizeof *buffer->view);
    ks_put_u64(out, buffer->count);
    ks_put_u64(out, buffer->ignored);
    ks_put_u8(out, buffer->by_sum);
    ks_put_u8(out, (uint8_t)buffer->access);
    ks_put_u8(out, buffer->is_on_host);
    ks_recipe_describe(out, &buffer->fill);
    ks_recipe_describe(out, &buffer->expect);
    ks_put_f64(out, buffer->rtol);
    ks_put_f64(out, buffer->atol);
    ks_put_text(out, buffer->mangled);
}

static void get_buffer(ks_reader *in, ks_arena *arena, size_t buffer_count, ks_plan_buffer *buffer)
{
    buffer->name = ks_get_text(in);
    buffer->kind = (ks_buffer_kind)ks_get_u8(in);
    buffer->type.scalar = (ks_scalar)ks_get_u8(in);
    buffer->type.lanes = ks_get_u32(in);
    buffer->value = ks_get_bytes(in);
    buffer->link_count = ks_get_count(in, sizeof(ks_link));
    ks_link *links = ks_arena_alloc(arena, buffer->link_count, sizeof *links);
    for (size_t i = 0; i < buffer->link_count; i++) {
        ks_get_raw(in, &links[i], sizeof links[i]);
        in->failed |= links[i].buffer >= buffer_count;
    }
    buffer->links = links;
    if (buffer->kind == KS_BUFFER_VIEW) {
        ks_view *view = ks_arena_alloc(arena, 1, sizeof *view);
        ks_get_raw(in, view, sizeof *view);
        buffer->view = view;
    }
    buffer->count = ks_get_u64(in);
    buffer->ignored = ks_get_u64(in);
    buffer->by_sum = ks_get_u8(in);
    buffer->access = (ks_access)ks_get_u8(in);
    buffer->is_on_host = ks_get_u8(in);
    get_recipe(in, arena, &buffer->fill);
    get_recipe(in, arena, &buffer->expect);
    buffer->rtol = ks_get_f64(in);
    buffer->atol = ks_get_f64(in);
    buffer->mangled = ks_get_text(in);
}

static void put_step(ks_buf *out, const ks_step *step)
{
    ks_put_u32(out, step->entry);
    ks_put_u32(out, step->number);
    ks_buf_add(out, &step->launch, sizeof step->launch);
    ks_put_u32(out, (uint32_t)step->argument_count);
    ks_buf_add(out, step->arguments, step->argument_count * sizeof *step->arguments);
}

static void get_step(ks_reader *in, ks_arena *arena, const ks_plan *plan, ks_step *step)
{
    step->entry = ks_get_u32(in);
    step->number = ks_get_u32(in);
    in->failed |= step->entry >= plan->entry_count;
    ks_get_raw(in, &step->launch, sizeof step->launch);
    step->argument_count = ks_get_count(in, sizeof *step->arguments);
    uint32_t *arguments = ks_arena_alloc(arena, step->argument_count, sizeof *arguments);
    for (size_t i = 0; i < step->argument_count; i++) {
        arguments[i] = ks_get_u32(in);
        in->failed |= arguments[i] >= plan->buffer_count && arguments[i] != KS_NULL_ARGUMENT;
    }
    step->arguments = arguments;
}

void ks_plan_describe(ks_buf *out, const ks_plan *plan)
{
    ks_buf_add(out, &plan->program, sizeof plan->program);
    ks_put_u8(out, plan->is_assembly);
    ks_put_u32(out, (uint32_t)plan->entry_count);
    for (size_t i = 0; i < plan->entry_count; i++) {
        ks_put_text(out, plan->entries[i].mangled);
        ks_put_u8(out, plan->entries[i].is_function);
    }
    ks_put_u32(out, (uint32_t)plan->buffer_count);
    for (size_t i = 0; i < plan->buffer_count; i++)
        put_buffer(out, &plan->buffers[i]);
    ks_put_u32(out, (uint32_t)plan->step_count);
    for (size_t i = 0; i < plan->step_count; i++)
        put_step(out, &plan->steps[i]);
}

bool ks_plan_decode(ks_bytes bytes, ks_arena *arena, ks_plan *plan)
{
    ks_reader in = ks_read(bytes);
    ks_get_raw(&in, &plan->program, sizeof plan->program);
    plan->is_assembly = ks_get_u8(&in);
    plan->entry_count = ks_get_count(&in, sizeof(uint32_t));
    plan->entries = ks_arena_alloc(arena, plan->entry_count, sizeof *plan->entries);
    for (size_t i = 0; i < plan->entry_count; i++) {
        plan->entries[i].mangled = ks_get_text(&in);
        plan->entries[i].is_function = ks_get_u8(&in);
    }
    plan->buffer_count = ks_get_count(&in, 4 * sizeof(uint64_t));
    plan->buffers = ks_arena_alloc(arena, plan->buffer_count, sizeof *plan->buffers);
    for (size_t i = 0; i < plan->buffer_count; i++)
        get_buffer(&in, arena, plan->buffer_count, &plan->buffers[i]);
    plan->step_count = ks_get_count(&in, sizeof(ks_launch));
    plan->steps = ks_arena_alloc(arena, plan->step_count, sizeof *plan->steps);
    for (size_t i = 0; i < plan->step_count; i++)
        get_step(&in, arena, plan, &plan->steps[i]);
    plan->binary = ks_get_bytes(&in);
    return !in.failed && plan->step_count > 0;
}

bool ks_plan_has_function(const ks_plan *plan)
{
    bool any = false;
    for (size_t i = 0; i < plan->entry_count; i++)
        any = any || plan->entries[i].is_function;
    return any;
}

size_t ks_buffer_bytes(const ks_plan_buffer *buffer)
{
    return buffer->value.size ? buffer->value.size
                              : buffer->count * ks_scalar_bytes(buffer->type.scalar);
}

bool ks_buffer_is_output(const ks_plan_buffer *buffer)
{
    return buffer->kind == KS_BUFFER_ARRAY && ks_access_is_output(buffer->access);
}

bool ks_buffer_is_written(const ks_plan_buffer *buffer)
{
    return buffer->kind == KS_BUFFER_ARRAY && buffer->access != KS_ACCESS_IN;
}

bool ks_buffer_is_poisoned(const ks_plan_buffer *buffer)
{
    return buffer->kind == KS_BUFFER_ARRAY && buffer->access == KS_ACCESS_OUT &&
           buffer->fill.fill.kind == KS_FILL_NONE;
}
