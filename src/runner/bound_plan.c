#include "runner/bound_plan.h"

#include "base/file.h"
#include "runner/array_contents.h"
#include "variant/buffers.h"

#include <stdlib.h>
#include <string.h>

struct ks_bound_plan {
    const ks_plan *plan;
    ks_open_device *device;
    ks_buffer_cache *cache;
    double *kernel_ms;
    ks_address *addresses; /* for each array, and each symbol of numbers */
    void **values;         /* for each buffer: the bytes that stand for it in a call */
    void **kernels;        /* for each entry */
    bool is_loaded;
    double returned_ms;
    ks_address null;
    ks_device_step *steps;
    ks_transfer *restores;
    ks_launch_order order;
};

ks_key ks_block_key(const char *purpose, const ks_plan_buffer *buffer, const ks_recipe *recipe)
{
    ks_buf facts = {0};
    ks_put_text(&facts, purpose);
    ks_put_text(&facts, buffer->name);
    ks_put_u8(&facts, (uint8_t)buffer->type.scalar);
    ks_put_u64(&facts, buffer->count);
    if (recipe)
        ks_recipe_describe(&facts, recipe);
    ks_key key = ks_key_of(facts.data, facts.size);
    ks_buf_free(&facts);
    return key;
}

/* With no recipe the block's contents do not matter. */
static bool obtain(ks_bound_plan *bound, const ks_plan_buffer *buffer, const ks_recipe *recipe,
                   ks_block_use use, ks_address *address)
{
    ks_key key = ks_block_key(use == KS_BLOCK_HIDDEN ? "start" : "argument", buffer, recipe);
    key.low += use == KS_BLOCK_HIDDEN ? 0 : buffer->place;
    ks_block *block = NULL;
    if (!ks_buffer_cache_find(bound->cache, key, &block))
        return false;
    ks_array array = {0};
    ks_error err;
    if (!block && recipe && recipe->fill.kind != KS_FILL_NONE &&
        !ks_array_make_watched(bound->device, recipe, buffer->type.scalar, buffer->count, false,
                               &array, &err))
        return ks_refuse(bound->device, "cannot fill '%s': %s", buffer->name, err.message);
    use |= buffer->is_on_host && use != KS_BLOCK_HIDDEN ? KS_BLOCK_ON_HOST : 0;
    bool ready = block || ks_buffer_cache_make(bound->cache, key, buffer->name, use,
                                               ks_buffer_bytes(buffer), array.items, &block);
    free(array.items);
    *address = ready ? block->address : 0;
    return ready;
}

static bool bind_buffer(ks_bound_plan *bound, const ks_plan_buffer *buffer, ks_address *address)
{
    if (buffer->kind == KS_BUFFER_SYMBOL && !buffer->value.size)
        return obtain(bound, buffer, &buffer->fill, KS_BLOCK_HIDDEN, address);
    if (buffer->kind != KS_BUFFER_ARRAY)
        return true;
    if (!ks_buffer_is_written(buffer))
        return obtain(bound, buffer, &buffer->fill, KS_BLOCK_INPUT, address);
    if (!obtain(bound, buffer, NULL, KS_BLOCK_OUTPUT, address))
        return false;
    if (ks_buffer_is_poisoned(buffer))
        return true;
    ks_transfer *restore = &bound->restores[bound->order.restore_count++];
    *restore = (ks_transfer){.to = *address, .bytes = ks_buffer_bytes(buffer)};
    return obtain(bound, buffer, &buffer->fill, KS_BLOCK_HIDDEN, &restore->from);
}

/* Addresses and views are put in once the program is loaded. */
static void *value_of(const ks_plan_buffer *buffer, ks_address *address, ks_arena *arena)
{
    if (buffer->kind == KS_BUFFER_ARRAY)
        return address;
    size_t bytes = ks_passed_bytes(buffer);
    size_t alignment =
        bytes < KS_TENSOR_MAP_ALIGNMENT ? KS_TENSOR_MAP_ALIGNMENT / 2 : KS_TENSOR_MAP_BYTES;
    char *room = ks_arena_alloc(arena, bytes + alignment, 1);
    room += -(uintptr_t)room % alignment;
    return buffer->value.size ? memcpy(room, buffer->value.data, bytes) : room;
}

