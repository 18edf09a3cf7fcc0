/* Obtains what a job's generator returns for each variant: from the file that is being resumed,
 * from the compile cache, or else from the generator, through the program table. */
#ifndef KS_SWEEP_GENERATIONS_H
#define KS_SWEEP_GENERATIONS_H

#include "sweep/program_table.h"

typedef struct ks_generations ks_generations;

/* NULL for a job without a generator, which the next two accept. Borrows both. */
ks_generations *ks_generations_create(const ks_job *job, ks_key family, ks_program_table *programs);
void ks_generations_destroy(ks_generations *generations);

/* Fails if the generator was needed, and could not be loaded. Until the sweep `is_over`, that is
 * only so if no variant has been at hand without it. */
bool ks_generations_check(const ks_generations *generations, bool is_over, ks_error *err);

/* What came of generating one variant. */
typedef struct {
    ks_status status; /* `compiled`, or that of a failed row */
    const char *text; /* what was returned; else the row's log */
    bool is_missing;  /* for lack of the generator, so it must get no row */
} ks_generation;

/* Reads a compiler's answer into arena. */
ks_generation ks_generation_of(const ks_job *job, const ks_artifact *artifact, ks_arena *arena);

/* Has the task woken when its generation is at hand. The second then releases the hold. */
ks_program_entry *ks_generations_hold(ks_generations *generations, ks_task *task);
ks_generation ks_generations_take(ks_generations *generations, ks_program_entry *held,
                                  ks_arena *arena);

/* Keeps one in a temporary file, for a variant that this run may have to make again: a finalist
 * must be the very kernel of its row, whatever the generator would write now. */
bool ks_generations_keep(ks_generations *generations, size_t workload, uint32_t id,
                         ks_generation generation, ks_error *err);

#endif
