/* Decides which compiler needs each statement of a CUDA source that uses PyTorch. */
#ifndef KS_CXX_SIDES_H
#define KS_CXX_SIDES_H

#include "cxx/outline.h"

#define KS_DEVICE_WORDS "__device__ __constant__ __shared__ C10_DEVICE"
#define KS_HOST_WORDS "__host__ C10_HOST_DEVICE C10_HOST"

typedef enum {
    KS_SIDE_BOTH,   /* types, constants, and functions that either side may call */
    KS_SIDE_HOST,   /* whatever nvcc can do without */
    KS_SIDE_DEVICE, /* whatever a host compiler can do without */
    KS_SIDE_KERNEL,
    KS_SIDE_SYMBOL, /* a variable on the device that host code names */
} ks_side;

ks_side ks_side_of_function(const ks_outline *outline, const ks_statement *function);

/* One for each statement. A wrong guess leaves a name undeclared, which a compiler then reports. */
const ks_side *ks_sides_of(const ks_outline *outline, ks_arena *arena);

/* Why halves made by these sides might compile and yet differ from the whole, or NULL. */
const char *ks_sides_doubt(const ks_outline *outline, const ks_side *sides);

#endif