static ks_device_step bind_step(ks_bound_plan *bound, const ks_step *step, ks_arena *arena)
{
    ks_device_step made = {.shared_bytes = (uint32_t)step->launch.shared_bytes,
                           .is_function = bound->plan->entries[step->entry].is_function,
                           .cooperative = step->launch.cooperative,
                           .spreads_clusters = step->launch.spreads_clusters,
                           .arguments =
                               ks_arena_alloc(arena, step->argument_count, sizeof(void *))};
    for (int axis = 0; axis < 3; axis++) {
        made.grid[axis] = (uint32_t)step->launch.grid[axis];
        made.block[axis] = (uint32_t)step->launch.block[axis];
        made.cluster[axis] = (uint32_t)step->launch.cluster[axis];
    }
    for (size_t i = 0; i < step->argument_count; i++) {
        uint32_t index = step->arguments[i];
        made.arguments[i] = index == KS_NULL_ARGUMENT ? &bound->null : bound->values[index];
    }
    return made;
}

ks_bound_plan *ks_plan_bind(const ks_plan *plan, ks_open_device *device, ks_buffer_cache *cache,
                            bool flush_l2, double *kernel_ms, ks_arena *arena)
{
    ks_bound_plan *bound = ks_arena_alloc(arena, 1, sizeof *bound);
    *bound = (ks_bound_plan){
        .plan = plan,
        .device = device,
        .cache = cache,
        .kernel_ms = kernel_ms,
        .addresses = ks_arena_alloc(arena, plan->buffer_count, sizeof(ks_address)),
        .values = ks_arena_alloc(arena, plan->buffer_count, sizeof(void *)),
        .kernels = ks_arena_alloc(arena, plan->entry_count, sizeof(void *)),
        .steps = ks_arena_alloc(arena, plan->step_count, sizeof(ks_device_step)),
        .restores = ks_arena_alloc(arena, plan->buffer_count, sizeof(ks_transfer)),
    };
    bound->order =
        (ks_launch_order){bound->steps, plan->step_count, bound->restores, .flush_l2 = flush_l2};
    for (size_t i = 0; i < plan->buffer_count; i++)
        bound->values[i] = value_of(&plan->buffers[i], &bound->addresses[i], arena);
    for (size_t i = 0; i < plan->step_count; i++)
        bound->steps[i] = bind_step(bound, &plan->steps[i], arena);
    for (size_t i = 0; i < plan->buffer_count; i++)
        if (!bind_buffer(bound, &plan->buffers[i], &bound->addresses[i]))
            return NULL;
    return bound;
}

void ks_bound_preload_inputs(ks_bound_plan *bound, ks_arena *arena)
{
    const ks_plan *plan = bound->plan;
    ks_transfer *inputs = ks_arena_alloc(arena, plan->buffer_count, sizeof *inputs);
    bound->order.preloads = inputs;
    for (size_t i = 0; i < plan->buffer_count; i++) {
        const ks_plan_buffer *buffer = &plan->buffers[i];
        if (buffer->kind == KS_BUFFER_ARRAY && !ks_buffer_is_written(buffer) && !buffer->is_on_host)
            inputs[bound->order.preload_count++] =
                (ks_transfer){.from = bound->addresses[i], .bytes = ks_buffer_bytes(buffer)};
    }
}

ks_address ks_bound_address(const ks_bound_plan *bound, size_t buffer)
{
    return bound->addresses[buffer];
}

ks_address ks_bound_start(const ks_bound_plan *bound, size_t buffer)
{
    for (size_t i = 0; i < bound->order.restore_count; i++)
        if (bound->restores[i].to == bound->addresses[buffer])
            return bound->restores[i].from;
    return 0;
}

