/* Facts read from PTX and from the report of ptxas, so that they are known without a GPU. */
#ifndef KS_LANGUAGE_PTX_FACTS_H
#define KS_LANGUAGE_PTX_FACTS_H

#include "variant/artifact.h"

/* Adds the entry that `kernel` names to out: the entry of that name, else the one whose mangled
 * name holds it, else, with or_only, the only one. */
bool ks_ptx_find_entry(const char *ptx, const char *kernel, bool or_only, ks_buf *out);

/* Sets the parameters' sizes and plain types, the cluster and barrier of the kernel with the
 * entry's mangled name. False when the PTX has no such kernel. */
bool ks_ptx_read_entry(const char *ptx, ks_arena *arena, ks_compiled_entry *entry);

const char *ks_ptx_arch(const char *ptx, ks_arena *arena); /* "sm_90a", or "" */

/* Finds a __constant__ or __device__ variable by its C++ name. */
ks_symbol_place ks_ptx_find_symbol(const char *ptx, const char *name, ks_arena *arena);

/* From the report in log, sets each entry's shared memory, and the artifact's resource use to the
 * most that any entry has, or with counts_all any kernel. The artifact's log is all the rest. */
void ks_ptx_read_report(const char *log, ks_compiled_entry *entries, size_t count, bool counts_all,
                        ks_arena *arena, ks_artifact *artifact);

#endif
