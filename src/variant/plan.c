#include "variant/plan.h"

void ks_recipe_describe(ks_buf *out, const ks_recipe *recipe)
{
    const ks_fill *fill = &recipe->fill;
    ks_put_u8(out, (uint8_t)fill->kind);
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
        ks_buf_add(out, &fill->digest, sizeof fill->digest);
    } else if (fill->kind != KS_FILL_NONE) {
        ks_put_f64(out, fill->scale);
        ks_put_u64(out, fill->seed);
    }
}

static void get_recipe(ks_reader *in, ks_arena *arena, ks_recipe *recipe)
{
    ks_fill *fill = &recipe->fill;
    fill->kind = (ks_fill_kind)ks_get_u8(in);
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
        ks_get_raw(in, &fill->digest, sizeof fill->digest);
    } else if (fill->kind != KS_FILL_NONE) {
        fill->scale = ks_get_f64(in);
        fill->seed = ks_get_u64(in);
    }
}

static void put_operand(ks_buf *out, const ks_operand *operand)
{
    ks_put_text(out, operand->name);
    ks_put_u8(out, (uint8_t)operand->role);
    ks_put_u8(out, (uint8_t)operand->type.scalar);
    ks_put_u32(out, operand->type.lanes);
    ks_buf_add(out, operand->value, sizeof operand->value);
    ks_put_u64(out, operand->count);
    ks_put_u8(out, (uint8_t)operand->access);
    ks_recipe_describe(out, &operand->fill);
    ks_recipe_describe(out, &operand->expect);
    ks_put_f64(out, operand->rtol);
    ks_put_f64(out, operand->atol);
    ks_put_text(out, operand->mangled);
}

static void get_operand(ks_reader *in, ks_arena *arena, ks_operand *operand)
{
    operand->name = ks_get_text(in);
    operand->role = (ks_role)ks_get_u8(in);
    operand->type.scalar = (ks_scalar)ks_get_u8(in);
    operand->type.lanes = ks_get_u32(in);
    ks_get_raw(in, operand->value, sizeof operand->value);
    operand->count = ks_get_u64(in);
    operand->access = (ks_access)ks_get_u8(in);
    get_recipe(in, arena, &operand->fill);
    get_recipe(in, arena, &operand->expect);
    operand->rtol = ks_get_f64(in);
    operand->atol = ks_get_f64(in);
    operand->mangled = ks_get_text(in);
}

void ks_call_describe(ks_buf *out, const ks_call *call)
{
    ks_buf_add(out, &call->program, sizeof call->program);
    ks_put_text(out, call->entry);
    ks_put_u8(out, call->is_ptx);
    ks_buf_add(out, &call->launch, sizeof call->launch);
    ks_put_u32(out, call->hidden_args);
    ks_put_u32(out, (uint32_t)call->operand_count);
    for (size_t i = 0; i < call->operand_count; i++)
        put_operand(out, &call->operands[i]);
}

static void put_call(ks_buf *out, const ks_call *call)
{
    ks_call_describe(out, call);
    ks_put_bytes(out, call->binary);
}

static void get_call(ks_reader *in, ks_arena *arena, ks_call *call)
{
    ks_get_raw(in, &call->program, sizeof call->program);
    call->entry = ks_get_text(in);
    call->is_ptx = ks_get_u8(in);
    ks_get_raw(in, &call->launch, sizeof call->launch);
    call->hidden_args = ks_get_u32(in);
    call->operand_count = ks_get_count(in, KS_MAX_VALUE_BYTES);
    call->operands = ks_arena_alloc(arena, call->operand_count, sizeof *call->operands);
    for (size_t i = 0; i < call->operand_count; i++)
        get_operand(in, arena, &call->operands[i]);
    call->binary = ks_get_bytes(in);
}

void ks_plan_encode(ks_buf *out, const ks_plan *plan)
{
    ks_buf_add(out, &plan->clocks, sizeof plan->clocks);
    ks_put_f64(out, plan->give_up_ms);
    ks_put_u32(out, plan->final_samples);
    ks_put_u8(out, plan->distrusted);
    put_call(out, &plan->call);
    ks_put_u8(out, plan->has_reference);
    if (plan->has_reference)
        put_call(out, &plan->reference);
}

bool ks_plan_decode(ks_bytes bytes, ks_arena *arena, ks_plan *plan)
{
    ks_reader in = ks_read(bytes);
    *plan = (ks_plan){0};
    ks_get_raw(&in, &plan->clocks, sizeof plan->clocks);
    plan->give_up_ms = ks_get_f64(&in);
    plan->final_samples = ks_get_u32(&in);
    plan->distrusted = ks_get_u8(&in);
    get_call(&in, arena, &plan->call);
    plan->has_reference = ks_get_u8(&in);
    if (plan->has_reference)
        get_call(&in, arena, &plan->reference);
    return !in.failed;
}

size_t ks_operand_bytes(const ks_operand *operand)
{
    return operand->count * ks_scalar_bytes(operand->type.scalar);
}

ks_clocks ks_plan_clocks(ks_bytes encoded)
{
    ks_reader in = ks_read(encoded);
    ks_clocks clocks;
    ks_get_raw(&in, &clocks, sizeof clocks);
    return clocks;
}
