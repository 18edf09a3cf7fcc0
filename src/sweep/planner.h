/* Owns the tasks. It makes each one's variant, or has it generated, obtains its program and its
 * reference, and makes its plan: each of these once. */
#ifndef KS_SWEEP_PLANNER_H
#define KS_SWEEP_PLANNER_H

#include "runner/report.h"
#include "runner/request.h"
#include "source/source.h"
#include "sweep/generations.h"

typedef struct ks_planner ks_planner;

/* Borrows all it is given. */
ks_planner *ks_planner_create(const ks_job *job, const ks_source *source, const ks_lanes *lanes,
                              ks_program_table *programs, ks_generations *generations);
void ks_planner_destroy(ks_planner *planner); /* and its tasks; before the program table */

/* Starts a task, with the lane, proposal and turn of `start`. */
void ks_planner_add(ks_planner *planner, const ks_task *start, const uint32_t *point);

/* The next task that needs no more compiling, or NULL. Each comes out once, and is then the
 * caller's to release. Its status is `compiled` if it has a plan. The report is good until the next
 * call. */
ks_task *ks_planner_next(ks_planner *planner, ks_report *report);
void ks_planner_release(ks_planner *planner, ks_task *task);

/* The task's program, or NULL if it failed before it had one. */
ks_program_entry *ks_planner_program(const ks_task *task);

/* What measuring a planned task takes, but for give_up_ms and the timer. It is good until the next
 * call. */
ks_request ks_planner_request(ks_planner *planner, const ks_task *task);

/* Whether its tasks take all the memory that they should. */
bool ks_planner_is_full(const ks_planner *planner);

/* A copy that lasts as long as the task. */
ks_bytes ks_planner_keep(ks_planner *planner, ks_task *task, ks_bytes bytes);

#endif
