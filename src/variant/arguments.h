/* A job's arguments and symbols made concrete, and held against the compiled kernel. */
#ifndef KS_VARIANT_ARGUMENTS_H
#define KS_VARIANT_ARGUMENTS_H

#include "variant/plan.h"

/* Counts through the job's arguments, then its symbols. */
const ks_argument *ks_argument_at(const ks_job *job, size_t index);

bool ks_argument_type(const ks_argument *argument, const ks_value *slots, ks_arena *arena,
                      ks_type *type, ks_error *err);

/* Sets the plan's buffers: the job's arguments, then all its symbols. */
bool ks_arguments_eval(const ks_job *job, const ks_value *slots, ks_arena *arena, ks_plan *plan,
                       ks_error *err);

/* Gives the plan one step, which passes the job's arguments to the compiled kernel. Fails, naming
 * both sides, when they do not match it in number or size. A symbol that the program lacks is an
 * error unless `symbols_may_lack`; its buffer is then dropped. */
bool ks_arguments_bind(const ks_job *job, const ks_kernel *kernel, const ks_launch *launch,
                       const ks_artifact *artifact, bool symbols_may_lack, ks_arena *arena,
                       ks_plan *plan, ks_error *err);

/* Whether a parameter reaches the type, size or contents of any argument or symbol. */
bool ks_arguments_use(const ks_job *job, size_t slot);

/* Whether a parameter reaches an output, a symbol or an argument that the reference takes. */
bool ks_arguments_shape_answer(const ks_job *job, size_t slot);

#endif
