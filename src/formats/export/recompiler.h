/* Compiles exported sources again, on every core, to see that they give their rows' code. */
#ifndef KS_FORMATS_EXPORT_RECOMPILER_H
#define KS_FORMATS_EXPORT_RECOMPILER_H

#include "formats/export/row_kernels.h"

typedef struct ks_recompiler ks_recompiler;
typedef struct ks_recheck ks_recheck;

/* It starts its first child when it needs one. NULL if it is to make SASS, and cannot. */
ks_recompiler *ks_recompiler_create(bool makes_sass, ks_error *err);
void ks_recompiler_destroy(ks_recompiler *self); /* before its checks are; accepts NULL */

/* For a kernel that has a source and PTX. It outlives the row, but borrows from the row's file. */
ks_recheck *ks_recheck_create(ks_export_row *item, const ks_row_kernels *kernels,
                              const ks_row_kernel *kernel);
void ks_recheck_destroy(ks_recheck *check); /* not while it runs; accepts NULL */

size_t ks_recheck_bytes(const ks_recheck *check);
bool ks_recheck_is_by_nvcc(const ks_recheck *check);

/* Checks begin in the order that they were started. Starting one again does nothing. */
void ks_recompiler_start(ks_recompiler *self, ks_recheck *check);

/* Takes what has finished, and begins what there is room for. If `waits`, it first waits a moment
 * for news. A source that does not compile is a verdict, not a failure. */
bool ks_recompiler_advance(ks_recompiler *self, bool waits, ks_error *err);

typedef struct {
    bool is_started, is_done;
    const char *refusal; /* why the source will not do, in a constant; or NULL */
    const char
        *code; /* what it compiled to: its SASS, or its PTX as in ks_ptx_entry; may be NULL */
} ks_recheck_verdict;

ks_recheck_verdict ks_verdict_of(const ks_recheck *check);

#endif
