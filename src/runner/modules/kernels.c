#include "runner/modules/kernels.h"

#include "base/map.h"

#include <string.h>

typedef struct {
    ks_row_launch *launches;
    ks_kernel_facts *facts;
    size_t count;
} grouping;

/* Launches of one kernel with one geometry are one step. */
static grouping group(const ks_sighting *sighting, ks_arena *arena)
{
    grouping all = {ks_arena_alloc(arena, sighting->kernel_count, sizeof *all.launches),
                    ks_arena_alloc(arena, sighting->kernel_count, sizeof *all.facts), 0};
    ks_map steps = {0};
    for (size_t i = 0; i < sighting->kernel_count; i++) {
        const ks_seen_kernel *kernel = &sighting->kernels[i];
        ks_key key = ks_key_of(kernel->name, strlen(kernel->name));
        key.high ^= ks_key_of(kernel->grid, sizeof kernel->grid).high;
        key.low ^= ks_key_of(kernel->block, sizeof kernel->block).low;
        uint64_t step = ks_map_get(&steps, key);
        if (step == KS_ABSENT) {
            ks_map_put(&steps, key, step = all.count++);
            ks_row_launch *launch = &all.launches[step];
            *launch =
                (ks_row_launch){kernel->name, (int32_t)step, .shared_bytes = kernel->shared_bytes};
            memcpy(launch->grid, kernel->grid, sizeof launch->grid);
            memcpy(launch->block, kernel->block, sizeof launch->block);
            memcpy(launch->cluster, kernel->cluster, sizeof launch->cluster);
            all.facts[step] = kernel->facts;
        }
        all.launches[step].count++;
        all.launches[step].time_ms += kernel->time_ms;
    }
    ks_map_free(&steps);
    return all;
}

static void take_main_kernel(const ks_row_launch *launch, ks_kernel_facts facts, ks_arena *arena,
                             ks_row *row)
{
    memcpy(row->grid, launch->grid, sizeof row->grid);
    memcpy(row->block, launch->block, sizeof row->block);
    row->dynamic_shared_bytes = launch->shared_bytes;
    row->registers = facts.registers;
    row->static_shared_bytes = facts.static_shared_bytes;
    row->local_bytes = facts.local_bytes;
    row->texts[KS_TEXT_ENTRY] = ks_text_of(launch->kernel, arena);
}

bool ks_describe_kernels(ks_judging *judging, ks_process *solution, const ks_sighting *sighting,
                         ks_row *row)
{
    if (!sighting->knows_kernels)
        return true;
    grouping all = group(sighting, judging->arena);
    ks_buf members = {0};
    ks_reply reply;
    ks_emit_open(&members, "kernels", '[');
    for (size_t i = 0; i < all.count; i++)
        ks_emit_text(&members, NULL, all.launches[i].kernel);
    ks_emit_close(&members, ']');
    ks_process_send(solution, KS_MODULE_DESCRIBE, &members, NULL, 0);
    if (!ks_process_await(judging->processes, solution, "the solution", judging->timing->timeout_s,
                          &reply))
        return false;
    double own_ms = 0;
    double all_ms = sighting->other_ms;
    const ks_row_launch *slowest = NULL;
    for (size_t i = 0; i < all.count; i++) {
        ks_row_launch *launch = &all.launches[i];
        launch->own = json_is_true(json_array_get(json_object_get(reply.json, "own"), i));
        own_ms += launch->own ? launch->time_ms : 0;
        all_ms += launch->time_ms;
        if (launch->own && (!slowest || launch->time_ms > slowest->time_ms))
            slowest = launch;
    }
    row->own_share = own_ms > 0 ? own_ms / all_ms : 0;
    row->launches = all.launches;
    row->launch_count = all.count;
    row->texts[KS_TEXT_PTX] = ks_text_of(reply.text, judging->arena);
    if (slowest)
        take_main_kernel(slowest, all.facts[slowest->step], judging->arena, row);
    return true;
}
