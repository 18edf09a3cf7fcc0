/* Holds one argument against the type of the parameter that takes it. */
#ifndef KS_VARIANT_TYPE_CHECK_H
#define KS_VARIANT_TYPE_CHECK_H

#include "variant/plan.h"

typedef struct {
    const ks_job *job;
    const ks_kernel *kernel;
    const ks_value *slots;
    const ks_plan *plan;
    const ks_argument *argument;
    const ks_plan_buffer *buffer; /* the plan's, for that argument */
} ks_passed_argument;

/* For a message: "an array of double", "float *" and "change its type...". */
typedef struct {
    const char *given, *taken, *advice;
} ks_type_clash;

/* True, with `clash` filled in, only if the parameter would surely misread the argument. */
bool ks_types_clash(const ks_passed_argument *passed, ks_param_type param, ks_arena *arena,
                    ks_type_clash *clash);

#endif
