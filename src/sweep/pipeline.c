/* Takes a variant through its compile, its reference's compile and its measurement.
 *
 * A task keeps only its point. Its source and plan are made again when they are sent, which is
 * cheap, so that hundreds of thousands can wait in little memory. */
#include "device/limits.h"
#include "sweep/messages.h"
#include "sweep/state.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

/* So many variants must fail in the job's own parts, and none get past them, to end the sweep. */
enum { JOB_FAULTS_TO_HALT = 8 };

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

static bool is_unwanted(const ks_task *task)
{
    return task->lane->abandoned || (task->lane->closed && task->finalist == KS_NOT_FINAL);
}

static void drop(ks_coordinator *c, ks_task *task)
{
    withdraw(c, task);
    free_task(c, task);
}

static void conclude(ks_coordinator *c, ks_task *task, const ks_report *report, int rank)
{
    if (task->finalist == KS_NOT_FINAL)
        ks_ledger_record(c, task, report, rank);
    else
        ks_rounds_record(c, task, report, rank);
    drop(c, task);
}

static void fail(ks_coordinator *c, ks_task *task, ks_status status, const char *reason)
{
    ks_report report = ks_report_of(KS_OUTCOME_ROW, status, reason);
    conclude(c, task, &report, 0);
}

/* Arguments that do not fit, or a reference that fails, may be one variant's trouble or the whole
 * job's. The variant is set aside until that is clear. */
static void blame_job(ks_coordinator *c, ks_task *task, const char *reason)
{
    if (c->job_works || task->finalist != KS_NOT_FINAL) {
        fail(c, task, KS_STATUS_LAUNCH_ERROR, reason);
        return;
    }
    withdraw(c, task);
    task->job_fault = ks_strdup(reason);
    TAILQ_INSERT_TAIL(&c->faulted, task, link);
    c->faulted_count++;
}

void ks_pipeline_review_faults(ks_coordinator *c)
{
    ks_task *task = TAILQ_FIRST(&c->faulted);
    bool stuck =
        c->task_count == 0 && (ks_agenda_is_done(c) || ks_search_learns(c->lanes[0].search));
    if (task && !c->job_works && (c->faulted_count >= JOB_FAULTS_TO_HALT || stuck)) {
        ks_error why;
        ks_error_set(&why, KS_BAD_INPUT, "%s\n(with %s)", task->job_fault, ks_task_name(c, task));
        ks_halt(c, &why);
    }
    for (ks_task *next; task && c->job_works; task = next, c->faulted_count--) {
        next = TAILQ_NEXT(task, link);
        ks_report report = ks_report_of(KS_OUTCOME_ROW, KS_STATUS_LAUNCH_ERROR, task->job_fault);
        TAILQ_REMOVE(&c->faulted, task, link);
        ks_ledger_record(c, task, &report, 0);
        free_task(c, task);
    }
}

static bool make_variant(ks_coordinator *c, const ks_task *task, ks_variant *variant, ks_error *err)
{
    ks_maker_reset(c->study->maker);
    return ks_variant_make(c->study->maker, task->lane->workload, task->point, variant, err);
}

static ks_artifact artifact_of(ks_coordinator *c, const ks_unit *unit)
{
    ks_artifact artifact;
    if (!ks_artifact_decode(ks_buf_bytes(&unit->artifact), ks_maker_arena(c->study->maker),
                            &artifact))
        artifact = ks_artifact_bare(KS_STATUS_COMPILE_ERROR, "the compiler's answer was damaged");
    return artifact;
}

/* Holds a variant's program, and has it compiled if nobody has. NULL when it cannot be written. */
static ks_unit *request(ks_coordinator *c, const ks_variant *variant, ks_task *task,
                        bool is_reference, ks_error *err)
{
    ks_program program;
    if (!ks_variant_program(variant, task->lane->model->target, &program, err))
        return NULL;
    bool is_new = false;
    ks_unit *unit = ks_programs_hold(c->programs, ks_program_key(c->study->maker, &program),
                                     !ks_stencil_is_open(variant->stencil), &is_new);
    if (!is_new)
        return unit;
    if (is_reference)
        ks_program_encode(&unit->program, &program);
    else
        unit->first_waiter = unit->last_waiter = task;
    ks_programs_hold_again(unit); /* for the scheduler */
    ks_scheduler_add_compile(c->scheduler, unit, is_reference);
    return unit;
}

/* Returns whether the task must wait for the unit. */
static bool waits_for(ks_unit *unit, ks_task *task)
{
    if (unit->artifact.size > 0)
        return false;
    if (unit->last_waiter != task) {
        task->next_waiter = NULL;
        *(unit->last_waiter ? &unit->last_waiter->next_waiter : &unit->first_waiter) = task;
        unit->last_waiter = task;
    }
    return true;
}

static bool make_reference(const ks_task *task, const ks_variant *variant, ks_variant *reference,
                           ks_error *err)
{
    return ks_variant_reference(variant, task->lane->workload, task->lane->base, reference, err) &&
           ks_launch_fits(&reference->launch, 0, &task->lane->model->limits, err);
}

static bool needs_reference(const ks_coordinator *c, const ks_task *task)
{
    return c->job->reference && task->finalist == KS_NOT_FINAL;
}

typedef enum { REFERENCE_READY, REFERENCE_AWAITED, REFERENCE_FAILED } reference_state;

