#include "runner/stage.h"

#include "runner/data.h"

#include <stdlib.h>
#include <string.h>

bool ks_operand_is_output(const ks_operand *operand)
{
    return operand->role == KS_ROLE_ARRAY && operand->access != KS_ACCESS_IN;
}

bool ks_operand_is_poisoned(const ks_operand *operand)
{
    return operand->role == KS_ROLE_ARRAY && operand->access == KS_ACCESS_OUT &&
           operand->fill.fill.kind == KS_FILL_NONE;
}

ks_key ks_block_key(const char *purpose, const ks_operand *operand, const ks_recipe *recipe)
{
    ks_buf facts = {0};
    ks_put_text(&facts, purpose);
    ks_put_text(&facts, operand->name);
    ks_put_u8(&facts, (uint8_t)operand->type.scalar);
    ks_put_u64(&facts, operand->count);
    if (recipe)
        ks_recipe_describe(&facts, recipe);
    ks_key key = ks_key_of(facts.data, facts.size);
    ks_buf_free(&facts);
    return key;
}

/* With no recipe the block's contents do not matter. */
static bool obtain(ks_bench *bench, const ks_operand *operand, const ks_recipe *recipe,
                   ks_block_use use, ks_address *address)
{
    ks_key key = ks_block_key(use == KS_BLOCK_HIDDEN ? "start" : "argument", operand, recipe);
    ks_block *block = NULL;
    if (!ks_stock_find(bench, key, &block))
        return false;
    ks_array array = {0};
    if (!block && recipe && recipe->fill.kind != KS_FILL_NONE &&
        !ks_data_make(recipe, operand->type.scalar, operand->count, false, &array, &bench->err))
        return ks_bench_refuse(bench, "cannot fill '%s': %s", operand->name, bench->err.message);
    bool ready = block || ks_stock_make(bench, key, operand->name, use, ks_operand_bytes(operand),
                                        array.items, &block);
    free(array.items);
    *address = ready ? block->address : 0;
    return ready;
}

static bool stage_operand(ks_bench *bench, const ks_operand *operand, ks_address *address,
                          ks_transfer *restores, size_t *restore_count)
{
    if (operand->role == KS_ROLE_SYMBOL)
        return obtain(bench, operand, &operand->fill, KS_BLOCK_HIDDEN, address);
    if (!ks_operand_is_output(operand))
        return obtain(bench, operand, &operand->fill, KS_BLOCK_INPUT, address);
    if (!obtain(bench, operand, NULL, KS_BLOCK_OUTPUT, address))
        return false;
    if (ks_operand_is_poisoned(operand))
        return true;
    ks_transfer *restore = &restores[(*restore_count)++];
    *restore = (ks_transfer){.to = *address, .bytes = ks_operand_bytes(operand)};
    return obtain(bench, operand, &operand->fill, KS_BLOCK_HIDDEN, &restore->from);
}

bool ks_stage_arrays(ks_bench *bench, const ks_call *call, ks_stage *stage)
{
    ks_arena *arena = &bench->arena;
    size_t count = call->operand_count;
    ks_transfer *restores = ks_arena_alloc(arena, count, sizeof *restores);
    *stage =
        (ks_stage){.call = call, .addresses = ks_arena_alloc(arena, count + 1, sizeof(ks_address))};
    stage->restores = restores;
    ks_launch_order *order = &stage->order;
    *order = (ks_launch_order){
        .shared_bytes = (uint32_t)call->launch.shared_bytes,
        .arguments = ks_arena_alloc(arena, count + call->hidden_args, sizeof(void *)),
        .restores = restores,
        .flush_l2 = bench->timing.flush_l2,
    };
    for (int axis = 0; axis < 3; axis++) {
        order->grid[axis] = (uint32_t)call->launch.grid[axis];
        order->block[axis] = (uint32_t)call->launch.block[axis];
    }
    size_t given = 0;
    for (size_t i = 0; i < count; i++) {
        const ks_operand *operand = &call->operands[i];
        if (operand->role == KS_ROLE_VALUE)
            order->arguments[given++] = ks_arena_copy(arena, operand->value, sizeof operand->value);
        else if (!stage_operand(bench, operand, &stage->addresses[i], restores,
                                &order->restore_count))
            return false;
        else if (operand->role == KS_ROLE_ARRAY)
            order->arguments[given++] = &stage->addresses[i];
    }
    for (size_t i = 0; i < call->hidden_args; i++)
        order->arguments[given++] = &stage->addresses[count]; /* a null pointer */
    return true;
}

bool ks_stage_wipe_outputs(ks_bench *bench, ks_stage *stage)
{
    for (size_t i = 0; i < stage->call->operand_count; i++) {
        const ks_operand *operand = &stage->call->operands[i];
        if (!ks_operand_is_poisoned(operand))
            continue;
        ks_key key = ks_block_key("ones", operand, NULL);
        size_t bytes = ks_operand_bytes(operand);
        ks_block *block = NULL;
        if (!ks_stock_find(bench, key, &block))
            return false;
        void *ones = block ? NULL : memset(ks_alloc(bytes, 1), UINT8_MAX, bytes);
        bool ready =
            block || ks_stock_make(bench, key, operand->name, KS_BLOCK_HIDDEN, bytes, ones, &block);
        free(ones);
        if (!ready)
            return false;
        stage->restores[stage->order.restore_count++] =
            (ks_transfer){.to = stage->addresses[i], .from = block->address, .bytes = bytes};
    }
    return true;
}

bool ks_stage_load(ks_bench *bench, ks_stage *stage)
{
    const ks_call *call = stage->call;
    /* Loaded afresh each time, so that no variant inherits another's __device__ variables. */
    if (!KS_DEVICE(bench, load, call->binary, call->entry, &stage->order.module, &stage->facts))
        return false;
    size_t symbols = 0;
    for (size_t i = 0; i < call->operand_count; i++) {
        const ks_operand *operand = &call->operands[i];
        if (operand->role != KS_ROLE_SYMBOL)
            continue;
        ks_transfer fill = {.from = stage->addresses[i], .bytes = ks_operand_bytes(operand)};
        size_t room = 0;
        if (!KS_DEVICE(bench, symbol, stage->order.module, symbols++, operand->mangled, &fill.to,
                       &room))
            return false;
        if (fill.bytes > room)
            return ks_bench_refuse(bench, "the symbol '%s' holds %zu bytes, not %zu", operand->name,
                                   room, fill.bytes);
        if (fill.bytes && !KS_DEVICE(bench, copy, fill))
            return false;
    }
    return true;
}

bool ks_stage_clear(ks_bench *bench, ks_stage *stage)
{
    ks_module *module = stage->order.module;
    stage->order.module = NULL;
    if (module && bench->fault < KS_FAULT_KERNEL) {
        ks_error err;
        ks_fault fault = bench->kind->unload(bench->device, module, &err);
        if (fault) {
            bench->fault = KS_MAX(fault, KS_FAULT_KERNEL);
            bench->err = err;
        }
    }
    return bench->fault == KS_FAULT_NONE;
}
