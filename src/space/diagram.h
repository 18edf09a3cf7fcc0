/* Private to space/: a set of points as a decision diagram. Each level decides one parameter, and
 * each path from the root to the end is one point. Equal remainders share a node, so independent
 * parameters add to its size where they would multiply a list's. */
#ifndef KS_SPACE_DIAGRAM_H
#define KS_SPACE_DIAGRAM_H

#include "base/map.h"
#include "base/random.h"

#define KS_NO_PATH UINT32_MAX /* in place of a node */

typedef struct {
    uint32_t value, child;
    double paths_before; /* through the node's earlier edges */
} ks_edge;

typedef struct {
    uint32_t first_edge, edge_count; /* in rising order of value */
    uint32_t param;
    double paths;
} ks_vertex;

/* Built from the end upward: node 0 is the end, and a child comes before its parents. */
typedef struct ks_diagram {
    ks_vertex *nodes;
    size_t node_count, node_capacity;
    ks_edge *edges;
    size_t edge_count, edge_capacity;
    uint32_t root;
} ks_diagram;

/* Gathers the edges of the nodes that a depth-first build has open. Starts as {diagram}. */
typedef struct {
    ks_diagram *diagram;
    ks_edge *open;
    size_t open_count, open_capacity;
    ks_map by_content;
} ks_diagram_writer;

ks_diagram ks_diagram_empty(void); /* of no parameters: one path */
void ks_diagram_free(ks_diagram *diagram);

void ks_diagram_add_edge(ks_diagram_writer *writer, uint32_t value, uint32_t child);
/* Makes the open edges from `first` on into a node, or finds its equal. KS_NO_PATH if none. */
uint32_t ks_diagram_close_node(ks_diagram_writer *writer, uint32_t param, size_t first);
void ks_diagram_writer_free(ks_diagram_writer *writer);

double ks_diagram_paths(const ks_diagram *diagram);
bool ks_diagram_rank(const ks_diagram *diagram, const uint32_t *point, double *rank);
void ks_diagram_unrank(const ks_diagram *diagram, double rank, uint32_t *point);
void ks_diagram_draw(const ks_diagram *diagram, ks_rng *rng, uint32_t *point);
void ks_diagram_snap(const ks_diagram *diagram, uint32_t *point);

static inline ks_key ks_key_add(ks_key key, uint64_t number)
{
    return (ks_key){ks_mix(key.high + number + 0x9e3779b97f4a7c15U),
                    ks_mix(~key.low ^ number) + key.high};
}

#endif
