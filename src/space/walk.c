/* Goes through the paths of a diagram like an odometer. */
#include "space/walk.h"

#include "space/build.h"

#include <stdlib.h>

enum { LEAST_WORK = 1 << 22 };

struct ks_walk {
    ks_diagram reordered;
    const ks_diagram *diagram; /* that, or the space's own */
    size_t depth;
    uint32_t *nodes, *edges; /* on the present path, for each level */
    bool started, ended;
};

static bool reorder(ks_diagram *diagram, ks_space_parts space, size_t param_count,
                    const bool *inner)
{
    uint32_t *order = ks_alloc(param_count, sizeof *order);
    size_t count = 0;
    for (int fast = 0; fast <= 1; fast++)
        for (uint32_t p = 0; p < param_count; p++)
            if ((inner && inner[p]) == fast)
                order[count++] = p;
    bool built = ks_diagram_extend(diagram, space.checks, order, count, LEAST_WORK + 2 * space.work,
                                   NULL, &(ks_build_report){0});
    free(order);
    return built;
}

ks_walk *ks_walk_create(const ks_space *space, const bool *inner)
{
    ks_walk *walk = ks_alloc(1, sizeof *walk);
    ks_space_parts parts = ks_space_parts_of(space);
    walk->depth = ks_space_param_count(space);
    walk->reordered = ks_diagram_empty();
    walk->diagram = &walk->reordered;
    if (!parts.checks || !reorder(&walk->reordered, parts, walk->depth, inner)) {
        ks_diagram_free(&walk->reordered);
        walk->diagram = parts.diagram;
    }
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
    ks_diagram_free(&walk->reordered);
    free(walk->nodes);
    free(walk->edges);
    free(walk);
}