bool ks_bound_save(const ks_bound_plan *bound, ks_bytes prefix)
{
    bool ok = true;
    for (size_t i = 0; ok && i < bound->plan->buffer_count; i++) {
        const ks_plan_buffer *buffer = &bound->plan->buffers[i];
        if (!ks_buffer_is_written(buffer))
            continue;
        size_t bytes = ks_buffer_bytes(buffer);
        void *contents = ks_alloc(bytes, 1);
        char *path =
            ks_format("%.*s%s.bin", (int)prefix.size, (const char *)prefix.data, buffer->name);
        ks_error err;
        ok = (!bytes || KS_DEVICE(bound->device, download, contents, bound->addresses[i], bytes)) &&
             (ks_file_write(path, (ks_bytes){contents, bytes}, &err) ||
              ks_refuse(bound->device, "%s", err.message));
        free(path);
        free(contents);
    }
    return ok;
}

static bool make_views(ks_bound_plan *bound)
{
    for (size_t i = 0; i < bound->plan->buffer_count; i++) {
        const ks_plan_buffer *buffer = &bound->plan->buffers[i];
        if (buffer->kind != KS_BUFFER_VIEW ||
            KS_DEVICE(bound->device, view, bound->order.module, buffer->view,
                      bound->addresses[buffer->links->buffer] + buffer->links->offset_bytes,
                      bound->values[i]))
            continue;
        ks_error_prefix(&bound->device->err, "'%s'", buffer->name);
        return false;
    }
    return true;
}

static void complete_values(ks_bound_plan *bound)
{
    const ks_plan_buffer *buffers = bound->plan->buffers;
    for (size_t i = 0; i < bound->plan->buffer_count; i++) {
        for (size_t k = 0; buffers[i].value.size && k < buffers[i].link_count; k++) {
            ks_link link = buffers[i].links[k];
            const ks_plan_buffer *target = &buffers[link.buffer];
            ks_address address = bound->addresses[link.buffer] + link.offset_bytes;
            memcpy((char *)bound->values[i] + link.at,
                   target->kind == KS_BUFFER_ARRAY ? &address : bound->values[link.buffer],
                   ks_passed_bytes(target));
        }
    }
}

static bool fill_symbols(ks_bound_plan *bound)
{
    size_t symbols = 0;
    for (size_t i = 0; i < bound->plan->buffer_count; i++) {
        const ks_plan_buffer *buffer = &bound->plan->buffers[i];
        if (buffer->kind != KS_BUFFER_SYMBOL)
            continue;
        ks_transfer fill = {.from = bound->addresses[i], .bytes = ks_buffer_bytes(buffer)};
        size_t room = 0;
        if (!KS_DEVICE(bound->device, symbol, bound->order.module, symbols++, buffer->mangled,
                       &fill.to, &room))
            return false;
        if (fill.bytes > room)
            return ks_refuse(bound->device, "the symbol '%s' holds %zu bytes, not %zu",
                             buffer->name, room, fill.bytes);
        ks_bytes value = {bound->values[i], buffer->value.size};
        if (value.size ? !KS_DEVICE(bound->device, upload, fill.to, value)
                       : fill.bytes && !KS_DEVICE(bound->device, copy, fill))
            return false;
    }
    return true;
}

static bool complete(ks_bound_plan *bound)
{
    for (size_t i = 0; i < bound->plan->step_count; i++)
        bound->steps[i].kernel = bound->kernels[bound->plan->steps[i].entry];
    bound->is_loaded = true;
    if (!make_views(bound))
        return false;
    complete_values(bound);
    return fill_symbols(bound) &&
           (!bound->device->backend->prepare || KS_DEVICE(bound->device, prepare, &bound->order));
}

