/* A kernel's steps made concrete: conditions decided, and repeats written out. */
#ifndef KS_VARIANT_CALLS_H
#define KS_VARIANT_CALLS_H

#include "variant/launch.h"

enum { KS_MAX_CALLS = 16384 };

typedef struct {
    const ks_step_rule *rule; /* of a kernel without steps, it has no name or place */
    uint32_t step;            /* the rule's place among those that are not groups */
    uint32_t entry;           /* its place among the program's entries, once they are known */
    int64_t repeat;           /* the value of `i` */
    ks_launch launch;
} ks_call;

typedef struct {
    ks_call *items; /* at least one, in the order that they run */
    size_t count;
} ks_calls;

/* The result lives in arena. The last of the slots, `i`, is used and put back. */
bool ks_calls_eval(const ks_job *job, const ks_kernel *kernel, ks_value *slots, ks_arena *arena,
                   ks_calls *calls, ks_error *err);

/* Whether a parameter or constant reaches a launch, a repeat or a condition. */
bool ks_calls_use(const ks_kernel *kernel, size_t slot);

#endif
