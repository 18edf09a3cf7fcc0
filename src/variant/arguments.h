/* Finds a job's arguments, and makes those that are plain numbers concrete. */
#ifndef KS_VARIANT_ARGUMENTS_H
#define KS_VARIANT_ARGUMENTS_H

#include "variant/plan.h"

/* These count through the job's arguments, then the kernel's own, then the job's symbols. */
size_t ks_argument_count(const ks_job *job, const ks_kernel *kernel);
const ks_argument *ks_argument_at(const ks_job *job, const ks_kernel *kernel, size_t index);

/* Symbols are not searched. Gives the place of the first of them for a name that is unknown. */
size_t ks_argument_index(const ks_job *job, const ks_kernel *kernel, const char *name);

bool ks_argument_type(const ks_argument *argument, const ks_value *slots, ks_arena *arena,
                      ks_type *type, ks_error *err);

/* Of a scalar, or of a field, which may be several. */
bool ks_argument_value(const ks_argument *argument, const ks_value *slots, ks_arena *arena,
                       ks_type *type, ks_bytes *bytes, ks_error *err);

bool ks_argument_array(const ks_job *job, const ks_argument *argument, const ks_value *slots,
                       ks_arena *arena, ks_plan_buffer *buffer, ks_error *err);

/* How far into its array an alias or a view starts. */
bool ks_argument_offset(const ks_argument *argument, const ks_plan_buffer *array,
                        const ks_value *slots, ks_arena *arena, uint64_t *bytes, ks_error *err);

/* Whether a struct, a view or a symbol of the job's holds the argument. */
bool ks_argument_is_held(const ks_job *job, const char *name);

/* Whether a slot reaches the argument's own rules, or those of its fields. */
bool ks_argument_uses(const ks_argument *argument, size_t slot);

/* Whether a parameter reaches any argument or symbol of the job's kernel. */
bool ks_arguments_use(const ks_job *job, size_t slot);

/* Whether it reaches an output, a symbol or an argument that the reference takes. */
bool ks_arguments_shape_answer(const ks_job *job, size_t slot);

#endif
