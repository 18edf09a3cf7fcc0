/* Gives a plan its buffers and steps, and holds them against the compiled program. */
#ifndef KS_VARIANT_BINDING_H
#define KS_VARIANT_BINDING_H

#include "variant/calls.h"
#include "variant/plan.h"
#include "variant/program.h"

typedef struct {
    const ks_job *job;
    const ks_kernel *kernel;
    const ks_value *slots;
    ks_calls calls;
    const ks_entry *entries;
    const ks_artifact *artifact; /* NULL only tries the arguments, and gives no plan to run */
    bool symbols_may_lack;       /* one that the program lacks is dropped, and is no error */
    bool cuts_boxes; /* a compiler cuts a tensor map's box to fit, so it may be of any size */
} ks_binding;

/* How many arguments a step passes, or 0 where its entry's parameters decide that. */
size_t ks_passed_count(const ks_job *job, const ks_step_rule *rule);

/* Fails, naming both sides, when the arguments do not match an entry in number, size or
 * type. */
bool ks_bind(const ks_binding *binding, ks_arena *arena, ks_plan *plan, ks_error *err);

#endif
