/* What a CUDA source says of one of its kernels, read without a compiler. It is a first guess for
 * `ksweep init`, and decides nothing in a sweep. Everything lives in the arena given. */
#ifndef KS_JOB_FILE_KERNEL_OUTLINE_H
#define KS_JOB_FILE_KERNEL_OUTLINE_H

#include "cxx/cursor.h"
#include "job/job.h"

enum { KS_OUTLINE_MOST = 128 }; /* of each kind of thing; more are dropped */

typedef struct {
    const char *name;
    const char *type; /* with typedefs and macros followed, as far as they are no knobs */
    const char *size; /* of a __constant__ array, as the source spells it */
    bool is_array;
    ks_access access;
} ks_variable;

typedef enum {
    KS_KNOB_NUMBER,
    KS_KNOB_TYPE,
    KS_KNOB_SWITCH, /* tested by #if, or a bool */
    KS_KNOB_FLAG,   /* tested only by #ifdef, so any value turns it on */
} ks_knob_kind;

/* A template parameter, or a macro that the source leaves open. */
typedef struct {
    const char *name;
    ks_knob_kind kind;
    const char *fallback; /* the value that the source gives it otherwise, or NULL */
    bool in_template;
} ks_knob;

typedef struct {
    const char *const *sources; /* joined in order; at least one */
    const char *const *include_dirs;
    size_t source_count, include_dir_count;
} ks_outline_paths;

typedef struct {
    const ks_file *sources, *headers;
    size_t source_count, header_count;
    ks_cursors tokens; /* of the headers and then the sources */

    const char *kernel;                   /* with its namespaces */
    const char *kernels[KS_OUTLINE_MOST]; /* all that the source defines */
    ks_variable arguments[KS_OUTLINE_MOST], symbols[KS_OUTLINE_MOST];
    ks_knob knobs[KS_OUTLINE_MOST];
    size_t kernel_count, argument_count, symbol_count, knob_count;
    int axes; /* 1 to 3: how many of x, y and z the kernel reads */
    bool dynamic_shared;
} ks_outline;

/* With a NULL kernel, takes the first one whose name does not mark it as a reference. */
ks_outline *ks_outline_read(ks_arena *arena, const ks_outline_paths *paths, const char *kernel,
                            ks_error *err);

/* Makes a knob of a name that a compiler found undefined. False if it is none, or is one already.
 */
bool ks_outline_add_undefined(ks_outline *outline, const char *name);

const ks_knob *ks_outline_knob(const ks_outline *outline, const char *name); /* or NULL */
bool ks_is_reference_name(const char *kernel);

/* Writes a commented job in YAML, which spells its paths as given here. */
void ks_outline_write_job(const ks_outline *outline, const ks_outline_paths *paths, ks_buf *out);

#endif
