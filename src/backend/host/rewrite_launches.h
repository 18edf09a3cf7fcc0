/* Turns `kernel<<<grid, block>>>(arguments)` into plain C++, much as nvcc does: the launch sets a
 * configuration and calls the kernel, so that overloads, templates and conversions all apply, and
 * the kernel hands its own body to embed/host/runtime.h. */
#ifndef KS_BACKEND_HOST_REWRITE_LAUNCHES_H
#define KS_BACKEND_HOST_REWRITE_LAUNCHES_H

#include "backend/host/declarations.h"
#include "cxx/edits.h"

/* Edits the declarations that are reached. This comes after all other edits. */
void ks_host_rewrite_launches(ks_edits *edits, ks_host_declarations all);

#endif
