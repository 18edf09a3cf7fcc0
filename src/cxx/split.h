/* Splits a CUDA source that uses PyTorch in two, so that nvcc need not read PyTorch's headers and a
 * host compiler can take them precompiled. Every line keeps its number in both halves. */
#ifndef KS_CXX_SPLIT_H
#define KS_CXX_SPLIT_H

#include "cxx/outline.h"

typedef struct {
    const char *refusal; /* why the halves might not mean the same; or NULL, and the rest is set */
    /* Plain C++, in which kernels are only declared and launches are calls, as nvcc makes them. */
    const char *host;
    /* It has no host function, so the caller must instantiate the templates that those launch. */
    const char *device;
    const char *kernels; /* their bare names, each with a blank before it */
} ks_halves;

/* Both halves keep every #include, which the caller may point at lighter headers. */
ks_halves ks_split(const ks_outline *cuda, ks_arena *arena);

#endif