bool ks_bound_load(ks_bound_plan *bound, ks_kernel_facts *facts)
{
    /* Loaded afresh each time, so that no variant inherits another's __device__ variables. */
    if (!KS_DEVICE(bound->device, load, bound->plan->binary, &bound->order.module))
        return false;
    const ks_plan *plan = bound->plan;
    *facts = (ks_kernel_facts){-1, -1, -1};
    for (size_t i = 0; i < plan->entry_count; i++) {
        ks_kernel_facts own = {-1, -1, -1};
        if (!KS_DEVICE(bound->device, kernel, bound->order.module, i, plan->entries[i].mangled,
                       &bound->kernels[i], &own))
            return false;
        facts->registers = KS_MAX(facts->registers, own.registers);
        facts->static_shared_bytes = KS_MAX(facts->static_shared_bytes, own.static_shared_bytes);
        facts->local_bytes = KS_MAX(facts->local_bytes, own.local_bytes);
    }
    return complete(bound);
}

bool ks_bound_take_over(ks_bound_plan *bound, ks_bound_plan *from)
{
    bound->order.module = from->order.module;
    from->order.module = NULL;
    memcpy(bound->kernels, from->kernels, bound->plan->entry_count * sizeof *bound->kernels);
    return complete(bound);
}

bool ks_bound_is_loaded(const ks_bound_plan *bound)
{
    return bound->is_loaded;
}

bool ks_bound_unload(ks_bound_plan *bound)
{
    ks_open_device *device = bound->device;
    if (bound->order.module && device->fault < KS_FAULT_KERNEL) {
        ks_error err;
        ks_fault fault = device->backend->unload(device->handle, bound->order.module, &err);
        if (fault) {
            device->fault = KS_MAX(fault, KS_FAULT_KERNEL);
            device->err = err;
        }
    }
    bound->order.module = NULL;
    return device->fault == KS_FAULT_NONE;
}

static bool count_times(ks_bound_plan *bound, const double *times_ms, size_t count)
{
    for (size_t i = 0; i < count; i++)
        *bound->kernel_ms += times_ms[i];
    return true;
}

void ks_bound_use_returned_times(ks_bound_plan *bound)
{
    bound->steps[0].returned = &bound->returned_ms;
}

static bool take_returned(ks_bound_plan *bound, double *time_ms)
{
    if (!bound->steps[0].returned)
        return true;
    *time_ms = bound->returned_ms;
    return (isfinite(*time_ms) && *time_ms >= 0) ||
           ks_refuse(bound->device,
                     "the function must return its time in ms, as a float, but gave %g", *time_ms);
}

bool ks_bound_launch(ks_bound_plan *bound, double *time_ms, double *occupancy)
{
    return KS_DEVICE(bound->device, launch, &bound->order, time_ms, occupancy) &&
           count_times(bound, time_ms, 1) && take_returned(bound, time_ms);
}

bool ks_bound_sample(ks_bound_plan *bound, size_t count, double *times_ms)
{
    if (bound->steps[0].returned) {
        double unused = 0;
        bool ran = true;
        for (size_t i = 0; ran && i < count; i++)
            ran = ks_bound_launch(bound, &times_ms[i], &unused);
        return ran;
    }
    return KS_DEVICE(bound->device, sample, &bound->order, count, times_ms) &&
           count_times(bound, times_ms, count);
}

bool ks_bound_time_steps(ks_bound_plan *bound, double *times_ms)
{
    return KS_DEVICE(bound->device, time_steps, &bound->order, times_ms) &&
           count_times(bound, times_ms, bound->order.step_count);
}

bool ks_bound_repeat(ks_bound_plan *bound, size_t count)
{
    double total_ms = 0;
    return KS_DEVICE(bound->device, repeat, &bound->order, count, &total_ms) &&
           count_times(bound, &total_ms, 1);
}

bool ks_bound_count_pass(ks_bound_plan *bound, ks_count *count)
{
    return KS_DEVICE(bound->device, count_pass, &bound->order, count) &&
           count_times(bound, &count->time_ms, 1);
}
