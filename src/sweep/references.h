/* The plans of a job's reference kernel. Most jobs need one for each lane, and more only where a
 * parameter changes the arguments. Each is made once, and shared by the tasks that it checks. */
#ifndef KS_SWEEP_REFERENCES_H
#define KS_SWEEP_REFERENCES_H

#include "process/recurring.h"
#include "source/source.h"
#include "sweep/program_table.h"

typedef struct ks_references ks_references;
typedef struct ks_reference_plan ks_reference_plan;

/* Borrows all three. */
ks_references *ks_references_create(const ks_job *job, const ks_source *source,
                                    ks_program_table *programs);
void ks_references_destroy(ks_references *references); /* once all holds are released */

/* Holds the reference for a task, made from `base` as ks_source_reference_point says, and has its
 * program compiled if need be. */
ks_reference_plan *ks_references_hold(ks_references *references, const ks_task *task,
                                      const uint32_t *base);
void ks_references_release(ks_references *references, ks_reference_plan *plan); /* or NULL */

/* Returns whether its program is not at hand yet; the program table then wakes the task. */
bool ks_references_await(ks_references *references, ks_reference_plan *plan, ks_task *task);

/* Once that has returned false: why there is no plan, or NULL; and the plan, encoded. */
const char *ks_reference_fault(const ks_reference_plan *plan);
ks_keyed_bytes ks_reference_bytes(const ks_reference_plan *plan);

size_t ks_references_bytes(const ks_references *references); /* the memory of their plans */

#endif
