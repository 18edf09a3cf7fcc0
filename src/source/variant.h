/* One point of a job, made concrete. It is made once, by source.h, and all that a sweep needs of it
 * follows from it: its program, its stored source and its plan. */
#ifndef KS_SOURCE_VARIANT_H
#define KS_SOURCE_VARIANT_H

#include "backend/info.h"
#include "language/language.h"
#include "variant/calls.h"
#include "variant/plan.h"

typedef struct {
    const ks_job *job;
    size_t workload;
    const uint32_t *point;
    ks_value *slots;
    const char *meta;      /* an outside candidate's, or "" */
    int64_t candidate_key; /* or -1 */
    const char *generated; /* what the job's generator returned for it, or NULL */

    /* Why it could not be finished, or NULL. With a fault it has no settings, and maybe no text or
     * launch either. */
    const char *fault;
    bool has_launch; /* a source of a corpus has none, and no calls or entries */
    const ks_source_template *text;
    ks_calls calls;
    ks_launch launch; /* that of its first call */
    ks_settings settings;
    const ks_entry *entries; /* the kernels and host functions that its steps call */
    size_t entry_count;
} ks_variant;

/* A source finishes a variant that has its slots and its text with these two, in this order. */
bool ks_variant_find_launch(ks_variant *variant, ks_arena *arena, ks_error *err);
bool ks_variant_settle(ks_variant *variant, ks_arena *arena, ks_error *err);

/* Says why a device cannot take one of its launches. artifact is NULL until it is compiled. */
bool ks_variant_fits(const ks_variant *variant, const ks_artifact *artifact,
                     const ks_device_info *device, ks_error *why);

const char *ks_variant_name(const ks_variant *variant, ks_arena *arena); /* "tile=4 unroll=2" */
void ks_variant_params(const ks_variant *variant, ks_buf *out); /* the same, without its workload */

/* The rest is for variants without a fault. */

typedef struct {
    const char *arch; /* "sm_90" */
    const char *backend;
    ks_key family; /* from ks_source_family */
} ks_target;

/* Variants that differ only in what their text cannot see have equal keys, and equal programs. */
ks_key ks_variant_key(const ks_variant *variant, const ks_target *target);
void ks_variant_program(const ks_variant *variant, const ks_target *target, ks_buf *encoded);

/* The text that is stored: it has all the variant's settings, and compiles to the same PTX. */
void ks_variant_source(const ks_variant *variant, ks_buf *out);

/* A row for each of its steps that runs, with no times; none for one plain kernel. */
ks_row_launch *ks_variant_launches(const ks_variant *variant, ks_arena *arena, size_t *count);

/* Fails when its arguments cannot be worked out, or do not match the compiled kernel. With a NULL
 * artifact it only tries the first, and the plan cannot be run. */
bool ks_variant_plan(const ks_variant *variant, ks_key program, const ks_artifact *artifact,
                     ks_arena *arena, ks_plan *plan, ks_error *err);

/* What all of a job's programs have in common: options, headers and symbols. */
ks_program ks_shared_program(const ks_job *job, ks_arena *arena);

#endif