static reference_state find_reference(ks_coordinator *c, ks_task *task, const ks_variant *variant,
                                      ks_call *call, ks_error *err)
{
    ks_variant reference;
    ks_unit *held = task->reference;
    task->reference = make_reference(task, variant, &reference, err)
                          ? request(c, &reference, task, true, err)
                          : NULL;
    ks_programs_release(c->programs, held);
    if (task->reference && waits_for(task->reference, task))
        return REFERENCE_AWAITED;
    if (task->reference) {
        ks_artifact artifact = artifact_of(c, task->reference);
        if (artifact.status != KS_STATUS_COMPILED)
            ks_error_set(err, KS_BAD_INPUT, "it does not compile: %s", artifact.log);
        else if (ks_variant_call(&reference, task->reference->key, &artifact, call, err))
            return REFERENCE_READY;
    }
    /* The first point may be one that does not compile or launch. This variant does. */
    if (!task->lane->base_compiles) {
        task->lane->base_compiles = true;
        memcpy(task->lane->base, task->point, c->job->param_count * sizeof *task->point);
        return find_reference(c, task, variant, call, err);
    }
    ks_error_prefix(err, "%s: the reference kernel", c->job->reference->kernel.where);
    return REFERENCE_FAILED;
}

/* Makes the plan of a task whose own program is compiled. On false the task is no longer the
 * caller's: it has been concluded, or is waiting for its reference. */
static bool make_plan(ks_coordinator *c, ks_task *task, ks_variant *variant, ks_plan *plan)
{
    ks_error err;
    if (!make_variant(c, task, variant, &err)) {
        fail(c, task, KS_STATUS_INVALID_LAUNCH, err.message);
        return false;
    }
    ks_artifact artifact = artifact_of(c, task->own);
    *plan =
        (ks_plan){.clocks = ks_variant_clocks(variant), .has_reference = needs_reference(c, task)};
    if (artifact.status != KS_STATUS_COMPILED) {
        fail(c, task, artifact.status, "");
    } else if (!ks_variant_call(variant, task->own->key, &artifact, &plan->call, &err)) {
        if (c->job->candidates)
            fail(c, task, KS_STATUS_LAUNCH_ERROR, err.message);
        else
            blame_job(c, task, err.message);
    } else if (!ks_launch_fits(&plan->call.launch, KS_MAX(artifact.static_shared_bytes, 0),
                               &task->lane->model->limits, &err)) {
        fail(c, task, KS_STATUS_INVALID_LAUNCH, err.message);
    } else {
        reference_state state = plan->has_reference
                                    ? find_reference(c, task, variant, &plan->reference, &err)
                                    : REFERENCE_READY;
        if (state == REFERENCE_FAILED)
            blame_job(c, task, err.message);
        return state == REFERENCE_READY;
    }
    return false;
}

static void advance(ks_coordinator *c, ks_task *task, int compiler_rank)
{
    ks_variant variant;
    ks_plan plan;
    if (is_unwanted(task)) {
        drop(c, task);
    } else if (!make_plan(c, task, &variant, &plan)) {
        return;
    } else if (c->options->compile_only) {
        ks_report report = ks_report_of(KS_OUTCOME_ROW, KS_STATUS_COMPILED, "");
        c->job_works = true;
        conclude(c, task, &report, compiler_rank);
    } else {
        ks_scheduler_add_measure(c->scheduler, task, task->lane->model->queue,
                                 task->finalist == KS_NOT_FINAL ? KS_ANY_RANK
                                                                : task->lane->finals_rank);
    }
}

/* So that the first variant does not compile, and only then wait for its reference. */
static void prefetch_reference(ks_coordinator *c, ks_task *task, const ks_variant *variant)
{
    ks_variant reference;
    ks_error found_again_later;
    if (!task->lane->reference_requested &&
        make_reference(task, variant, &reference, &found_again_later))
        task->reference = request(c, &reference, task, true, &found_again_later);
    task->lane->reference_requested = true;
}

void ks_pipeline_admit(ks_coordinator *c, ks_lane *lane, const uint32_t *point, int finalist)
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

    ks_variant variant;
    ks_error err;
    if (!make_variant(c, task, &variant, &err) ||
        !ks_launch_fits(&variant.launch, 0, &lane->model->limits, &err)) {
        fail(c, task, KS_STATUS_INVALID_LAUNCH, err.message);
        return;
    }
    if (needs_reference(c, task))
        prefetch_reference(c, task, &variant);
    task->own = request(c, &variant, task, false, &err);
    if (!task->own)
        fail(c, task, KS_STATUS_COMPILE_ERROR, err.message);
    else if (!waits_for(task->own, task))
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
        if (!is_unwanted(task) && make_variant(c, task, &variant, &err) &&
            ks_variant_program(&variant, task->lane->model->target, &program, &err)) {
            ks_program_encode(out, &program);
            return true;
        }
        if (!is_unwanted(task))
            ks_halt(c, &err); /* it worked when it was admitted, so a file has changed */
        unit->first_waiter = task->next_waiter;
        unit->last_waiter = unit->first_waiter ? unit->last_waiter : NULL;
        drop(c, task);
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
    if (is_unwanted(task)) {
        drop(c, task);
        return false;
    }
    if (!make_plan(c, task, &variant, &plan))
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
        c->faulted_count +=
            !c->job_works && report->row.status == KS_STATUS_TIMEOUT ? JOB_FAULTS_TO_HALT : 0;
        blame_job(c, task, report->reason);
        return;
    }
    c->job_works = true;
    conclude(c, task, report, rank);
}

void ks_pipeline_free(ks_coordinator *c)
{
    TAILQ_CONCAT(&c->tasks, &c->faulted, link);
    for (ks_task *task = TAILQ_FIRST(&c->tasks), *next; task; task = next) {
        next = TAILQ_NEXT(task, link);
        free_task(c, task);
    }
}
