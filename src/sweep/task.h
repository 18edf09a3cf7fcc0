/* What the pipeline's files share about a task. */
#ifndef KS_SWEEP_TASK_H
#define KS_SWEEP_TASK_H

#include "sweep/state.h"

/* task.c: its beginning and its ends. Each of the last four takes the task from the caller. */
ks_task *ks_task_create(ks_coordinator *c, ks_lane *lane, const uint32_t *point, int finalist);
bool ks_task_is_unwanted(const ks_task *task);
void ks_task_drop(ks_coordinator *c, ks_task *task); /* without a row */
void ks_task_conclude(ks_coordinator *c, ks_task *task, const ks_report *report, int rank);
void ks_task_fail(ks_coordinator *c, ks_task *task, ks_status status, const char *reason);

/* Arguments that do not fit, or a reference that fails, may be one variant's trouble or the whole
 * job's. The variant is set aside until that is clear. */
void ks_task_blame_job(ks_coordinator *c, ks_task *task, const char *reason);

/* Ends the sweep for a fault of the job that this task met. */
void ks_task_halt(ks_coordinator *c, const ks_task *task, const char *reason);

/* planning.c: what it needs before it can be measured. Variants last until the next is made. */
bool ks_task_variant(ks_coordinator *c, const ks_task *task, ks_variant *variant, ks_error *err);

/* Holds its program, and has it compiled if nobody has. Returns whether that is at hand; if not,
 * the task is no longer the caller's: it has been concluded, or is waiting. */
bool ks_task_request(ks_coordinator *c, ks_task *task);

/* The same for its plan, once its own program is at hand. */
bool ks_task_plan(ks_coordinator *c, ks_task *task, ks_variant *variant, ks_plan *plan);

#endif
