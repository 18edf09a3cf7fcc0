/* Obtains the programs of a task and of its reference, and makes its plan from them. */
#include "backend/limits.h"
#include "sweep/task.h"

#include <string.h>

bool ks_task_variant(ks_coordinator *c, const ks_task *task, ks_variant *variant, ks_error *err)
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

static bool needs_reference(const ks_coordinator *c, const ks_task *task)
{
    return c->job->reference && task->finalist == KS_NOT_FINAL;
}

static bool request_reference(ks_coordinator *c, ks_task *task, const ks_variant *variant,
                              ks_variant *reference, ks_error *err)
{
    const ks_lane *lane = task->lane;
    ks_unit *held = task->reference;
    bool made =
        ks_variant_reference(variant, lane->workload, task->is_own_base ? task->point : lane->base,
                             reference, err) &&
        ks_launch_fits(&reference->launch, 0, &lane->model->limits, err);
    task->reference = made ? request(c, reference, task, true, err) : NULL;
    ks_programs_release(c->programs, held);
    return task->reference != NULL;
}

typedef enum { REFERENCE_READY, REFERENCE_AWAITED, REFERENCE_FAILED } reference_state;

static reference_state try_reference(ks_coordinator *c, ks_task *task, const ks_variant *variant,
                                     ks_call *call, ks_error *err)
{
    ks_variant reference;
    if (!request_reference(c, task, variant, &reference, err))
        return REFERENCE_FAILED;
    if (waits_for(task->reference, task))
        return REFERENCE_AWAITED;
    ks_artifact artifact = artifact_of(c, task->reference);
    if (artifact.status != KS_STATUS_COMPILED)
        ks_error_set(err, KS_BAD_INPUT, "it does not compile: %s", artifact.log);
    else if (ks_variant_call(&reference, task->reference->key, &artifact, call, err))
        return REFERENCE_READY;
    return REFERENCE_FAILED;
}

/* The lane's base may be a point that does not compile or launch, or not with the types and sizes
 * that it takes from this variant. The variant's own point does, so that is tried next. */
static reference_state find_reference(ks_coordinator *c, ks_task *task, const ks_variant *variant,
                                      ks_call *call, ks_error *err)
{
    ks_lane *lane = task->lane;
    reference_state state = try_reference(c, task, variant, call, err);
    if (state == REFERENCE_FAILED && !task->is_own_base) {
        task->is_own_base = lane->base_compiles;
        if (!lane->base_compiles)
            memcpy(lane->base, task->point, c->job->param_count * sizeof *task->point);
        lane->base_compiles = true;
        return find_reference(c, task, variant, call, err);
    }
    if (state == REFERENCE_FAILED)
        ks_error_prefix(err, "%s: the reference kernel", c->job->reference->kernel.where);
    return state;
}

bool ks_task_request(ks_coordinator *c, ks_task *task)
{
    ks_lane *lane = task->lane;
    ks_variant variant;
    ks_variant reference;
    ks_error err;
    if (!ks_task_variant(c, task, &variant, &err) ||
        !ks_launch_fits(&variant.launch, 0, &lane->model->limits, &err)) {
        ks_task_fail(c, task, KS_STATUS_INVALID_LAUNCH, err.message);
        return false;
    }
    /* So that the first variant does not compile, and only then wait for its reference. */
    if (needs_reference(c, task) && !lane->reference_requested) {
        request_reference(c, task, &variant, &reference, &err);
        lane->reference_requested = true;
    }
    task->own = request(c, &variant, task, false, &err);
    if (task->own)
        return !waits_for(task->own, task);
    ks_task_fail(c, task, KS_STATUS_COMPILE_ERROR, err.message);
    return false;
}

bool ks_task_plan(ks_coordinator *c, ks_task *task, ks_variant *variant, ks_plan *plan)
{
    ks_error err;
    if (!ks_task_variant(c, task, variant, &err)) {
        ks_task_fail(c, task, KS_STATUS_INVALID_LAUNCH, err.message);
        return false;
    }
    ks_artifact artifact = artifact_of(c, task->own);
    *plan = (ks_plan){.clocks = ks_variant_clocks(variant),
                      .has_reference = needs_reference(c, task),
                      .distrusted = c->job->candidates != NULL};
    if (artifact.status != KS_STATUS_COMPILED) {
        ks_task_fail(c, task, artifact.status, "");
    } else if (!ks_variant_call(variant, task->own->key, &artifact, &plan->call, &err)) {
        if (c->job->candidates)
            ks_task_fail(c, task, KS_STATUS_LAUNCH_ERROR, err.message);
        else
            ks_task_blame_job(c, task, err.message);
    } else if (!ks_launch_fits(&plan->call.launch, KS_MAX(artifact.static_shared_bytes, 0),
                               &task->lane->model->limits, &err)) {
        ks_task_fail(c, task, KS_STATUS_INVALID_LAUNCH, err.message);
    } else {
        reference_state state = plan->has_reference
                                    ? find_reference(c, task, variant, &plan->reference, &err)
                                    : REFERENCE_READY;
        if (state == REFERENCE_FAILED)
            ks_task_blame_job(c, task, err.message);
        return state == REFERENCE_READY;
    }
    return false;
}
