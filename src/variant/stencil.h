/* What stencil.c finds out about a kernel's text, for source.c to write variants from. */
#ifndef KS_VARIANT_STENCIL_H
#define KS_VARIANT_STENCIL_H

#include "cxx/names.h"
#include "variant/source.h"

typedef enum {
    KS_FROM_NOTHING,
    KS_FROM_PARAM,
    KS_FROM_RULE,
    KS_FROM_BLOCK,
    KS_FROM_GRID
} ks_macro_origin;

typedef struct {
    const char *name;
    ks_macro_origin origin;
    size_t index; /* of the parameter or the axis */
    ks_rule rule;
    bool seen;
} ks_macro;

struct ks_stencil {
    const ks_job *job;
    const ks_kernel *kernel;
    ks_names own, library, in_name;
    ks_macro *macros;
    size_t macro_count, macro_capacity;
    ks_buf preamble;
    bool is_open;
};

#endif
