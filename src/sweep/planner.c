#include "sweep/planner.h"

#include "sweep/references.h"
#include "sweep/twins.h"

#include <stdlib.h>
#include <string.h>
#include <sys/queue.h>

static const size_t TASK_BYTES = (size_t)256 << 20;

typedef struct item {
    ks_task task; /* first, so that a task's address is its item's */
    TAILQ_ENTRY(item) link;
    ks_program_entry *program, *generation; /* it waits for the second first, if it has one */
    ks_reference_plan *reference;
    bool is_own_base; /* its reference is made from its own point, not from the lane's base */
    ks_bytes plan;    /* its description; the binary stays with the program */
    ks_arena arena;
} item;

typedef TAILQ_HEAD(, item) item_list;

/* The point that a lane's references are made from. */
typedef struct {
    uint32_t *point;
    bool is_requested, is_known_to_compile;
} lane_base;

struct ks_planner {
    const ks_job *job;
    const ks_source *source;
    ks_program_table *programs;
    ks_generations *generations;
    ks_references *references;
    lane_base *bases;
    item_list items, refused; /* refused: they will have no program, and have not come out yet */
    size_t bytes;
    ks_arena arena, scratch;
    ks_buf encoded, counters;
    ks_error reason;
};

ks_planner *ks_planner_create(const ks_job *job, const ks_source *source, const ks_lanes *lanes,
                              ks_program_table *programs, ks_generations *generations)
{
    ks_planner *self = ks_alloc(1, sizeof *self);
    *self = (ks_planner){.job = job,
                         .source = source,
                         .programs = programs,
                         .generations = generations,
                         .references = ks_references_create(job, source, programs)};
    TAILQ_INIT(&self->items);
    TAILQ_INIT(&self->refused);
    for (size_t i = 0; i < job->counter_count; i++)
        ks_buf_add(&self->counters, job->metrics[i].name, strlen(job->metrics[i].name) + 1);
    self->bases = ks_arena_alloc(&self->arena, lanes->count, sizeof *self->bases);
    for (size_t i = 0; i < lanes->count; i++) {
        self->bases[i].point = ks_arena_alloc(&self->arena, job->param_count, sizeof(uint32_t));
        ks_space_first(ks_source_space(source, lanes->items[i].workload), self->bases[i].point);
    }
    return self;
}

void ks_planner_destroy(ks_planner *self)
{
    TAILQ_CONCAT(&self->items, &self->refused, link);
    for (item *it = TAILQ_FIRST(&self->items), *next; it; it = next) {
        next = TAILQ_NEXT(it, link);
        ks_planner_release(self, &it->task);
    }
    ks_references_destroy(self->references);
    ks_arena_free(&self->arena);
    ks_arena_free(&self->scratch);
    ks_buf_free(&self->encoded);
    ks_buf_free(&self->counters);
    free(self);
}

void ks_planner_release(ks_planner *self, ks_task *task)
{
    item *it = (item *)task;
    TAILQ_REMOVE(&self->items, it, link);
    ks_program_table_release(self->programs, it->program);
    ks_program_table_release(self->programs, it->generation);
    ks_references_release(self->references, it->reference);
    self->bytes -= it->arena.bytes;
    ks_arena_free(&it->arena);
    free(it);
}

static void hold_reference(ks_planner *self, item *it)
{
    const uint32_t *base =
        it->is_own_base ? it->task.variant.point : self->bases[it->task.lane->index].point;
    ks_reference_plan *held = it->reference;
    it->reference = ks_references_hold(self->references, &it->task, base);
    ks_references_release(self->references, held);
}

/* Whether a variant is worth compiling. If not, the result is its row's status. */
static ks_status check_variant(const ks_task *task, ks_error *why)
{
    const ks_variant *variant = &task->variant;
    if (variant->has_launch && !ks_variant_fits(variant, NULL, &task->lane->model->limits, why))
        return KS_STATUS_INVALID_LAUNCH;
    if (!variant->fault)
        return KS_STATUS_OK;
    ks_error_set(why, KS_BAD_INPUT, "%s", variant->fault);
    return variant->has_launch || !variant->text ? KS_STATUS_COMPILE_ERROR
                                                 : KS_STATUS_INVALID_LAUNCH;
}

