/* Follows C++ names to what they stand for: through macros, constants, local variables, typedefs
 * and the first call of a function. It minds no control flow, so its answers are guesses. */
#ifndef KS_JOB_FILE_STARTER_LOOKUP_H
#define KS_JOB_FILE_STARTER_LOOKUP_H

#include "job_file/starter/knobs.h"

typedef struct ks_lookup ks_lookup;

/* `root` is the function that is tuned, whose template parameters are knobs. Borrows all three,
 * and lives in the arena. */
ks_lookup *ks_lookup_create(const ks_declarations *all, const ks_knobs *knobs,
                            const ks_declaration *root, ks_arena *arena);

/* From now on, within `scope`, the name stands for a job's expression or for a type. */
void ks_lookup_bind(ks_lookup *lookup, const ks_declaration *scope, const char *name,
                    const char *meaning);

/* From now on, the parameters of `function` come from this call of it. */
void ks_lookup_enter(ks_lookup *lookup, const ks_declaration *function, ks_use call);

/* An integer as a job's expression, in which knobs stay names; NULL if there is none. */
const char *ks_lookup_number(ks_lookup *lookup, ks_span span);

/* The axes of a dim3, or the one expression that a variable has been given. */
ks_span_list ks_lookup_axes(ks_lookup *lookup, ks_span span);

/* The 64 of `(n + 63) / 64` and `div_up(n, 64)`, likewise. */
const char *ks_lookup_divisor(ks_lookup *lookup, ks_span span);

typedef struct {
    const char *name; /* with no qualifiers: a knob, a job's type, or else as it is spelt */
    int pointers;
    bool is_const;                /* what it points to is */
    const ks_declaration *record; /* if it is a struct or an enum of the unit */
    ks_span_list arguments;       /* of a template */
} ks_found_type;

ks_found_type ks_lookup_type(ks_lookup *lookup, ks_span span);

/* The type with which a local variable or a parameter was declared; empty if that is not found. */
ks_span ks_lookup_type_of(ks_lookup *lookup, ks_cursor name);

#endif
