/* Blocks run one after another. A fiber runs a block's threads in a plain loop until one has to
 * wait; that thread keeps the fiber, and a new fiber takes over the loop. When no thread can run,
 * each has either exited or is waiting, so nothing has to be counted to know whom to wake. */
#include "backend/host/grid.h"

#include "backend/host/fiber.h"
#include "backend/host/pages.h"
#include "base/memory.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    LANES = 32,
    THREADS = KS_HOST_MAX_THREADS,
    STACK_BYTES = (512 + 64) * 1024, /* a GPU thread's most local memory, and room for printf */
    FENCE_BYTES = 64 * 1024,
};

typedef struct {
    /* The lanes that wait, for each reason. */
    uint32_t at_barrier, at_meeting, yielded;
    uint32_t masks[LANES], met[LANES];
    unsigned long long brought[LANES], shown[LANES];
} warp;

struct ks_grid {
    ks_host_module *module;
    const ks_host_entry *entry;
    ks_fault fault;
    ks_error *err;

    ks_fiber caller, fibers[THREADS], *current;
    ks_pages stacks[THREADS];
    unsigned fibers_used;

    ks_host_xyz indices[THREADS];
    ks_fiber *fiber_of[THREADS];
    warp warps[THREADS / LANES];
    unsigned warp_count;
    unsigned votes, last_votes; /* at the barrier that is filling, and at the one before */
    unsigned ready[THREADS], ready_next, ready_count;
};

static ks_grid *active; /* the services have no other way to find it */

static void wake(ks_grid *grid, const warp *w, uint32_t lanes)
{
    unsigned first = (unsigned)(w - grid->warps) * LANES;
    for (; lanes; lanes &= lanes - 1)
        grid->ready[grid->ready_count++] = first + __builtin_ctz(lanes);
}

/* The lanes that wait for the same meeting as `lane`. */
static uint32_t party_of(const warp *w, int lane)
{
    uint32_t party = 0;
    for (int i = 0; i < LANES; i++)
        if (w->masks[i] == w->masks[lane] && (w->masks[i] || w->brought[i] == w->brought[lane]))
            party |= 1U << i;
    return party & w->at_meeting;
}

static void hold_meetings(ks_grid *grid, warp *w)
{
    uint32_t alive = w->at_barrier | w->at_meeting | w->yielded;
    for (uint32_t left = w->at_meeting, party; left; left &= ~party) {
        int lane = __builtin_ctz(left);
        party = party_of(w, lane);
        if (w->masks[lane] & alive & ~party)
            continue;
        for (int i = lane; i < LANES; i++) {
            if (party >> i & 1) {
                w->shown[i] = w->brought[i];
                w->met[i] = party;
            }
        }
        w->at_meeting &= ~party;
        wake(grid, w, party);
    }
}

/* Fills the empty queue with the threads that may go on. */
static void wake_waiting(ks_grid *grid)
{
    warp *end = grid->warps + grid->warp_count;
    const warp *stuck = NULL;
    grid->ready_next = grid->ready_count = 0;
    for (warp *w = grid->warps; w < end; w++) {
        hold_meetings(grid, w);
        wake(grid, w, w->yielded);
        w->yielded = 0;
        if (w->at_meeting && !stuck)
            stuck = w;
    }
    if (grid->ready_count)
        return;
    if (stuck) {
        grid->fault = KS_FAULT_KERNEL;
        ks_error_set(grid->err, KS_FAILED,
                     "deadlock in warp %d: the mask 0x%08x of a warp function names lanes that "
                     "wait elsewhere",
                     (int)(stuck - grid->warps), stuck->masks[__builtin_ctz(stuck->at_meeting)]);
        return;
    }
    for (warp *w = grid->warps; w < end; w++) {
        wake(grid, w, w->at_barrier);
        w->at_barrier = 0;
    }
    grid->last_votes = grid->votes;
    grid->votes = 0;
}

static void fiber_main(void);

static ks_fiber *start_fiber(ks_grid *grid)
{
    unsigned number = grid->fibers_used++;
    ks_pages *stack = &grid->stacks[number];
    if (!stack->data && !ks_pages_map(stack, STACK_BYTES, FENCE_BYTES)) {
        grid->fault = KS_FAULT_MEMORY;
        ks_error_set(grid->err, KS_FAILED, "no memory for a thread's stack: %s", strerror(errno));
        return &grid->caller;
    }
    /* Stacks that all began on a page boundary would fight over a few cache sets. */
    size_t stagger = number * 320 % 4096;
    ks_fiber_prepare(&grid->fibers[number], stack->data, STACK_BYTES - stagger, fiber_main);
    return &grid->fibers[number];
}

