#include "space/exact_count.h"

#include "space/diagram.h"

#include <math.h>
#include <stdlib.h>

enum { LIMB = 1000000000, LIMB_DIGITS = 9 };

static void add(uint32_t *sum, const uint32_t *term, size_t limbs)
{
    uint32_t carry = 0;
    for (size_t i = 0; i < limbs; i++) {
        sum[i] += term[i] + carry;
        carry = sum[i] >= LIMB;
        sum[i] -= carry * LIMB;
    }
}

static void add_paths(uint32_t *sum, const ks_diagram *diagram, size_t limbs)
{
    uint32_t *paths = ks_alloc(diagram->node_count * limbs, sizeof *paths);
    paths[0] = 1;
    for (size_t n = 1; n < diagram->node_count; n++) {
        const ks_edge *edges = &diagram->edges[diagram->nodes[n].first_edge];
        for (size_t e = 0; e < diagram->nodes[n].edge_count; e++)
            add(&paths[n * limbs], &paths[edges[e].child * limbs], limbs);
    }
    add(sum, &paths[diagram->root * limbs], limbs);
    free(paths);
}

void ks_space_print_total(ks_buf *out, const ks_space *const *spaces, size_t count)
{
    double about = 1;
    for (size_t i = 0; i < count; i++)
        about += ks_space_size(spaces[i], NULL);
    size_t limbs = (size_t)(log10(about) + 1) / LIMB_DIGITS + 1;
    uint32_t *sum = ks_alloc(limbs, sizeof *sum);
    ks_arena arena = {0};
    ks_map known = {0}; /* workloads may share a space */
    for (size_t i = 0; i < count; i++) {
        ks_key key = {0, (uintptr_t)spaces[i]};
        uint32_t *paths = ks_map_get_pointer(&known, key);
        if (!paths) {
            paths = ks_arena_alloc(&arena, limbs, sizeof *paths);
            add_paths(paths, ks_space_parts_of(spaces[i]).diagram, limbs);
            ks_map_put_pointer(&known, key, paths);
        }
        add(sum, paths, limbs);
    }
    ks_map_free(&known);
    ks_arena_free(&arena);
    while (limbs > 1 && sum[limbs - 1] == 0)
        limbs--;
    for (size_t i = limbs; i-- > 0;)
        ks_buf_printf(out, "%0*u", i + 1 == limbs ? 1 : LIMB_DIGITS, sum[i]);
    free(sum);
}
