/* A fiber runs a block's threads in a plain loop until one has to
 * wait; that thread keeps the fiber, and a new fiber takes over the loop. When no thread can run,
 * each has either exited or is waiting, so nothing has to be counted to know whom to wake. */
#include "backend/host/block.h"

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

struct ks_block {
    ks_host_module *module;
    void (*run)(void);
    ks_host_outcome outcome;
    char *message;
    bool may_pause;
    ks_block_state pause;   /* what it pauses for, now that it has filled its queue */
    ks_block_state awaited; /* what it will pause for, when the barrier is full */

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

static ks_block *active; /* the services have no other way to find it */

static void wake(ks_block *block, const warp *w, uint32_t lanes)
{
    unsigned first = (unsigned)(w - block->warps) * LANES;
    for (; lanes; lanes &= lanes - 1)
        block->ready[block->ready_count++] = first + __builtin_ctz(lanes);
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

static void hold_meetings(ks_block *block, warp *w)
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
        wake(block, w, party);
    }
}

/* Fills the empty queue with the threads that may go on. */
static void wake_waiting(ks_block *block)
{
    warp *end = block->warps + block->warp_count;
    const warp *stuck = NULL;
    block->ready_next = block->ready_count = 0;
    for (warp *w = block->warps; w < end; w++) {
        hold_meetings(block, w);
        wake(block, w, w->yielded);
        if (w->yielded)
            block->pause = KS_BLOCK_YIELDED;
        w->yielded = 0;
        if (w->at_meeting && !stuck)
            stuck = w;
    }
    if (block->ready_count)
        return;
    if (stuck) {
        block->outcome = KS_HOST_CRASHED;
        snprintf(block->message, KS_HOST_MESSAGE_BYTES,
                 "deadlock in warp %d: the mask 0x%08x of a warp function names lanes that "
                 "wait elsewhere",
                 (int)(stuck - block->warps), stuck->masks[__builtin_ctz(stuck->at_meeting)]);
        return;
    }
    for (warp *w = block->warps; w < end; w++) {
        wake(block, w, w->at_barrier);
        w->at_barrier = 0;
    }
    block->last_votes = block->votes;
    block->votes = 0;
    block->pause = block->awaited;
    block->awaited = KS_BLOCK_ENDED;
}

static void fiber_main(void);

/* Stacks that all began on a page boundary would fight over a few cache sets. */
static char *stack_end(const ks_block *block, unsigned number)
{
    return block->stacks[number].data + STACK_BYTES - number * 320 % 4096;
}

static ks_fiber *start_fiber(ks_block *block)
{
    unsigned number = block->fibers_used++;
    ks_pages *stack = &block->stacks[number];
    if (!stack->data && !ks_pages_map(stack, STACK_BYTES, FENCE_BYTES)) {
        block->outcome = KS_HOST_NO_MEMORY;
        snprintf(block->message, KS_HOST_MESSAGE_BYTES, "no memory for a thread's stack: %s",
                 strerror(errno));
        return &block->caller;
    }
    ks_fiber_prepare(&block->fibers[number], stack->data,
                     (size_t)(stack_end(block, number) - stack->data), fiber_main);
    return &block->fibers[number];
}

static ks_fiber *choose_next(ks_block *block)
{
    ks_host_module *module = block->module;
    if (block->outcome)
        return &block->caller;
    if (module->started < module->thread_count)
        return start_fiber(block);
    if (block->ready_next == block->ready_count)
        wake_waiting(block);
    if (block->ready_count == 0 || (block->may_pause && block->pause))
        return &block->caller;
    module->running = block->ready[block->ready_next++];
    *module->thread_index = block->indices[module->running];
    return block->fiber_of[module->running];
}

static void move_on(ks_block *block)
{
    ks_fiber *from = block->current;
    block->current = choose_next(block);
    if (block->current != from)
        ks_fiber_switch(from, block->current);
}

