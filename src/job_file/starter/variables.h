/* A function's parameters and the __constant__ variables, as a job can describe them. */
#ifndef KS_JOB_FILE_STARTER_VARIABLES_H
#define KS_JOB_FILE_STARTER_VARIABLES_H

#include "job/job.h"
#include "job_file/starter/knobs.h"

typedef enum {
    KS_HOLDS_VALUE,
    KS_HOLDS_ARRAY,
    KS_HOLDS_STRUCT,
    KS_HOLDS_TEXTURE,
    KS_HOLDS_SURFACE,
    KS_HOLDS_TENSOR_MAP,
} ks_holding;

typedef struct ks_variable {
    const char *name;
    ks_holding form;
    const char *type;  /* of a value or an element: a job's type, or a knob */
    const char *count; /* how many of those make one value or element; NULL for one */
    const char *doubt; /* what the user must put right, or NULL */
    bool is_zero;      /* other numbers could mean anything, as in an enum */
    ks_access access;
    int64_t alignment;                /* where the source asks for one; else 0 */
    int rank;                         /* of a view */
    const struct ks_variable *fields; /* of a struct */
    size_t field_count;
} ks_variable;

typedef struct {
    ks_variable items[KS_MOST_ITEMS];
    size_t count;
} ks_variables;

/* Leaves out the streams and handles that ksweep supplies. How each is used comes from `reach`,
 * which may be of another reading of the same function, with more branches of its #ifs. */
void ks_read_parameters(const ks_declarations *all, const ks_declaration *function, ks_reach reach,
                        const ks_knobs *knobs, ks_variables *arguments, ks_arena *arena);

/* Adds those that it does not have yet. */
void ks_read_symbols(const ks_declarations *all, ks_reach reach, const ks_knobs *knobs,
                     ks_variables *symbols, ks_arena *arena);

#endif
