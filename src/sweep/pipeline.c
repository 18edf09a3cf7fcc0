/* Takes a variant through its compile, its reference's compile and its measurement.
 *
 * A task keeps only its point. Its source and plan are made again when they are sent, which is
 * cheap, so that hundreds of thousands can wait in little memory. */
#include "sweep/messages.h"
#include "sweep/task.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

static void advance(ks_coordinator *c, ks_task *task, int compiler_rank)
{
    ks_variant variant;
    ks_plan plan;
    if (ks_task_is_unwanted(task)) {
        ks_task_drop(c, task);
    } else if (!ks_task_plan(c, task, &variant, &plan)) {
        return;
    } else if (c->options->compile_only) {
        ks_report report = ks_report_of(KS_OUTCOME_ROW, KS_STATUS_COMPILED, "");
        c->job_works = true;
        ks_task_conclude(c, task, &report, compiler_rank);
    } else {
        ks_scheduler_add_measure(c->scheduler, task, task->lane->model->queue,
                                 task->finalist == KS_NOT_FINAL ? KS_ANY_RANK
                                                                : task->lane->finals_rank);
    }
}

void ks_pipeline_admit(ks_coordinator *c, ks_lane *lane, const uint32_t *point, int finalist)
{
    ks_task *task = ks_task_create(c, lane, point, finalist);
    if (ks_task_request(c, task))
        advance(c, task, 0);
}

double ks_pipeline_expected_s(void *coordinator, const void *unit)
{
    const ks_coordinator *c = coordinator;
    const ks_task *task = ((const ks_unit *)unit)->first_waiter;
    return task ? ks_forecast_seconds(c->forecasts[task->lane->workload], task->point) : 0;
}

void ks_pipeline_compiled(ks_coordinator *c, ks_unit *unit, ks_bytes bytes, int rank)
{
    ks_artifact artifact = {0};
    ks_error err;
    bool sound = ks_artifact_decode(bytes, ks_maker_arena(c->study->maker), &artifact);
    ks_task *task = unit->first_waiter;
    if (sound && c->forecasts && task && task->own == unit)
        ks_forecast_learn(c->forecasts[task->lane->workload], task->point,
                          artifact.compile_ms / 1e3);
    if (!ks_programs_complete(c->programs, unit, bytes, !sound || artifact.transient, &err))
        ks_warn_once(c, "cache", err.message);
    unit->first_waiter = unit->last_waiter = NULL;
    for (ks_task *next; task; task = next) {
        next = task->next_waiter;
        advance(c, task, rank);
    }
    ks_programs_release(c->programs, unit);
}

/* Writes the program from the first waiter that still wants it. */
static bool write_program(ks_coordinator *c, ks_unit *unit, ks_buf *out)
{
    for (ks_task *task; !unit->program.size && (task = unit->first_waiter);) {
        ks_variant variant;
        ks_program program;
        ks_error err;
        if (!ks_task_is_unwanted(task) && ks_task_variant(c, task, &variant, &err) &&
            ks_variant_program(&variant, task->lane->model->target, &program, &err)) {
            ks_program_encode(out, &program);
            return true;
        }
        if (!ks_task_is_unwanted(task))
            ks_halt(c, &err); /* it worked when it was admitted, so a file has changed */
        unit->first_waiter = task->next_waiter;
        unit->last_waiter = unit->first_waiter ? unit->last_waiter : NULL;
        ks_task_drop(c, task);
    }
    ks_buf_add(out, unit->program.data, unit->program.size);
    return out->size > 0;
}

static bool write_plan(ks_coordinator *c, ks_task *task, ks_buf *plan_bytes, ks_buf *source)
{
    ks_lane *lane = task->lane;
    ks_variant variant;
    ks_plan plan;
    ks_error written_once_already;
    lane->measuring -= task->measuring; /* a rank has lost it */
    task->measuring = false;
    if (ks_task_is_unwanted(task)) {
        ks_task_drop(c, task);
        return false;
    }
    if (!ks_task_plan(c, task, &variant, &plan))
        return false;
    if (task->finalist == KS_NOT_FINAL) {
        plan.give_up_ms = isnan(lane->best_ms) ? 0 : lane->best_ms * c->job->timing.give_up;
        ks_variant_source(&variant, source, &written_once_already);
    } else {
        plan.final_samples = ks_finalist_samples(&lane->finals.finalists[task->finalist]);
    }
    ks_plan_encode(plan_bytes, &plan);
    task->measuring = true;
    lane->measuring++;
    return true;
}

void ks_pipeline_dispatch(ks_coordinator *c, const ks_lease *lease)
{
    bool is_compile = lease->kind == KS_LEASE_COMPILE;
    ks_buf order = {0};
    ks_buf source = {0};
    if (is_compile ? write_program(c, lease->item, &order)
                   : write_plan(c, lease->item, &order, &source)) {
        ks_buf body = {0};
        ks_put_u64(&body, lease->ticket);
        ks_put_bytes(&body, ks_buf_bytes(&order));
        ks_put_bytes(&body, ks_buf_bytes(&source));
        ks_world_send(c->crew->world, lease->rank,
                      is_compile ? KS_MESSAGE_COMPILE : KS_MESSAGE_MEASURE, &body);
    } else {
        ks_scheduler_finish(c->scheduler, lease->ticket, NAN);
        ks_programs_release(c->programs, is_compile ? lease->item : NULL);
    }
    ks_buf_free(&order);
    ks_buf_free(&source);
}

void ks_pipeline_measured(ks_coordinator *c, ks_task *task, const ks_report *report, int rank)
{
    for (const char *note = report->notes; *note; note += strspn(note, "\n")) {
        char *line = ks_copy(note, strcspn(note, "\n"));
        ks_warn_once(c, line, line);
        note += strlen(line);
        free(line);
    }
    if (report->outcome == KS_OUTCOME_JOB_FAULT) {
        /* A reference that never ends would cost its long timeout again for each variant. */
        if (report->row.status == KS_STATUS_TIMEOUT)
            ks_task_halt(c, task, report->reason);
        ks_task_blame_job(c, task, report->reason);
        return;
    }
    c->job_works = true;
    ks_task_conclude(c, task, report, rank);
}
