#include "sweep/task.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

/* So many variants must fail in the job's own parts, and none get past them, to end the sweep. */
enum { JOB_FAULTS_TO_HALT = 8 };

ks_task *ks_task_create(ks_coordinator *c, ks_lane *lane, const uint32_t *point, int finalist)
{
    size_t point_bytes = c->job->param_count * sizeof *point;
    ks_task *task = ks_alloc(1, sizeof *task + point_bytes);
    task->lane = lane;
    task->finalist = finalist;
    task->proposal = finalist == KS_NOT_FINAL ? lane->proposals++ : -1;
    memcpy(task->point, point, point_bytes);
    TAILQ_INSERT_TAIL(&c->tasks, task, link);
    c->task_count++;
    lane->in_flight++;
    return task;
}

static void free_task(ks_coordinator *c, ks_task *task)
{
    ks_programs_release(c->programs, task->own);
    ks_programs_release(c->programs, task->reference);
    free(task->job_fault);
    free(task);
}

/* Takes it out of the lane's count, and the list of tasks. */
static void withdraw(ks_coordinator *c, ks_task *task)
{
    TAILQ_REMOVE(&c->tasks, task, link);
    c->task_count--;
    task->lane->in_flight--;
    task->lane->measuring -= task->measuring;
}

bool ks_task_is_unwanted(const ks_task *task)
{
    return task->lane->abandoned || (task->lane->closed && task->finalist == KS_NOT_FINAL);
}

void ks_task_drop(ks_coordinator *c, ks_task *task)
{
    withdraw(c, task);
    free_task(c, task);
}

void ks_task_conclude(ks_coordinator *c, ks_task *task, const ks_report *report, int rank)
{
    if (task->finalist == KS_NOT_FINAL)
        ks_ledger_record(c, task, report, rank);
    else
        ks_rounds_record(c, task, report, rank);
    ks_task_drop(c, task);
}

void ks_task_fail(ks_coordinator *c, ks_task *task, ks_status status, const char *reason)
{
    ks_report report = ks_report_of(KS_OUTCOME_ROW, status, reason);
    ks_task_conclude(c, task, &report, 0);
}

void ks_task_blame_job(ks_coordinator *c, ks_task *task, const char *reason)
{
    if (c->job_works || task->finalist != KS_NOT_FINAL) {
        ks_task_fail(c, task, KS_STATUS_LAUNCH_ERROR, reason);
        return;
    }
    withdraw(c, task);
    task->job_fault = ks_strdup(reason);
    TAILQ_INSERT_TAIL(&c->faulted, task, link);
    c->faulted_count++;
    /* A search that learns may be waiting for this very result before it proposes another. */
    ks_search_tell(task->lane->search, task->point, NAN);
}

void ks_task_halt(ks_coordinator *c, const ks_task *task, const char *reason)
{
    ks_error why;
    ks_error_set(&why, KS_BAD_INPUT, "%s\n(with %s)", reason, ks_task_name(c, task));
    ks_halt(c, &why);
}

void ks_pipeline_review_faults(ks_coordinator *c)
{
    ks_task *task = TAILQ_FIRST(&c->faulted);
    if (task && !c->job_works && (c->faulted_count >= JOB_FAULTS_TO_HALT || ks_agenda_is_done(c)))
        ks_task_halt(c, task, task->job_fault);
    for (ks_task *next; task && c->job_works; task = next, c->faulted_count--) {
        next = TAILQ_NEXT(task, link);
        ks_report report = ks_report_of(KS_OUTCOME_ROW, KS_STATUS_LAUNCH_ERROR, task->job_fault);
        TAILQ_REMOVE(&c->faulted, task, link);
        ks_ledger_record(c, task, &report, 0);
        free_task(c, task);
    }
}

void ks_pipeline_free(ks_coordinator *c)
{
    TAILQ_CONCAT(&c->tasks, &c->faulted, link);
    for (ks_task *task = TAILQ_FIRST(&c->tasks), *next; task; task = next) {
        next = TAILQ_NEXT(task, link);
        free_task(c, task);
    }
}
