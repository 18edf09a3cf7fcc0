/* Facts read from PTX and from the report of ptxas, so that they are known without a GPU. */
#ifndef KS_LANGUAGE_PTX_FACTS_H
#define KS_LANGUAGE_PTX_FACTS_H

#include "variant/artifact.h"

/* Adds the entry that `kernel` names to out: the entry of that name, else the one whose mangled
 * name holds it, else the only one. */
bool ks_ptx_find_entry(const char *ptx, const char *kernel, ks_buf *out);

/* Sets the artifact's param_bytes, from its entry. False when the PTX has no such kernel. */
bool ks_ptx_read_params(const char *ptx, ks_arena *arena, ks_artifact *artifact);

/* Finds a __constant__ or __device__ variable by its C++ name. */
ks_symbol_place ks_ptx_find_symbol(const char *ptx, const char *name, ks_arena *arena);

/* Sets the artifact's resource use from the report in log, and its log to all the rest. */
void ks_ptx_read_report(const char *log, ks_arena *arena, ks_artifact *artifact);

#endif
