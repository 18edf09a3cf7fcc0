/* Rewrites a variant's CUDA source so that it stands alone: macros and #ifs resolved, local headers
 * inlined, other kernels and comments gone, and its template instantiated. */
#ifndef KS_FORMATS_EXPORT_STANDALONE_H
#define KS_FORMATS_EXPORT_STANDALONE_H

#include "store/origin.h"

typedef struct ks_standalone ks_standalone;

/* For the rows of one file, whose manifest it borrows. NULL if NVRTC cannot be loaded.
 *
 * Compiling costs far more than all else. So unless check_all is set, a result is compiled and
 * compared with its PTX only for the 1st, 2nd, 4th, 8th... variant of each compiler, for those in
 * doubt, and for all that follow a mismatch. */
ks_standalone *ks_standalone_create(const ks_manifest *manifest, bool check_all, ks_error *err);
void ks_standalone_destroy(ks_standalone *standalone); /* accepts NULL */

/* The manifest's options without -I, whose folders were one machine's; then a row's tuned ones. */
const char *const *ks_portable_options(const ks_manifest *manifest, const ks_origin *origin,
                                       ks_arena *arena, size_t *count);

typedef struct {
    const char *source, *ptx, *entry;
    const ks_value *params;
    const ks_origin *origin; /* it is compiled again by that compiler, with those options */
} ks_compiled_variant;

typedef struct {
    const char *code;    /* good until the next call; NULL if it could not be made */
    const char *refusal; /* then why: a constant */
    bool checked;        /* it was compiled again */
} ks_rewrite;

ks_rewrite ks_standalone_variant(ks_standalone *standalone, const ks_compiled_variant *variant);

/* The reference kernel under the variant's macros, for reading: it is not checked. */
ks_rewrite ks_standalone_reference(ks_standalone *standalone, const ks_compiled_variant *variant);

#endif
