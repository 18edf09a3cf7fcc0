/* A view is another way for a kernel to reach an array: a TMA tensor map, a texture or a surface.
 */
#ifndef KS_VARIANT_VIEW_H
#define KS_VARIANT_VIEW_H

#include "job/element_type.h"

enum { KS_MAX_VIEW_RANK = 5, KS_TENSOR_MAP_BYTES = 128, KS_TENSOR_MAP_ALIGNMENT = 64 };

typedef enum { KS_VIEW_TENSOR_MAP, KS_VIEW_TEXTURE, KS_VIEW_SURFACE } ks_view_kind;

/* What a texture gives outside its shape. */
typedef enum { KS_EDGE_CLAMP, KS_EDGE_BORDER, KS_EDGE_WRAP, KS_EDGE_MIRROR } ks_edge;

/* Plain data, already checked against the array and CUDA's rules. Axes are in CUDA's order: the
 * first is the one along which elements are adjacent. */
typedef struct {
    ks_view_kind kind;
    ks_type type;  /* of an element: one lane in a tensor map; else one, two or four */
    uint32_t rank; /* up to 3, but for a tensor map */
    uint64_t shape[KS_MAX_VIEW_RANK];
    uint64_t stride_bytes[KS_MAX_VIEW_RANK]; /* the first is the size of an element */
    bool is_written;   /* some step may write to the array by its address, or through a surface */
    bool is_addressed; /* some step takes the array's address too, or a tensor map of it */
    bool has_surface;  /* this or another view of the array is a surface */

    /* Of a tensor map. */
    uint32_t box[KS_MAX_VIEW_RANK];
    uint32_t swizzle_bytes;      /* 0, 32, 64 or 128 */
    uint32_t l2_promotion_bytes; /* 0, 64, 128 or 256 */
    bool fills_with_nan;         /* outside its shape; else with zeros */
    bool is_padded_fp4; /* shape and box count halves of bytes, which are padded as they are read */

    /* Of a texture. */
    ks_edge edge;
    bool is_linear;     /* it interpolates */
    bool is_normalized; /* its coordinates run from 0 to 1 */
    bool reads_unit;    /* it gives integers as floats from 0 or -1 to 1 */
    bool is_sampled;    /* of one axis: it is read with tex1D, and not with tex1Dfetch */
} ks_view;

/* The size of a CUtensorMap, a cudaTextureObject_t or a cudaSurfaceObject_t. */
static inline size_t ks_view_bytes(const ks_view *view)
{
    return view->kind == KS_VIEW_TENSOR_MAP ? KS_TENSOR_MAP_BYTES : sizeof(uint64_t);
}

#endif
