/* Rewrites a variant's CUDA source so that it stands alone: macros and #ifs resolved, local headers
 * inlined, other kernels and comments gone, and its template instantiated. */
#ifndef KS_FORMATS_EXPORT_STANDALONE_H
#define KS_FORMATS_EXPORT_STANDALONE_H

#include "store/origin.h"
#include "variant/program.h"

typedef struct ks_standalone ks_standalone;

/* For the rows of one file, whose manifest it borrows. NULL if NVRTC cannot be loaded. */
ks_standalone *ks_standalone_create(const ks_manifest *manifest, ks_error *err);
void ks_standalone_destroy(ks_standalone *standalone); /* accepts NULL */

/* The manifest's options without -I, whose folders were one machine's; then a row's tuned ones. */
const char *const *ks_portable_options(const ks_manifest *manifest, const ks_origin *origin,
                                       ks_arena *arena, size_t *count);

typedef struct {
    const char *source, *ptx, *entry;
    const ks_value *params;
    const ks_origin *origin; /* it is compiled again by that compiler, with those options */
} ks_compiled_variant;

/* The variant as its compiler was given it, but with no kernel named. It borrows from all. */
ks_program ks_program_of_variant(const ks_manifest *manifest, const ks_compiled_variant *variant,
                                 ks_arena *arena);

/* A C++ program that gives PTX alone, unless its cubin is wanted. Without a kernel it gets an empty
 * one to be asked for, so that the compiler instantiates nothing on the source's behalf. */
ks_program ks_program_to_recompile(ks_program program, ks_arena *arena);

/* Takes a variant in hand, with the name expressions of some of its kernels, and expands the macros
 * in those. Gives why it cannot be rewritten, in a constant; or NULL. All texts from this module
 * are good until the next variant or reference. */
const char *ks_standalone_take(ks_standalone *standalone, const ks_compiled_variant *variant,
                               const char **names, size_t name_count);

/* The mangled name that the compiler gives to a kernel of the variant in hand; or "". Rows are
 * taken to agree if they have equal `circumstances`. */
const char *ks_standalone_entry_of(ks_standalone *standalone, const char *name,
                                   ks_key circumstances);

typedef struct {
    const char *code;     /* NULL if it could not be made */
    const char *refusal;  /* then why: a constant */
    const char *instance; /* the template-id that it instantiates, or NULL */
    bool is_found;        /* the kernel is; else nothing was taken out */
    bool is_doubtful;     /* only compiling it can show that it means the same */
} ks_rewrite;

/* The variant in hand, for one kernel. Its mangled `entry` or its `name` may be "". */
ks_rewrite ks_standalone_kernel(ks_standalone *standalone, const char *entry, const char *name);

/* The reference kernel under the variant's macros, for reading. */
ks_rewrite ks_standalone_reference(ks_standalone *standalone, const ks_compiled_variant *variant);

#endif