static ks_fiber *choose_next(ks_grid *grid)
{
    ks_host_module *module = grid->module;
    if (grid->fault)
        return &grid->caller;
    if (module->started < module->thread_count)
        return start_fiber(grid);
    if (grid->ready_next == grid->ready_count)
        wake_waiting(grid);
    if (grid->ready_count == 0)
        return &grid->caller;
    module->running = grid->ready[grid->ready_next++];
    *module->thread_index = grid->indices[module->running];
    return grid->fiber_of[module->running];
}

static void move_on(ks_grid *grid)
{
    ks_fiber *from = grid->current;
    grid->current = choose_next(grid);
    if (grid->current != from)
        ks_fiber_switch(from, grid->current);
}

static void fiber_main(void)
{
    active->entry->run();
    move_on(active);
}

static warp *running_warp(void)
{
    return &active->warps[active->module->running / LANES];
}

static void wait_among(uint32_t *lanes)
{
    unsigned thread = active->module->running;
    *lanes |= 1U << thread % LANES;
    active->fiber_of[thread] = active->current;
    move_on(active);
}

static unsigned barrier(int vote)
{
    active->votes += vote != 0;
    wait_among(&running_warp()->at_barrier);
    return active->last_votes;
}

static ks_host_meeting meet(unsigned mask, unsigned long long value)
{
    warp *w = running_warp();
    unsigned lane = active->module->running % LANES;
    w->masks[lane] = mask;
    w->brought[lane] = value;
    wait_among(&w->at_meeting);
    return (ks_host_meeting){.lanes = w->met[lane], .values = w->shown};
}

static void yield(void)
{
    wait_among(&running_warp()->yielded);
}

/* This frame is abandoned, so AddressSanitizer must leave no marks around it. */
__attribute__((no_sanitize_address)) static void stop(int refused, const char *format, ...)
{
    va_list values;
    va_start(values, format);
    vsnprintf(active->err->message, sizeof active->err->message, format, values);
    va_end(values);
    active->err->code = KS_FAILED;
    active->fault = refused ? KS_FAULT_REFUSED : KS_FAULT_KERNEL;
    move_on(active);
}

static void run_block(ks_grid *grid, size_t dynamic_bytes)
{
    ks_host_module *module = grid->module;
    for (unsigned i = 0; i < module->shared_count; i++)
        memset(module->shared[i].address, KS_HOST_POISON, module->shared[i].bytes);
    if (module->dynamic_shared)
        memset(module->dynamic_shared, KS_HOST_POISON, dynamic_bytes);
    module->started = grid->fibers_used = 0;
    grid->current = &grid->caller;
    move_on(grid);
}

static void begin(ks_grid *grid, ks_host_module *module, const ks_device_step *step)
{
    ks_host_xyz size = {step->block[0], step->block[1], step->block[2]};
    *module->block_size = size;
    *module->grid_size = (ks_host_xyz){step->grid[0], step->grid[1], step->grid[2]};
    module->services = (ks_host_services){barrier, meet, yield, stop};
    module->arguments = step->arguments;
    module->thread_indices = grid->indices;
    module->thread_count = 0;
    for (unsigned z = 0; z < size.z; z++)
        for (unsigned y = 0; y < size.y; y++)
            for (unsigned x = 0; x < size.x; x++)
                grid->indices[module->thread_count++] = (ks_host_xyz){x, y, z};

    grid->module = module;
    grid->fault = KS_FAULT_NONE;
    grid->warp_count = (module->thread_count + LANES - 1) / LANES;
    memset(grid->warps, 0, grid->warp_count * sizeof grid->warps[0]);
    grid->votes = 0;
    grid->ready_next = grid->ready_count = 0;
}

ks_fault ks_grid_run(ks_grid *grid, const ks_device_step *step, ks_error *err)
{
    active = grid;
    grid->err = err;
    grid->entry = step->kernel;
    ks_host_module *module = grid->entry->module;
    begin(grid, module, step);
    for (unsigned z = 0; z < step->grid[2]; z++) {
        for (unsigned y = 0; y < step->grid[1]; y++) {
            for (unsigned x = 0; x < step->grid[0]; x++) {
                *module->block_index = (ks_host_xyz){x, y, z};
                run_block(grid, step->shared_bytes);
                if (grid->fault)
                    return grid->fault;
            }
        }
    }
    return KS_FAULT_NONE;
}

ks_grid *ks_grid_create(void)
{
    return ks_alloc(1, sizeof(ks_grid));
}

void ks_grid_destroy(ks_grid *grid)
{
    for (size_t i = 0; grid && i < THREADS; i++)
        ks_pages_unmap(&grid->stacks[i]);
    free(grid);
}
