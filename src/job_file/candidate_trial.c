#include "job_file/candidate_trial.h"

#include "job_file/candidate_set.h"
#include "job_file/candidates.h"
#include "space/space.h"
#include "variant/binding.h"

typedef struct {
    const ks_job *job;
    const ks_own_settings *own;
    const ks_candidate *candidate; /* NULL to try only its restrictions */
    ks_arena arena, scratch;
    ks_error err;
} trial;

static bool name_the_variant(trial *t, const ks_value *slots)
{
    ks_buf name = {0};
    ks_buf_printf(&name, "id=%s", slots[0].s);
    for (const ks_own_param *p = t->own->params; p < t->own->params + t->own->param_count; p++) {
        ks_buf_printf(&name, " %s=", p->param.name);
        ks_value_print(&name, slots[p->slot]);
    }
    ks_error_append(&t->err, " (with %s)", name.data);
    ks_buf_free(&name);
    return false;
}

static bool try_call(trial *t, const ks_job *narrow, const uint32_t *point)
{
    ks_value *slots = ks_arena_alloc(&t->scratch, narrow->scope.count, sizeof *slots);
    ks_job_bind(narrow, 0, point, slots);
    ks_binding binding = {
        .job = t->candidate->job, .kernel = &t->candidate->kernel, .slots = slots};
    ks_plan plan = {0};
    return (ks_calls_eval(binding.job, binding.kernel, slots, &t->scratch, &binding.calls,
                          &t->err) &&
            ks_bind(&binding, &t->scratch, &plan, &t->err)) ||
           name_the_variant(t, slots);
}

static bool try_first_variant(trial *t, const ks_job *narrow)
{
    uint32_t *point = ks_arena_alloc(&t->scratch, narrow->param_count, sizeof *point);
    if (t->own->restriction_count) {
        ks_space *space = ks_space_create(narrow, 0, &t->err);
        if (!space)
            return false;
        ks_space_first(space, point);
        ks_space_destroy(space);
    }
    return !t->candidate || try_call(t, narrow, point);
}

/* A candidate may sit a workload out, but restrictions that never hold are a mistake. */
static bool try_workloads(trial *t)
{
    const ks_job *narrow = NULL;
    bool has_variant = false;
    for (size_t w = 0; w < t->job->workload_count; w++) {
        if (!ks_runs_in(t->own, w))
            continue;
        ks_arena_reset(&t->scratch);
        narrow = ks_job_narrowed(t->job, t->own, w, &t->scratch);
        if (t->own->restriction_count && ks_space_is_empty(narrow, 0))
            continue;
        if (!try_first_variant(t, narrow))
            return false;
        has_variant = true;
    }
    return has_variant || !narrow || try_first_variant(t, narrow);
}

static bool try_candidate(trial *t, bool has_arguments)
{
    ks_arena_reset(&t->arena);
    t->candidate = NULL;
    if (has_arguments && (t->own->has_call || t->own->param_count)) {
        ks_candidate *candidate = ks_arena_alloc(&t->arena, 1, sizeof *candidate);
        t->candidate = candidate;
        if (!ks_candidate_read(t->job, t->own->candidate, &t->arena, candidate, &t->err) ||
            !ks_candidate_check(candidate, &t->err))
            return false;
    }
    return (!t->candidate && !t->own->restriction_count) || try_workloads(t);
}

void ks_try_candidates(const ks_job *job, bool has_arguments, ks_known_faults *known)
{
    size_t count = 0;
    const ks_own_settings *all = ks_all_own_settings(job, &count);
    trial t = {.job = job};
    for (size_t i = 0; i < count; i++) {
        t.own = &all[i];
        if (try_candidate(&t, has_arguments))
            continue;
        size_t workload = t.own->workload;
        ks_known_faults_add(known, &job->candidates->places[t.own->candidate], t.err.message,
                            workload == KS_EVERY_WORKLOAD ? NULL : job->workloads[workload].name);
        known->needs_another = true;
    }
    ks_arena_free(&t.arena);
    ks_arena_free(&t.scratch);
}

bool ks_try_submitted(const ks_job *job, ks_error *err)
{
    trial t = {.job = job, .own = ks_own_settings_of(job, 0)};
    bool ok = !t.own || try_candidate(&t, true);
    if (!ok)
        *err = t.err;
    ks_arena_free(&t.arena);
    ks_arena_free(&t.scratch);
    return ok;
}
