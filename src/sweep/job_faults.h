/* Arguments that do not fit, or a reference that fails, may be one variant's trouble or the whole
 * job's. Such tasks are set aside here until that is clear. It does no I/O. */
#ifndef KS_SWEEP_JOB_FAULTS_H
#define KS_SWEEP_JOB_FAULTS_H

#include "sweep/task.h"

typedef struct ks_job_faults ks_job_faults;

ks_job_faults *ks_job_faults_create(ks_arena *arena); /* lives there */

/* Some variant has got past its arguments and its reference. */
void ks_job_faults_acquit(ks_job_faults *faults);

/* False when the job is known to work, so the fault is the variant's. Copies reason. */
bool ks_job_faults_set_aside(ks_job_faults *faults, ks_task *task, const char *reason);

typedef struct {
    ks_task *task; /* NULL when there is nothing to say yet */
    const char *reason;
    bool is_jobs; /* the sweep should end; else the task fails, and is no longer kept here */
} ks_fault_verdict;

ks_fault_verdict ks_job_faults_next(ks_job_faults *faults, bool no_more_variants);

#endif
