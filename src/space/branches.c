#include "space/branches.h"

#include "space/diagram.h"

#include <stdlib.h>

struct ks_branches {
    const ks_value *values;
    size_t param_count;
    ks_diagram diagram;
    ks_diagram_writer writer; /* the root's edges stay open until the end */
};

ks_branches *ks_branches_create(const ks_value *values, size_t param_count)
{
    ks_branches *self = ks_alloc(1, sizeof *self);
    *self = (ks_branches){values, param_count, ks_diagram_empty(), {.diagram = &self->diagram}};
    return self;
}

static int by_value(const void *a, const void *b)
{
    return ks_space_order(*(const ks_value *)a, *(const ks_value *)b);
}

static int by_index(const void *a, const void *b)
{
    uint32_t x = ((const ks_edge *)a)->value;
    uint32_t y = ((const ks_edge *)b)->value;
    return (x > y) - (x < y);
}

/* copies has the copy of each node that has one, and 0 for the rest. */
static uint32_t copy_node(ks_branches *self, const ks_space *space, uint32_t node, uint32_t *copies)
{
    if (node == 0 || copies[node])
        return copies[node];
    const ks_diagram *from = ks_space_parts_of(space).diagram;
    const ks_vertex *vertex = &from->nodes[node];
    const ks_edge *edges = &from->edges[vertex->first_edge];
    if (vertex->param == 0)
        return copy_node(self, space, edges[0].child, copies);
    ks_value all = self->values[vertex->param];
    const ks_value *own = ks_space_values(space, vertex->param).items;
    size_t first = self->writer.open_count;
    for (size_t e = 0; e < vertex->edge_count; e++) {
        uint32_t child = copy_node(self, space, edges[e].child, copies);
        const ks_value *found =
            bsearch(&own[edges[e].value], all.items, all.count, sizeof all, by_value);
        ks_diagram_add_edge(&self->writer, (uint32_t)(found - all.items), child);
    }
    qsort(&self->writer.open[first], vertex->edge_count, sizeof *edges, by_index);
    copies[node] = ks_diagram_close_node(&self->writer, vertex->param, first);
    return copies[node];
}

uint32_t ks_branches_copy(ks_branches *self, const ks_space *space)
{
    const ks_diagram *from = ks_space_parts_of(space).diagram;
    uint32_t *copies = ks_alloc(from->node_count, sizeof *copies);
    uint32_t root = copy_node(self, space, from->root, copies);
    free(copies);
    return root;
}

void ks_branches_add(ks_branches *self, uint32_t choice, uint32_t copy)
{
    ks_diagram_add_edge(&self->writer, choice, copy);
}

ks_space *ks_branches_finish(ks_branches *self)
{
    ks_space *space = NULL;
    self->diagram.root = ks_diagram_close_node(&self->writer, 0, 0);
    if (self->diagram.root == KS_NO_PATH)
        ks_diagram_free(&self->diagram);
    else
        space = ks_space_of_diagram(self->values, self->param_count, &self->diagram);
    ks_diagram_writer_free(&self->writer);
    free(self);
    return space;
}
