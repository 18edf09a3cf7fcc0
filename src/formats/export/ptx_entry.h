#ifndef KS_FORMATS_EXPORT_PTX_ENTRY_H
#define KS_FORMATS_EXPORT_PTX_ENTRY_H

#include "base/buffer.h"
#include "base/memory.h"

/* Adds one kernel of a PTX module to out, from `.visible .entry` to its closing brace, as it would
 * be with no other kernel beside it: its labels, which count the functions before it, are numbered
 * again. Lines that only point into the source (.loc) are left out. False if it is not there. */
bool ks_ptx_entry_text(const char *ptx, const char *entry, ks_buf *out);

/* Whether both have the entry, and differ in it by no more than such numbers and lines. */
bool ks_ptx_same_entry(const char *ptx, const char *other_ptx, const char *entry);

/* What follows `.target sm_`, such as "90a"; or "". */
const char *ks_ptx_target(const char *ptx, ks_arena *arena);

#endif
