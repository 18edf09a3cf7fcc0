/* Makes a plan's buffers from the job's arguments, each when it is first asked for. Buffer number k
 * is argument number k of ks_argument_at; those that an argument needs besides come after them. */
#ifndef KS_VARIANT_BUFFERS_H
#define KS_VARIANT_BUFFERS_H

#include "variant/plan.h"

typedef struct ks_buffer_maker ks_buffer_maker;

/* Lives in arena, as the buffers do. A tensor map in a struct gets map_alignment. */
ks_buffer_maker *ks_buffers_start(const ks_job *job, const ks_kernel *kernel, const ks_value *slots,
                                  size_t map_alignment, ks_arena *arena, ks_plan *plan,
                                  ks_error *err);

/* From now on, a tensor map's box is not held against CUDA's limits. */
void ks_buffers_allow_any_box(ks_buffer_maker *maker);

/* Gives the buffer of an argument where `i` is `repeat`. This may move plan->buffers. */
bool ks_buffer_of(ks_buffer_maker *maker, size_t argument, int64_t repeat, uint32_t *buffer);

/* Adds one that is no argument's, and gives its number. This too may move plan->buffers. */
uint32_t ks_buffer_add(ks_buffer_maker *maker, const ks_plan_buffer *buffer);

/* Once the plan has its steps: tells each view how else its array is reached. */
void ks_buffers_finish(ks_buffer_maker *maker);

/* The bytes that a step passes for a buffer. */
size_t ks_passed_bytes(const ks_plan_buffer *buffer);

#endif