static void make_variant(ks_planner *self, item *it, const uint32_t *point, const char *generated)
{
    const ks_task *task = &it->task;
    const ks_source *source =
        task->origin.source ? task->origin.source
                            : ks_source_on(self->source, task->lane->model->limits.multiprocessors);
    self->bytes -= it->arena.bytes;
    generated = generated ? ks_arena_strdup(&it->arena, generated) : NULL;
    it->task.variant =
        ks_source_generated(source, task->lane->workload, point, generated, &it->arena);
    self->bytes += it->arena.bytes;
}

static void hold_program(ks_planner *self, item *it)
{
    ks_error told_later;
    if (check_variant(&it->task, &told_later) != KS_STATUS_OK) {
        TAILQ_REMOVE(&self->items, it, link);
        TAILQ_INSERT_TAIL(&self->refused, it, link);
        return;
    }
    /* So that the first variant does not compile, and only then wait for its reference. */
    lane_base *base = &self->bases[it->task.lane->index];
    if (self->job->reference && !base->is_requested) {
        hold_reference(self, it);
        base->is_requested = true;
    }
    it->program = ks_program_table_hold(self->programs, &it->task);
}

void ks_planner_add(ks_planner *self, const ks_task *start, const uint32_t *point)
{
    item *it = ks_alloc(1, sizeof *it);
    it->task = *start;
    TAILQ_INSERT_TAIL(&self->items, it, link);
    make_variant(self, it, point, NULL);
    if (self->generations)
        it->generation = ks_generations_hold(self->generations, &it->task);
    else
        hold_program(self, it);
}

static bool fail(ks_report *report, ks_outcome outcome, ks_status status, const char *reason)
{
    *report = ks_report_of(outcome, status, reason);
    return false;
}

static bool make_plan(ks_planner *self, item *it, ks_report *report)
{
    ks_error *why = &self->reason;
    ks_arena_reset(&self->scratch);
    ks_artifact artifact = ks_program_artifact(it->program, &self->scratch);
    ks_plan plan;
    if (artifact.status != KS_STATUS_COMPILED)
        return fail(report, KS_OUTCOME_ROW, artifact.status, "");
    bool is_own_fault = ks_source_is_outside(self->source) || it->task.origin.line;
    if (!ks_variant_plan(&it->task.variant, ks_program_key(it->program), &artifact, &self->scratch,
                         &plan, why))
        return fail(report, is_own_fault ? KS_OUTCOME_ROW : KS_OUTCOME_JOB_FAULT,
                    KS_STATUS_LAUNCH_ERROR, why->message);
    if (!ks_variant_fits(&it->task.variant, &artifact, &it->task.lane->model->limits, why))
        return fail(report, KS_OUTCOME_ROW, KS_STATUS_INVALID_LAUNCH, why->message);
    if (it->task.may_have_twin)
        it->task.twin = ks_twin_key(it->task.lane->index, &plan);
    ks_buf_truncate(&self->encoded, 0);
    ks_plan_describe(&self->encoded, &plan);
    it->plan = ks_planner_keep(self, &it->task, ks_buf_bytes(&self->encoded));
    return true;
}

/* Returns whether the task must wait. The lane's base may be a point that does not compile or
 * launch, or not with the types and sizes that it takes from this variant. The variant's own point
 * does, so that is tried next. */
static bool awaits_reference(ks_planner *self, item *it)
{
    lane_base *base = &self->bases[it->task.lane->index];
    for (;;) {
        hold_reference(self, it);
        if (ks_references_await(self->references, it->reference, &it->task))
            return true;
        if (!ks_reference_fault(it->reference) || it->is_own_base ||
            (self->job->is_served && self->job->candidates) || self->generations)
            return false;
        it->is_own_base = base->is_known_to_compile;
        if (!base->is_known_to_compile)
            memcpy(base->point, it->task.variant.point, self->job->param_count * sizeof(uint32_t));
        base->is_known_to_compile = true;
    }
}

