/* The blocks take turns. A program has one of each __shared__ variable, so a block brings its own
 * contents in for its turn, and keeps copies in between. Those are what the rest of its cluster see
 * through map_shared_rank. */
#include "backend/host/gang.h"

#include "base/memory.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { DYNAMIC = KS_HOST_MAX_ITEMS, COPY_ALIGNMENT = 128 };

typedef struct {
    ks_host_xyz index;
    ks_block_state state;
    ks_buf threads;            /* empty until its first pause */
    char *copies[DYNAMIC + 1]; /* of each variable, and of the dynamic memory */
} member;

typedef struct {
    const ks_host_launch *launch;
    member *members; /* cluster by cluster */
    size_t count, cluster_blocks, running;
    ks_arena arena;
} gang;

static gang *active; /* the service has no other way to find it */

/* Counts through the program's variables, and ends with the dynamic memory. */
static size_t next_variable(const gang *g, size_t number)
{
    return number < g->launch->module->shared_count ? number : KS_MAX(number, (size_t)DYNAMIC);
}

static ks_host_span variable(const gang *g, size_t number)
{
    const ks_host_module *module = g->launch->module;
    if (number < DYNAMIC)
        return module->shared[number];
    return (ks_host_span){module->dynamic_shared,
                          module->dynamic_shared ? g->launch->shared_bytes : 0};
}

static char *copy_of(gang *g, member *m, size_t number)
{
    if (!m->copies[number]) {
        size_t bytes = variable(g, number).bytes;
        char *room = ks_arena_alloc(&g->arena, bytes + COPY_ALIGNMENT, 1);
        m->copies[number] = room + -(uintptr_t)room % COPY_ALIGNMENT;
        memset(m->copies[number], KS_HOST_POISON, bytes);
    }
    return m->copies[number];
}

void *ks_gang_map_shared(const void *address, unsigned rank)
{
    gang *g = active;
    size_t number = g->running - g->running % g->cluster_blocks + rank;
    for (size_t i = 0; (i = next_variable(g, i)) <= DYNAMIC; i++) {
        ks_host_span own = variable(g, i);
        uintptr_t offset = (uintptr_t)address - (uintptr_t)own.address;
        if (offset < own.bytes)
            return offset + (number == g->running ? (char *)own.address
                                                  : copy_of(g, &g->members[number], i));
    }
    return NULL;
}

/* The shared memory of a block that has ended is gone, as on a GPU. */
static void move_shared(gang *g, member *m, bool inwards)
{
    for (size_t i = 0; (i = next_variable(g, i)) <= DYNAMIC; i++) {
        ks_host_span own = variable(g, i);
        if (own.bytes == 0)
            continue;
        char *copy = copy_of(g, m, i);
        if (m->state == KS_BLOCK_ENDED)
            memset(copy, KS_HOST_POISON, own.bytes);
        else
            memcpy(inwards ? own.address : copy, inwards ? copy : own.address, own.bytes);
    }
}

static void take_turn(gang *g, ks_block *block, size_t number)
{
    member *m = &g->members[number];
    g->running = number;
    *g->launch->module->block_index = m->index;
    move_shared(g, m, true);
    m->state = m->threads.size ? ks_block_resume(block, &m->threads) : ks_block_start(block);
    move_shared(g, m, false);
    if (m->state > KS_BLOCK_STOPPED)
        ks_block_save(block, &m->threads);
}

static size_t count_in(const member *members, size_t count, ks_block_state state)
{
    size_t found = 0;
    for (size_t i = 0; i < count; i++)
        found += members[i].state == state;
    return found;
}

/* A cluster's barrier does not wait for blocks that have ended. A grid's does, for ever. */
static void open_barrier(member *members, size_t count, ks_block_state barrier)
{
    size_t excused = barrier == KS_BLOCK_AT_CLUSTER ? count_in(members, count, KS_BLOCK_ENDED) : 0;
    if (count_in(members, count, barrier) + excused < count)
        return;
    for (size_t i = 0; i < count; i++)
        if (members[i].state == barrier)
            members[i].state = KS_BLOCK_YIELDED;
}

static ks_host_outcome take_turns(gang *g, ks_block *block, char *message)
{
    while (count_in(g->members, g->count, KS_BLOCK_YIELDED) > 0) {
        for (size_t i = 0; i < g->count; i++) {
            if (g->members[i].state == KS_BLOCK_YIELDED)
                take_turn(g, block, i);
            if (g->members[i].state == KS_BLOCK_STOPPED)
                return ks_block_outcome(block);
        }
        open_barrier(g->members, g->count, KS_BLOCK_AT_GRID);
        for (size_t i = 0; i < g->count; i += g->cluster_blocks)
            open_barrier(g->members + i, g->cluster_blocks, KS_BLOCK_AT_CLUSTER);
    }
    size_t stuck = g->count - count_in(g->members, g->count, KS_BLOCK_ENDED);
    if (stuck > 0)
        snprintf(message, KS_HOST_MESSAGE_BYTES,
                 "deadlock: %zu of %zu blocks wait at a barrier that the others never reach", stuck,
                 g->count);
    else if (g->launch->module->shared_count == KS_HOST_MAX_ITEMS)
        snprintf(message, KS_HOST_MESSAGE_BYTES,
                 "the host device cannot run blocks together that have %d __shared__ variables or "
                 "more; use a GPU",
                 KS_HOST_MAX_ITEMS);
    else
        return KS_HOST_DONE;
    return KS_HOST_CRASHED;
}

static ks_host_xyz place_in(ks_host_xyz shape, size_t number)
{
    return (ks_host_xyz){(unsigned)(number % shape.x), (unsigned)(number / shape.x % shape.y),
                         (unsigned)(number / shape.x / shape.y)};
}

ks_host_outcome ks_gang_run(ks_block *block, const ks_host_launch *launch, size_t first,
                            size_t cluster_count, char *message)
{
    ks_host_xyz size = launch->cluster;
    ks_host_xyz clusters = {launch->grid.x / size.x, launch->grid.y / size.y,
                            launch->grid.z / size.z};
    gang g = {.launch = launch, .cluster_blocks = (size_t)size.x * size.y * size.z};
    g.count = cluster_count * g.cluster_blocks;
    g.members = ks_arena_alloc(&g.arena, g.count, sizeof *g.members);
    for (size_t i = 0; i < g.count; i++) {
        ks_host_xyz outer = place_in(clusters, first + i / g.cluster_blocks);
        ks_host_xyz inner = place_in(size, i % g.cluster_blocks);
        g.members[i].index = (ks_host_xyz){outer.x * size.x + inner.x, outer.y * size.y + inner.y,
                                           outer.z * size.z + inner.z};
        g.members[i].state = KS_BLOCK_YIELDED;
    }
    active = &g;
    ks_host_outcome outcome = take_turns(&g, block, message);
    active = NULL;
    for (size_t i = 0; i < g.count; i++)
        ks_buf_free(&g.members[i].threads);
    ks_arena_free(&g.arena);
    return outcome;
}