static void fiber_main(void)
{
    active->run();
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

static void gather(int whole_grid)
{
    active->awaited = whole_grid ? KS_BLOCK_AT_GRID : KS_BLOCK_AT_CLUSTER;
    barrier(0);
}

static void yield(void)
{
    wait_among(&running_warp()->yielded);
}

/* This frame is abandoned, so AddressSanitizer must leave no marks around it. */
__attribute__((no_sanitize_address)) static void stop(ks_host_outcome outcome, const char *format,
                                                      ...)
{
    va_list values;
    va_start(values, format);
    vsnprintf(active->message, KS_HOST_MESSAGE_BYTES, format, values);
    va_end(values);
    active->outcome = outcome;
    move_on(active);
}

void ks_block_serve(ks_host_services *services)
{
    services->barrier = barrier;
    services->meet = meet;
    services->yield = yield;
    services->gather = gather;
    services->stop = stop;
}

void ks_block_begin(ks_block *block, const ks_host_launch *launch, bool may_pause, char *message)
{
    ks_host_module *module = launch->module;
    module->thread_indices = block->indices;
    module->thread_count = 0;
    for (unsigned z = 0; z < launch->block.z; z++)
        for (unsigned y = 0; y < launch->block.y; y++)
            for (unsigned x = 0; x < launch->block.x; x++)
                block->indices[module->thread_count++] = (ks_host_xyz){x, y, z};

    active = block;
    block->module = module;
    block->run = launch->run;
    block->outcome = KS_HOST_DONE;
    block->message = message;
    block->may_pause = may_pause;
    block->warp_count = (module->thread_count + LANES - 1) / LANES;
    memset(block->warps, 0, block->warp_count * sizeof block->warps[0]);
}

static ks_block_state go_on(ks_block *block)
{
    block->pause = KS_BLOCK_ENDED;
    block->current = &block->caller;
    move_on(block);
    return block->outcome ? KS_BLOCK_STOPPED : block->pause;
}

ks_block_state ks_block_start(ks_block *block)
{
    block->module->started = block->fibers_used = 0;
    block->ready_next = block->ready_count = block->votes = 0;
    block->awaited = KS_BLOCK_ENDED;
    for (unsigned i = 0; i < block->warp_count; i++)
        block->warps[i].at_barrier = block->warps[i].at_meeting = 0;
    return go_on(block);
}

/* Adds a part to `threads`; or with a place to read from, gives the part its value back. */
static void carry(void *part, size_t bytes, ks_buf *threads, const char **from)
{
    if (!*from) {
        ks_buf_add(threads, part, bytes);
        return;
    }
    memcpy(part, *from, bytes);
    *from += bytes;
}

/* A stack goes back to the same addresses, so pointers into it stay good. Only its used part is
 * copied, which lets a grid have many more threads than a process may have stacks. */
static void carry_threads(ks_block *block, ks_buf *threads, const char *from)
{
    carry(&block->awaited, sizeof block->awaited, threads, &from);
    carry(&block->votes, sizeof block->votes, threads, &from);
    carry(&block->last_votes, sizeof block->last_votes, threads, &from);
    carry(&block->ready_count, sizeof block->ready_count, threads, &from);
    carry(block->ready, block->ready_count * sizeof block->ready[0], threads, &from);
    carry(block->warps, block->warp_count * sizeof block->warps[0], threads, &from);
    carry((void *)block->fiber_of, block->module->thread_count * sizeof(ks_fiber *), threads,
          &from);
    carry(&block->fibers_used, sizeof block->fibers_used, threads, &from);
    carry(block->fibers, block->fibers_used * sizeof block->fibers[0], threads, &from);
    for (unsigned i = 0; i < block->fibers_used; i++) {
        char *low = block->fibers[i].stack_pointer;
        carry(low, (size_t)(stack_end(block, i) - low), threads, &from);
    }
}

void ks_block_save(ks_block *block, ks_buf *threads)
{
    ks_buf_truncate(threads, 0);
    carry_threads(block, threads, NULL);
}

ks_block_state ks_block_resume(ks_block *block, ks_buf *threads)
{
    carry_threads(block, threads, threads->data);
    block->module->started = block->module->thread_count;
    block->ready_next = 0;
    return go_on(block);
}

ks_host_outcome ks_block_outcome(const ks_block *block)
{
    return block->outcome;
}

ks_block *ks_block_create(void)
{
    return ks_alloc(1, sizeof(ks_block));
}

void ks_block_destroy(ks_block *block)
{
    for (size_t i = 0; block && i < THREADS; i++)
        ks_pages_unmap(&block->stacks[i]);
    free(block);
}
