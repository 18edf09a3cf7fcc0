#include "space/diagram.h"

#include "base/memory.h"

#include <stdlib.h>

ks_diagram ks_diagram_empty(void)
{
    ks_diagram diagram = {.node_count = 1};
    diagram.nodes = ks_grow(NULL, &diagram.node_capacity, 1, sizeof *diagram.nodes);
    diagram.nodes[0] = (ks_vertex){.paths = 1};
    return diagram;
}

void ks_diagram_free(ks_diagram *diagram)
{
    free(diagram->nodes);
    free(diagram->edges);
    *diagram = (ks_diagram){0};
}

void ks_diagram_add_edge(ks_diagram_writer *writer, uint32_t value, uint32_t child)
{
    writer->open =
        ks_grow(writer->open, &writer->open_capacity, writer->open_count + 1, sizeof *writer->open);
    writer->open[writer->open_count++] = (ks_edge){value, child, 0};
}

static uint32_t add_node(ks_diagram *d, uint32_t param, const ks_edge *edges, size_t count)
{
    ks_vertex node = {(uint32_t)d->edge_count, (uint32_t)count, param, 0};
    d->edges = ks_grow(d->edges, &d->edge_capacity, d->edge_count + count, sizeof *d->edges);
    for (size_t i = 0; i < count; i++) {
        d->edges[d->edge_count++] = (ks_edge){edges[i].value, edges[i].child, node.paths};
        node.paths += d->nodes[edges[i].child].paths;
    }
    d->nodes = ks_grow(d->nodes, &d->node_capacity, d->node_count + 1, sizeof *d->nodes);
    d->nodes[d->node_count] = node;
    return (uint32_t)d->node_count++;
}

uint32_t ks_diagram_close_node(ks_diagram_writer *writer, uint32_t param, size_t first)
{
    size_t count = writer->open_count - first;
    if (count == 0)
        return KS_NO_PATH;
    const ks_edge *edges = &writer->open[first];
    writer->open_count = first;
    ks_key key = {.low = param};
    for (size_t i = 0; i < count; i++)
        key = ks_key_add(key, (uint64_t)edges[i].value << 32 | edges[i].child);
    uint64_t node = ks_map_get(&writer->by_content, key);
    if (node == KS_ABSENT) {
        node = add_node(writer->diagram, param, edges, count);
        ks_map_put(&writer->by_content, key, node);
    }
    return (uint32_t)node;
}

void ks_diagram_writer_free(ks_diagram_writer *writer)
{
    free(writer->open);
    ks_map_free(&writer->by_content);
}

double ks_diagram_paths(const ks_diagram *diagram)
{
    return diagram->root == KS_NO_PATH ? 0 : diagram->nodes[diagram->root].paths;
}

/* The last edge with at most this value, else the first. */
static const ks_edge *edge_near(const ks_diagram *diagram, const ks_vertex *node, uint32_t value)
{
    const ks_edge *edge = &diagram->edges[node->first_edge];
    if (value < node->edge_count && edge[value].value == value)
        return &edge[value];
    for (uint32_t left = node->edge_count; left > 1; left -= left / 2)
        edge += edge[left / 2].value <= value ? left / 2 : 0;
    return edge;
}

static const ks_edge *edge_of_path(const ks_diagram *diagram, const ks_vertex *node, double path)
{
    const ks_edge *edge = &diagram->edges[node->first_edge];
    for (uint32_t left = node->edge_count; left > 1; left -= left / 2)
        edge += edge[left / 2].paths_before <= path ? left / 2 : 0;
    return edge;
}

bool ks_diagram_rank(const ks_diagram *diagram, const uint32_t *point, double *rank)
{
    *rank = 0;
    for (uint32_t at = diagram->root; at != 0;) {
        const ks_vertex *node = &diagram->nodes[at];
        const ks_edge *edge = edge_near(diagram, node, point[node->param]);
        if (edge->value != point[node->param])
            return false;
        *rank += edge->paths_before;
        at = edge->child;
    }
    return true;
}

void ks_diagram_unrank(const ks_diagram *diagram, double rank, uint32_t *point)
{
    for (uint32_t at = diagram->root; at != 0;) {
        const ks_vertex *node = &diagram->nodes[at];
        const ks_edge *edge = edge_of_path(diagram, node, rank);
        point[node->param] = edge->value;
        rank -= edge->paths_before;
        at = edge->child;
    }
}

/* A fresh number at each level, since one has too few bits for a large space. */
void ks_diagram_draw(const ks_diagram *diagram, ks_rng *rng, uint32_t *point)
{
    for (uint32_t at = diagram->root; at != 0;) {
        const ks_vertex *node = &diagram->nodes[at];
        const ks_edge *edge = edge_of_path(diagram, node, ks_rng_unit(rng) * node->paths);
        point[node->param] = edge->value;
        at = edge->child;
    }
}

void ks_diagram_snap(const ks_diagram *diagram, uint32_t *point)
{
    for (uint32_t at = diagram->root; at != 0;) {
        const ks_vertex *node = &diagram->nodes[at];
        uint32_t wanted = point[node->param];
        const ks_edge *edge = edge_near(diagram, node, wanted);
        bool last = edge == &diagram->edges[node->first_edge + node->edge_count - 1];
        if (!last && edge->value < wanted && edge[1].value - wanted < wanted - edge->value)
            edge++;
        point[node->param] = edge->value;
        at = edge->child;
    }
}
