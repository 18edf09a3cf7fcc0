/* One point of a job's space, made concrete. */
#ifndef KS_VARIANT_VARIANT_H
#define KS_VARIANT_VARIANT_H

#include "variant/plan.h"
#include "variant/program.h"
#include "variant/source.h"

/* Makes one job's variants. */
typedef struct ks_maker ks_maker;

/* Borrows job. */
ks_maker *ks_maker_create(const ks_job *job, ks_library library);
void ks_maker_destroy(ks_maker *maker); /* accepts NULL */

/* Ends the life of all variants made so far, and of all that was made from them. */
void ks_maker_reset(ks_maker *maker);
ks_arena *ks_maker_arena(ks_maker *maker);

const ks_stencil *ks_maker_stencil(const ks_maker *maker); /* of the job's own kernel */

/* A hash of what all its programs share, given the compilers' versions. Call it before any key. */
ks_key ks_maker_identify(ks_maker *maker, const char *compilers);

typedef struct {
    ks_maker *maker;
    const ks_kernel *kernel;
    const ks_stencil *stencil;
    ks_value *slots;
    ks_launch launch;
    const char *meta;      /* an outside candidate's, or "" */
    int64_t candidate_key; /* or -1 */
} ks_variant;

/* The slots are set even when it fails. */
bool ks_variant_make(ks_maker *maker, size_t workload, const uint32_t *point, ks_variant *variant,
                     ks_error *err);

/* The reference kernel for a variant. Its parameters are those that the job pins, then the
 * variant's own where the arguments depend on them, and otherwise those of the point `base`, so
 * that one right answer serves many variants. */
bool ks_variant_reference(const ks_variant *variant, size_t workload, const uint32_t *base,
                          ks_variant *reference, ks_error *err);

typedef struct {
    const char *arch; /* "sm_90" */
    bool for_host;
} ks_target;

/* What to compile. Variants that differ only in what it cannot see give equal programs. */
bool ks_variant_program(const ks_variant *variant, ks_target target, ks_program *program,
                        ks_error *err);
ks_key ks_program_key(const ks_maker *maker, const ks_program *program);

/* The text that is stored: it has all the variant's macros, and compiles to the same PTX. */
bool ks_variant_source(const ks_variant *variant, ks_buf *out, ks_error *err);

/* Fails when its arguments cannot be worked out, or do not match the compiled kernel. */
bool ks_variant_call(const ks_variant *variant, ks_key program, const ks_artifact *artifact,
                     ks_call *call, ks_error *err);

/* The parameters nvml_gr_clock, nvml_mem_clock (MHz) and nvml_pwr_limit (W). */
ks_clocks ks_variant_clocks(const ks_variant *variant);
bool ks_param_is_clock(const char *name);

#endif
