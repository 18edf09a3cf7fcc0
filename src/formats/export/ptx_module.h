/* PTX that a compiler wrote, cut into its kernels, functions and variables. */
#ifndef KS_FORMATS_EXPORT_PTX_MODULE_H
#define KS_FORMATS_EXPORT_PTX_MODULE_H

#include "base/memory.h"

typedef struct {
    const char *at, *end;
} ks_ptx_span;

typedef struct {
    ks_ptx_span lines, name;
    bool is_entry, is_extern;
    bool is_function; /* or an entry */
    bool has_body;    /* a function without one is only declared here */
} ks_ptx_item;

typedef struct {
    const ks_ptx_item *items;
    const ks_ptx_item **by_name;
    size_t count;
} ks_ptx_module;

ks_ptx_module ks_ptx_module_of(const char *ptx, ks_arena *arena); /* borrows ptx */

/* The run of by_name that has this name, in the order of the text. */
const ks_ptx_item *const *ks_ptx_items_named(const ks_ptx_module *module, ks_ptx_span name,
                                             size_t *count);
const ks_ptx_item *ks_ptx_kernel_named(const ks_ptx_module *module, const char *name); /* or NULL */

/* Moves *name to the next name before `end`, past comments, strings, directives, registers and
 * numbers. It starts as the empty span at the place to search from. False when there is none. */
bool ks_ptx_next_name(ks_ptx_span *name, const char *end);

#endif
