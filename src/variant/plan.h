/* A plan is all that a runner needs to run one variant, or its reference: buffers, and steps that
 * use them. It names no job, so only rank 0 reads one. All fields are borrowed. */
#ifndef KS_VARIANT_PLAN_H
#define KS_VARIANT_PLAN_H

#include "variant/artifact.h"
#include "variant/launch.h"
#include "variant/view.h"

enum { KS_MAX_VALUE_BYTES = 32764 }; /* all that CUDA lets a kernel take */

/* What becomes of the numbers that a fill gives, in inputs other than the job's own. */
typedef enum {
    KS_AS_FILLED,
    KS_NARROWED, /* to three quarters of their range */
    KS_SHAKEN,   /* each to between half its size and all of it */
    KS_MIXED_SIGNS,
    KS_NEGATIVE,
    KS_LARGE,
    KS_SMALL,
} ks_change;

enum { KS_RESCALING = 128 }; /* of the last two */

/* How to make an array's contents. */
typedef struct {
    ks_fill fill;       /* but for its rule, which is these four: */
    const char *text;   /* the expression */
    const char **names; /* those that it uses, but `i` */
    ks_value *values;
    size_t name_count;
    ks_change change;
} ks_recipe;

typedef enum {
    KS_BUFFER_VALUE,  /* passed by value */
    KS_BUFFER_ARRAY,  /* in the device's memory, and passed by address */
    KS_BUFFER_SYMBOL, /* a __constant__ or __device__ variable of the program */
    KS_BUFFER_VIEW,   /* of the array that its one link names */
    KS_BUFFER_UNUSED, /* an argument that no step of this plan reaches */
} ks_buffer_kind;

/* A place in a value for what only the device can give: an array's address, or a view. */
typedef struct {
    uint32_t at, buffer;
    uint64_t offset_bytes; /* into the array */
} ks_link;

typedef struct {
    const char *name;
    ks_buffer_kind kind;
    ks_type type;
    ks_bytes value; /* of a value, and of a symbol that is not numbers */
    const ks_link *links;
    size_t link_count;
    ks_view *view;
    uint64_t count;   /* of scalars, in an array or a symbol */
    uint64_t ignored; /* of an output: the scalars at its end that are no part of the answer */
    bool by_sum;      /* of an output: only the sum of its scalars is the answer */
    ks_access access;
    bool is_on_host;
    ks_recipe fill, expect;
    double rtol, atol;   /* or NaN */
    const char *mangled; /* a symbol's name in the binary */
    uint8_t place;       /* for a runner's own use: equal arrays in two places have two addresses */
} ks_plan_buffer;

#define KS_NULL_ARGUMENT UINT32_MAX

typedef struct {
    const char *mangled;
    bool is_function;
} ks_plan_entry;

/* One launch of one of the program's kernels, or one call of a host function. */
typedef struct {
    uint32_t entry;
    uint32_t number; /* its place in the job's list; the repeats of a step share it */
    ks_launch launch;
    const uint32_t *arguments; /* the index of a buffer, or KS_NULL_ARGUMENT for a null pointer */
    size_t argument_count;
} ks_step;

typedef struct {
    ks_key program;
    ks_bytes binary;
    bool is_assembly;       /* the binary is text, which the driver compiles as it loads it */
    ks_plan_entry *entries; /* in the program's order */
    size_t entry_count;
    ks_plan_buffer *buffers; /* the job's arguments come first, in every plan */
    size_t buffer_count;
    ks_step *steps; /* they run in order, and are timed as one */
    size_t step_count;
} ks_plan;

/* A plan is encoded in two parts, since many plans share one binary: its description, which holds
 * all that decides its results, and then its binary, by ks_put_bytes. */
void ks_plan_describe(ks_buf *out, const ks_plan *plan);
bool ks_plan_decode(ks_bytes bytes, ks_arena *arena, ks_plan *plan);

/* Adds what decides an array's contents, for hashing. */
void ks_recipe_describe(ks_buf *out, const ks_recipe *recipe);

bool ks_plan_has_function(const ks_plan *plan);

size_t ks_buffer_bytes(const ks_plan_buffer *buffer);
bool ks_buffer_is_written(const ks_plan_buffer *buffer); /* an output, or scratch */
bool ks_buffer_is_output(const ks_plan_buffer *buffer);
bool ks_buffer_is_poisoned(const ks_plan_buffer *buffer); /* an output with no fill to start from */

#endif
