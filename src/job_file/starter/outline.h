/* What a CUDA source says of one of its kernels or host functions, read without a compiler. It is a
 * first guess for `ksweep init`, and decides nothing in a sweep. Everything lives in the arena. */
#ifndef KS_JOB_FILE_STARTER_OUTLINE_H
#define KS_JOB_FILE_STARTER_OUTLINE_H

#include "job_file/starter/source_launch.h"
#include "job_file/starter/variables.h"

typedef struct {
    const char *const *sources; /* joined in order; at least one */
    const char *const *include_dirs;
    size_t source_count, include_dir_count;
} ks_outline_paths;

typedef struct {
    const ks_file *sources, *headers;
    size_t source_count, header_count;
    ks_declarations declarations;
    ks_reach reach; /* of what is tuned */

    const char *name; /* with its namespaces */
    bool is_function;
    ks_texts other_kernels;
    ks_texts launchers; /* host functions that launch the kernel on arrays which they are given */
    ks_texts libraries; /* of a function */

    /* Trial compiles change these. */
    ks_knobs knobs;
    ks_texts missing_headers, options;
    bool needs_nvcc;

    ks_source_launch launch;
    ks_variables arguments, symbols;
} ks_outline;

/* With no name, it takes the first kernel whose name does not mark it as a reference, or else a
 * host function that calls a library. */
ks_outline *ks_outline_read(ks_arena *arena, const ks_outline_paths *paths, const char *name,
                            bool is_function, ks_error *err);

void ks_outline_update(ks_outline *outline, ks_arena *arena); /* after the knobs have changed */

/* Reads the arguments and symbols that the first variant has. Call it last. */
void ks_outline_finish(ks_outline *outline, ks_arena *arena);

/* The #define lines and the name of the first variant. */
const char *ks_outline_settings(const ks_outline *outline, bool with_tested, ks_arena *arena);
const char *ks_outline_instance(const ks_outline *outline, ks_arena *arena);

const char *ks_outline_job_name(const ks_outline *outline,
                                ks_arena *arena); /* such as k<T, TILE> */
bool ks_is_reference_name(const char *kernel);

#endif
