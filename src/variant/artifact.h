/* What compiling a program gives. */
#ifndef KS_VARIANT_ARTIFACT_H
#define KS_VARIANT_ARTIFACT_H

#include "job/job.h"
#include "variant/param_type.h"
#include "variant/row.h"
#include "variant/view.h"

/* What a compiler adds to a launch. Zeros where the job decides it all. */
typedef struct {
    int64_t threads; /* the block's size, when the compiler decides it */
    int64_t dynamic_shared_bytes;
    int64_t program_blocks; /* each item of the job's grid is a cluster of so many, along x */
    int64_t tensor_memory_columns;
} ks_launch_needs;

typedef enum {
    KS_PASS_PART,    /* a number or an address; of a tensor map, where it starts */
    KS_PASS_MAP,     /* these four are of a tensor map */
    KS_PASS_EXTENT,  /* of one axis */
    KS_PASS_STRIDE,  /* of one axis, in elements */
    KS_PASS_HAS_NAN, /* whether NaN lies outside it */
    KS_PASS_SCRATCH, /* memory for the kernel's own use, or a null pointer if it needs none */
} ks_pass;

/* What one parameter is given, where a compiler takes the job's arguments apart. */
typedef struct {
    uint32_t pass; /* a ks_pass */
    uint32_t part; /* its place in the list that variant/parts.h makes */
    uint32_t axis;
    uint32_t block_bytes; /* of scratch, for each block */
    /* Of a tensor map, in place of the job's: */
    uint32_t is_padded_fp4, swizzle_bytes, box[KS_MAX_VIEW_RANK];
} ks_param_source;

/* A compiler's raw output. Starts as {0}. */
typedef struct {
    ks_buf ptx, binary;
    ks_buf entry;              /* each entry's mangled name, with line ends between them */
    ks_buf function_params;    /* for each host function, as u32s: a count, then that many sizes */
    ks_buf function_types;     /* for each, by ks_put_text: a list such as "float*,int", or "" */
    ks_compiler_choice choice; /* the one that was taken, of a language that has two */
    char compiler[96];         /* "nvcc 13.0.88" */
    char arch[24];             /* the one that it was compiled for, if not the program's */
    uint64_t stamp;            /* as in the artifact */
    ks_buf log; /* may hold the report of ptxas -v. After a failure, it starts with the reason. */
    ks_launch_needs needs;
    ks_buf param_sources; /* as in the artifact */
    bool transient;       /* the failure was the machine's, so another try may succeed */
} ks_build;

void ks_build_free(ks_build *build);

/* Where one of the program's symbols ended up. */
typedef struct {
    const char *mangled; /* "" when this program does not have it */
    uint64_t bytes;
} ks_symbol_place;

/* What one of the program's entries became. */
typedef struct {
    const char *mangled; /* a kernel's name in the PTX; a host function's name as it was given */
    const uint32_t *param_bytes;      /* of a host function, without those that ksweep supplies */
    const ks_param_type *param_types; /* as many, or NULL */
    size_t param_count;
    int64_t static_shared_bytes; /* -1 when unknown */
    int64_t cluster[3];          /* from __cluster_dims__; else all 0 */
    bool syncs_grid;             /* it has a grid-wide barrier, so its launch must be cooperative */
} ks_compiled_entry;

/* A build as it is sent between ranks and cached. All its fields are borrowed. */
typedef struct {
    ks_status status; /* compiled, compile_error or compile_timeout */
    bool transient;   /* never cached */
    double compile_ms;
    const char *log, *entry;
    ks_text ptx, packed_entry;
    ks_bytes binary;
    ks_launch_needs needs;
    ks_bytes param_sources; /* a ks_param_source for each parameter; none if each is an argument */
    int32_t registers;      /* these five are -1 when unknown */
    int64_t static_shared_bytes, local_bytes, spill_store_bytes, spill_load_bytes;
    const ks_compiled_entry *entries; /* one for each of the program's */
    size_t entry_count;
    ks_text packed_compiler, packed_options; /* the row's texts of those names */
    uint64_t stamp; /* stands for a compiler that the program's key leaves out; else 0 */
    const ks_symbol_place *symbols;
    size_t symbol_count;
} ks_artifact;

/* An artifact that holds only a status and a log. */
ks_artifact ks_artifact_bare(ks_status status, const char *log);

/* Changes whenever the encoding does, or what it says of a program. */
enum { KS_ARTIFACT_FORMAT = 3 };

void ks_artifact_encode(ks_buf *out, const ks_artifact *artifact);
bool ks_artifact_decode(ks_bytes bytes, ks_arena *arena, ks_artifact *artifact);
uint64_t ks_artifact_stamp(ks_bytes bytes); /* of an encoded one */

#endif
