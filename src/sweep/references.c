#include "sweep/references.h"

#include <stdlib.h>

enum { RECENT_SLOTS = 64 };

struct ks_reference_plan {
    ks_key identity; /* of its lane and its point */
    size_t holders;
    ks_variant variant;
    ks_program_entry *program; /* held until the plan is made, or has failed */
    const char *fault;
    ks_key key;
    ks_buf encoded;
    ks_arena arena;
};

struct ks_references {
    const ks_job *job;
    const ks_source *source;
    ks_program_table *programs;
    ks_reference_plan *recent[RECENT_SLOTS]; /* each is a hold */
    uint32_t *point;                         /* then the index of a lane */
    size_t bytes;
};

ks_references *ks_references_create(const ks_job *job, const ks_source *source,
                                    ks_program_table *programs)
{
    ks_references *self = ks_alloc(1, sizeof *self);
    *self = (ks_references){.job = job,
                            .source = source,
                            .programs = programs,
                            .point = ks_alloc(job->param_count + 1, sizeof(uint32_t))};
    return self;
}

void ks_references_destroy(ks_references *self)
{
    for (size_t i = 0; i < RECENT_SLOTS; i++)
        ks_references_release(self, self->recent[i]);
    free(self->point);
    free(self);
}

static ks_reference_plan *start_plan(ks_references *self, const ks_lane *lane, ks_key identity)
{
    ks_reference_plan *plan = ks_alloc(1, sizeof *plan);
    plan->identity = identity;
    plan->holders = 1;
    const ks_source *source = ks_source_on(self->source, lane->model->limits.multiprocessors);
    plan->variant = ks_source_reference(source, lane->workload, self->point, &plan->arena);
    ks_error err;
    if (plan->variant.has_launch &&
        !ks_variant_fits(&plan->variant, NULL, &lane->model->limits, &err))
        plan->fault = ks_arena_strdup(&plan->arena, err.message);
    else if (!(plan->fault = plan->variant.fault))
        plan->program =
            ks_program_table_hold_urgent(self->programs, &plan->variant, &lane->model->target);
    return plan;
}

ks_reference_plan *ks_references_hold(ks_references *self, const ks_task *task,
                                      const uint32_t *base)
{
    size_t count = self->job->param_count;
    ks_source_reference_point(self->source, task->variant.point, base, self->point);
    self->point[count] = (uint32_t)task->lane->index;
    ks_key identity = ks_key_of(self->point, (count + 1) * sizeof *self->point);
    ks_reference_plan **slot = &self->recent[identity.low % RECENT_SLOTS];
    if (!*slot || !ks_key_equal((*slot)->identity, identity)) {
        ks_references_release(self, *slot);
        *slot = start_plan(self, task->lane, identity);
    }
    (*slot)->holders++;
    return *slot;
}

void ks_references_release(ks_references *self, ks_reference_plan *plan)
{
    if (!plan || --plan->holders > 0)
        return;
    ks_program_table_release(self->programs, plan->program);
    self->bytes -= plan->encoded.size;
    ks_buf_free(&plan->encoded);
    ks_arena_free(&plan->arena);
    free(plan);
}

static bool make_plan(ks_reference_plan *plan, ks_error *err)
{
    ks_artifact artifact = ks_program_artifact(plan->program, &plan->arena);
    ks_plan made;
    if (artifact.status != KS_STATUS_COMPILED)
        return ks_fail(err, KS_BAD_INPUT, "it does not compile: %s", artifact.log);
    if (!ks_variant_plan(&plan->variant, ks_program_key(plan->program), &artifact, &plan->arena,
                         &made, err))
        return false;
    ks_plan_describe(&plan->encoded, &made);
    plan->key = ks_key_of(plan->encoded.data, plan->encoded.size);
    ks_put_bytes(&plan->encoded, made.binary);
    return true;
}

bool ks_references_await(ks_references *self, ks_reference_plan *plan, ks_task *task)
{
    if (!plan->program || ks_program_awaits(plan->program, task))
        return plan->program != NULL;
    ks_error err;
    if (!make_plan(plan, &err))
        plan->fault = ks_arena_strdup(&plan->arena, err.message);
    self->bytes += plan->encoded.size;
    ks_program_table_release(self->programs, plan->program);
    plan->program = NULL;
    return false;
}

const char *ks_reference_fault(const ks_reference_plan *plan)
{
    return plan->fault;
}

ks_keyed_bytes ks_reference_bytes(const ks_reference_plan *plan)
{
    return (ks_keyed_bytes){plan->key, ks_buf_bytes(&plan->encoded)};
}

size_t ks_references_bytes(const ks_references *self)
{
    return self->bytes;
}
