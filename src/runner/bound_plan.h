/* A plan on a device: its buffers have addresses, and once it is loaded it can be launched. */
#ifndef KS_RUNNER_BOUND_PLAN_H
#define KS_RUNNER_BOUND_PLAN_H

#include "runner/buffer_cache.h"
#include "variant/plan.h"

typedef struct ks_bound_plan ks_bound_plan;

/* Finds or makes the plan's arrays. The result lives in arena, and borrows the rest. It adds the
 * time of each of its launches to *kernel_ms. NULL on failure. */
ks_bound_plan *ks_plan_bind(const ks_plan *plan, ks_open_device *device, ks_buffer_cache *cache,
                            bool flush_l2, double *kernel_ms, ks_arena *arena);

/* For inputs that are new at each launch: unless the cache is flushed, they are read into it first,
 * as the launch before would have done. */
void ks_bound_preload_inputs(ks_bound_plan *bound, ks_arena *arena);

ks_address ks_bound_address(const ks_bound_plan *bound, size_t buffer);

/* What a written array holds before each launch, or 0 if it is poisoned instead. */
ks_address ks_bound_start(const ks_bound_plan *bound, size_t buffer);

/* Loads its program, makes its views and fills its symbols. Each fact is its kernels' largest. */
bool ks_bound_load(ks_bound_plan *bound, ks_kernel_facts *facts);

/* The same with the program that `from` has loaded, in the state that its launches left it in. */
bool ks_bound_take_over(ks_bound_plan *bound, ks_bound_plan *from);
bool ks_bound_is_loaded(const ks_bound_plan *bound); /* its kernels were found, even if unloaded */

/* Unloads it, unless the device is lost. An earlier fault stands. Says whether there is none. */
bool ks_bound_unload(ks_bound_plan *bound);

/* As in backend.h. */
bool ks_bound_launch(ks_bound_plan *bound, double *time_ms, double *occupancy);
bool ks_bound_sample(ks_bound_plan *bound, size_t count, double *times_ms);
bool ks_bound_time_steps(ks_bound_plan *bound, double *times_ms);
bool ks_bound_repeat(ks_bound_plan *bound, size_t count);
bool ks_bound_count_pass(ks_bound_plan *bound, ks_count *count);

/* The key of a block that holds a buffer's recipe in some way, named by `purpose`. */
ks_key ks_block_key(const char *purpose, const ks_plan_buffer *buffer, const ks_recipe *recipe);

/* From now on, its time is what its one step, a host function, returns. */
void ks_bound_use_returned_times(ks_bound_plan *bound);

/* Writes each array that the plan may write to a file: the prefix, its name and .bin. */
bool ks_bound_save(const ks_bound_plan *bound, ks_bytes prefix);

#endif
