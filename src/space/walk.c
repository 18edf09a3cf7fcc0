/* Goes through the paths of a diagram like an odometer. */
#include "space/walk.h"

#include "space/orders.h"

#include <stdlib.h>

struct ks_walk {
    const ks_diagram *diagram;
    size_t depth;
    uint32_t *nodes, *edges; /* on the present path, for each level */
    bool started, ended;
};

ks_walk *ks_walk_create(const ks_space *space, const bool *inner)
{
    ks_walk *walk = ks_alloc(1, sizeof *walk);
    ks_space_parts parts = ks_space_parts_of(space);
    walk->depth = ks_space_param_count(space);
    const ks_diagram *reordered =
        parts.checks ? ks_orders_get(parts.orders, parts.checks, parts.work, inner) : NULL;
    walk->diagram = reordered ? reordered : parts.diagram;
    walk->nodes = ks_alloc(walk->depth + 1, sizeof *walk->nodes);
    walk->edges = ks_alloc(walk->depth, sizeof *walk->edges);
    walk->nodes[0] = walk->diagram->root;
    return walk;
}

static bool advance(ks_walk *walk)
{
    for (size_t d = walk->depth; d-- > 0;) {
        if (++walk->edges[d] < walk->diagram->nodes[walk->nodes[d]].edge_count)
            return true;
        walk->edges[d] = 0;
    }
    return false;
}

bool ks_walk_next(ks_walk *walk, uint32_t *candidate)
{
    walk->ended = walk->ended || (walk->started && !advance(walk));
    walk->started = true;
    for (size_t d = 0; !walk->ended && d < walk->depth; d++) {
        const ks_vertex *node = &walk->diagram->nodes[walk->nodes[d]];
        const ks_edge *edge = &walk->diagram->edges[node->first_edge + walk->edges[d]];
        candidate[node->param] = edge->value;
        walk->nodes[d + 1] = edge->child;
    }
    return !walk->ended;
}

void ks_walk_skip(ks_walk *walk, uint64_t count)
{
    walk->started = count > 0;
    double rank = (double)count - 1;
    for (size_t d = 0; walk->started && d < walk->depth; d++) {
        const ks_vertex *node = &walk->diagram->nodes[walk->nodes[d]];
        const ks_edge *edges = &walk->diagram->edges[node->first_edge];
        while (walk->edges[d] + 1 < node->edge_count &&
               edges[walk->edges[d] + 1].paths_before <= rank)
            walk->edges[d]++;
        rank -= edges[walk->edges[d]].paths_before;
        walk->nodes[d + 1] = edges[walk->edges[d]].child;
    }
}

void ks_walk_destroy(ks_walk *walk)
{
    if (!walk)
        return;
    free(walk->nodes);
    free(walk->edges);
    free(walk);
}
