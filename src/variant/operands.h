/* A job's arguments and symbols made concrete, and held against the compiled kernel. */
#ifndef KS_VARIANT_OPERANDS_H
#define KS_VARIANT_OPERANDS_H

#include "variant/plan.h"

/* Counts through the job's arguments, then its symbols. */
const ks_argument *ks_argument_at(const ks_job *job, size_t index);

bool ks_argument_type(const ks_argument *argument, const ks_value *slots, ks_arena *arena,
                      ks_type *type, ks_error *err);

/* Sets the call's operands: the job's arguments, then all its symbols. */
bool ks_operands_eval(const ks_job *job, const ks_value *slots, ks_arena *arena, ks_call *call,
                      ks_error *err);

/* Completes the call from the artifact. Fails, naming both sides, when the operands do not match
 * the kernel in number or size. A symbol that the program lacks is an error unless
 * `symbols_may_lack`; it is then dropped. */
bool ks_operands_bind(const ks_job *job, const ks_kernel *kernel, const ks_artifact *artifact,
                      bool symbols_may_lack, ks_call *call, ks_error *err);

/* Whether a parameter reaches the type, size or contents of any argument or symbol. */
bool ks_operands_use(const ks_job *job, size_t slot);

#endif
