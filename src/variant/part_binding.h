/* Gives a step its arguments where the compiler has said what each parameter takes. */
#ifndef KS_VARIANT_PART_BINDING_H
#define KS_VARIANT_PART_BINDING_H

#include "variant/buffers.h"
#include "variant/parts.h"

/* Follows artifact->param_sources. The step must have its entry and its launch. */
bool ks_pass_parts(ks_parts parts, const ks_artifact *artifact, ks_buffer_maker *maker,
                   ks_arena *arena, ks_step *step, ks_error *err);

#endif
