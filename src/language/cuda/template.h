/* Finds which macros a CUDA kernel gets, and which of them its text can see. */
#ifndef KS_LANGUAGE_CUDA_TEMPLATE_H
#define KS_LANGUAGE_CUDA_TEMPLATE_H

#include "language/language.h"

typedef struct {
    const char *name;
    enum { KS_FROM_NOTHING, KS_FROM_PARAM, KS_FROM_RULE, KS_FROM_BLOCK, KS_FROM_GRID } origin;
    size_t index; /* of the parameter or the axis */
    ks_rule rule;
    bool seen;
} ks_macro;

typedef struct {
    const ks_macro *macros;
    size_t macro_count;
    const char *preamble;   /* the includes that go before the macros, to be precompiled */
    const ks_file *sources; /* the kernel's, less their own definitions of the macros */
} ks_cuda_template;

/* Sets text->own to a ks_cuda_template. */
void ks_cuda_template_prepare(ks_source_template *text, ks_library library, ks_arena *arena);

#endif