static bool take_generation(ks_planner *self, item *it, ks_report *report)
{
    ks_arena_reset(&self->scratch);
    ks_generation made = ks_generations_take(self->generations, it->generation, &self->scratch);
    it->generation = NULL;
    it->task.is_missing = made.is_missing;
    if (made.status != KS_STATUS_COMPILED) {
        ks_bytes log = ks_planner_keep(self, &it->task, (ks_bytes){made.text, strlen(made.text)});
        return fail(report, KS_OUTCOME_ROW, made.status, log.data);
    }
    make_variant(self, it, it->task.variant.point, made.text);
    hold_program(self, it);
    return true;
}

/* Returns whether the task has its plan, or has failed. */
static bool advance(ks_planner *self, item *it, ks_report *report)
{
    if (it->generation)
        return !take_generation(self, it, report);
    if (it->plan.size == 0 && !make_plan(self, it, report))
        return true;
    if (self->job->reference && awaits_reference(self, it))
        return false;
    *report = ks_report_of(KS_OUTCOME_ROW, KS_STATUS_COMPILED, "");
    if (self->job->reference && it->reference && ks_reference_fault(it->reference)) {
        ks_error_set(&self->reason, KS_BAD_INPUT, "%s: the reference kernel: %s",
                     self->job->reference->kernel.where, ks_reference_fault(it->reference));
        fail(report, KS_OUTCOME_JOB_FAULT, KS_STATUS_LAUNCH_ERROR, self->reason.message);
    }
    return true;
}

ks_task *ks_planner_next(ks_planner *self, ks_report *report)
{
    while (TAILQ_EMPTY(&self->refused)) {
        ks_task *task = ks_program_table_wake(self->programs);
        if (!task || advance(self, (item *)task, report))
            return task;
    }
    item *it = TAILQ_FIRST(&self->refused);
    TAILQ_REMOVE(&self->refused, it, link);
    TAILQ_INSERT_TAIL(&self->items, it, link);
    ks_status status = check_variant(&it->task, &self->reason);
    *report = ks_report_of(KS_OUTCOME_ROW, status, self->reason.message);
    return &it->task;
}

ks_bytes ks_planner_keep(ks_planner *self, ks_task *task, ks_bytes bytes)
{
    ks_arena *arena = &((item *)task)->arena;
    self->bytes -= arena->bytes;
    bytes.data = ks_arena_copy(arena, bytes.data, bytes.size);
    self->bytes += arena->bytes;
    return bytes;
}

ks_program_entry *ks_planner_program(const ks_task *task)
{
    return ((const item *)task)->program;
}

ks_request ks_planner_request(ks_planner *self, const ks_task *task)
{
    const item *it = (const item *)task;
    ks_arena_reset(&self->scratch);
    ks_buf_truncate(&self->encoded, 0);
    ks_buf_add(&self->encoded, it->plan.data, it->plan.size);
    ks_put_bytes(&self->encoded, ks_program_artifact(it->program, &self->scratch).binary);
    const char *outputs = ks_task_outputs(task, &self->scratch);
    return (ks_request){
        .method = {.final_samples = task->turn.samples,
                   .rest_s = task->turn.rest_s,
                   .sanitizes = self->job->timing.sanitize_all ? !ks_task_is_final(task)
                                                               : task->turn.is_first,
                   .distrusted = ks_source_is_outside(self->source),
                   .clocks = ks_clocks_of(self->job, task->variant.slots)},
        .plan = ks_buf_bytes(&self->encoded),
        .counters = ks_buf_bytes(&self->counters),
        .outputs = {outputs, strlen(outputs)},
        .reference =
            it->reference ? ks_reference_bytes(it->reference) : (ks_keyed_bytes){.key = {0}},
    };
}

bool ks_planner_is_full(const ks_planner *self)
{
    return self->bytes + ks_references_bytes(self->references) > TASK_BYTES;
}
