/* One kernel of a PTX module, with all of the module that it needs. */
#ifndef KS_FORMATS_EXPORT_PTX_ENTRY_H
#define KS_FORMATS_EXPORT_PTX_ENTRY_H

#include "base/hash.h"
#include "formats/export/ptx_module.h"

typedef struct {
    /* The kernel, from `.visible .entry` to its closing brace, and the functions and variables that
     * it uses however indirectly, in the module's order. Labels and calls are numbered as with no
     * other kernel there, and lines that only point into the source (.loc) are left out. NULL if
     * the module has no such kernel. */
    const char *text;
    bool uses_definitions; /* of functions or variables */
    bool depends_on_rest;  /* their names or their order may change with the rest of the source */
} ks_ptx_entry;

ks_ptx_entry ks_ptx_entry_of(const ks_ptx_module *module, const char *entry, ks_arena *arena);

/* Equal for two kernels that differ, in all that they use, by no more than such numbers, lines,
 * names and order. {0} if the module has no such kernel. */
ks_key ks_ptx_entry_key(const ks_ptx_module *module, const char *entry, ks_arena *arena);

/* What follows `.target sm_`, such as "90a"; or "". */
const char *ks_ptx_target(const char *ptx, ks_arena *arena);

#endif
