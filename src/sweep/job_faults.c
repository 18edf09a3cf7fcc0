#include "sweep/job_faults.h"

/* So many variants must fail in the job's own parts, and none get past them, to end the sweep. */
enum { FAULTS_TO_HALT = 8 };

struct ks_job_faults {
    bool job_works;
    ks_fault_verdict *kept;
    size_t count, capacity, returned;
    ks_arena *arena;
};

ks_job_faults *ks_job_faults_create(ks_arena *arena)
{
    return ks_arena_copy(arena, &(ks_job_faults){.arena = arena}, sizeof(ks_job_faults));
}

void ks_job_faults_acquit(ks_job_faults *self)
{
    self->job_works = true;
}

bool ks_job_faults_set_aside(ks_job_faults *self, ks_task *task, const char *reason)
{
    if (self->job_works)
        return false;
    self->kept = ks_arena_grow(self->arena, self->kept, &self->capacity, self->count + 1,
                               sizeof *self->kept);
    self->kept[self->count++] =
        (ks_fault_verdict){.task = task, .reason = ks_arena_strdup(self->arena, reason)};
    return true;
}

ks_fault_verdict ks_job_faults_next(ks_job_faults *self, bool no_more_variants)
{
    if (self->returned == self->count)
        return (ks_fault_verdict){0};
    if (self->job_works)
        return self->kept[self->returned++];
    if (self->count < FAULTS_TO_HALT && !no_more_variants)
        return (ks_fault_verdict){0};
    return (ks_fault_verdict){self->kept[0].task, self->kept[0].reason, .is_jobs = true};
}
