/* One thing to compile. All its fields are borrowed. */
#ifndef KS_VARIANT_PROGRAM_H
#define KS_VARIANT_PROGRAM_H

#include "job/job.h"

/* The name under which every source is given to NVRTC. */
#define KS_PROGRAM_FILE "variant.cu"

/* In a source, ends the toolkit headers that may be precompiled. */
#define KS_HEADER_STOP "#pragma nv_hdrstop\n"

/* The folders of the toolkit's headers. */
typedef struct {
    const char *const *folders;
    size_t folder_count;
} ks_library;

/* Something in a program that a step calls. */
typedef struct {
    const char *name;      /* a name expression, with the parameters' values put in */
    bool is_function;      /* a host function, not a kernel */
    size_t argument_count; /* that a host function is given; 0 for as many as it has parameters */
} ks_entry;

typedef struct {
    const char *language;    /* a name in the table of languages */
    const char *source;      /* macros first, then each file after a #line of its own */
    const char *kernel;      /* a name expression, with the parameters' values put in */
    const ks_entry *entries; /* all distinct */
    size_t entry_count;
    const char *const *symbols; /* __constant__ and __device__ variables that will be filled */
    size_t symbol_count;
    const char *const *options; /* the job's, then the tuned ones */
    size_t option_count, tuned_option_count;
    const char *const *libraries; /* linked with host functions */
    size_t library_count;
    const ks_file *headers;
    size_t header_count;
    const char *const *folders; /* searched after `headers` */
    size_t folder_count;
    const char *arch;            /* "sm_90" */
    const char *backend;         /* the name of the one that will load the binary */
    ks_compiler_choice compiler; /* a back end's build step is told the one that was taken */
    bool wants_own_arch;         /* it is for sm_90a where `arch` is sm_90, and so on */
    bool wants_cubin;            /* of a host function's kernels, in place of the library */
    bool skips_link;             /* its back end builds the binary. This is not encoded. */
} ks_program;

void ks_program_encode(ks_buf *out, const ks_program *program);
void ks_program_decode(ks_reader *in, ks_arena *arena, ks_program *program);

/* A program that lists no entries has one: its kernel. If that is "", it has none, and all
 * its kernels are compiled. */
size_t ks_entry_count(const ks_program *program);
ks_entry ks_entry_at(const ks_program *program, size_t index);
bool ks_program_has_function(const ks_program *program);

int32_t ks_arch_number(const char *arch); /* 90 for "sm_90" or "sm_90a" */

#endif
