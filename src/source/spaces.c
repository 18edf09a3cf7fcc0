#include "source/spaces.h"

#include "job_file/candidates.h"
#include "space/branches.h"
#include "space/twins.h"

#include <stdlib.h>

typedef ks_space *(*space_maker)(const ks_job *job, size_t workload, ks_error *err);

typedef struct {
    const ks_job *job;
    space_maker make;
    const ks_own_settings *own;
    size_t own_count;
    ks_arena scratch;
    ks_error *err;
} joiner;

/* The job with one workload, and in that the space of one candidate or, without, of the ids. */
static ks_job *narrowed(joiner *j, const ks_own_settings *own, size_t workload)
{
    ks_arena_reset(&j->scratch);
    return ks_job_narrowed(j->job, own, workload, &j->scratch);
}

/* Marks the candidates that the job's own restrictions let run. */
static bool find_allowed(joiner *j, size_t workload, bool *allowed)
{
    ks_space *ids = j->make(narrowed(j, NULL, workload), 0, j->err);
    size_t count = 0;
    const uint32_t *choices = ids ? ks_space_choices(ids, 0, &count) : NULL;
    for (size_t i = 0; i < count; i++)
        allowed[choices[i]] = true;
    ks_space_destroy(ids);
    return count > 0;
}

static bool copy_space(joiner *j, const ks_job *job, const char *where, ks_branches *branches,
                       uint32_t *copy)
{
    ks_space *space = j->make(job, 0, j->err);
    bool exact = false;
    if (!space)
        return false;
    ks_space_size(space, &exact);
    if (exact)
        *copy = ks_branches_copy(branches, space);
    ks_space_destroy(space);
    return exact || ks_fail(j->err, KS_BAD_INPUT,
                            "%s: this candidate's restrictions join too many combinations to "
                            "count; shorten its lists, or give it a job of its own",
                            where);
}

static bool add_own(joiner *j, const ks_own_settings *own, size_t workload, ks_branches *branches)
{
    const ks_job *job = narrowed(j, own, workload);
    uint32_t copy = 0;
    if (own->restriction_count && ks_space_is_empty(job, 0))
        return true;
    if (!copy_space(j, job, own->where, branches, &copy))
        return false;
    ks_branches_add(branches, (uint32_t)own->candidate, copy);
    return true;
}

static bool add_candidates(joiner *j, size_t workload, const bool *allowed, ks_branches *branches)
{
    const ks_own_settings none = {.workload = KS_EVERY_WORKLOAD};
    uint32_t plain = 0;
    bool ok = copy_space(j, narrowed(j, &none, workload), j->job->path, branches, &plain);
    size_t next = 0;
    for (uint32_t i = 0; ok && i < j->job->workloads[workload].values[0].count; i++) {
        const ks_own_settings *own =
            next < j->own_count && j->own[next].candidate == i ? &j->own[next++] : &none;
        if (!allowed[i] || !ks_runs_in(own, workload))
            continue;
        if (own->param_count || own->restriction_count)
            ok = add_own(j, own, workload, branches);
        else
            ks_branches_add(branches, i, plain);
    }
    return ok;
}

static ks_space *join(joiner *j, size_t workload, bool *ok)
{
    const ks_job *job = j->job;
    const ks_value *values = job->workloads[workload].values;
    bool *allowed = ks_alloc(values[0].count, sizeof *allowed);
    ks_branches *branches = ks_branches_create(values, job->param_count);
    *ok = find_allowed(j, workload, allowed) && add_candidates(j, workload, allowed, branches);
    if (!*ok && job->workload_count > 1)
        ks_error_append(j->err, " (workload '%s')", job->workloads[workload].name);
    free(allowed);
    return ks_branches_finish(branches);
}

static bool join_all(joiner *j, ks_space **spaces)
{
    const ks_job *job = j->job;
    bool ok = true;
    for (size_t w = 0; ok && w < job->workload_count; w++)
        spaces[w] = join(j, w, &ok);
    for (size_t w = 0; ok && w < job->workload_count; w++)
        ok = spaces[w] || job->is_served ||
             ks_fail(j->err, KS_BAD_INPUT,
                     "%s: the restrictions leave no candidate for the workload '%s'; "
                     "loosen them, or remove the workload",
                     job->params[0].where, job->workloads[w].name);
    return ok;
}

static bool make_all(const joiner *j, ks_space **spaces)
{
    const ks_job *job = j->job;
    size_t *twins = ks_find_twins(job);
    bool ok = true;
    for (size_t w = 0; ok && w < job->workload_count; w++) {
        if (job->candidates && job->workloads[w].values[0].count == 0)
            continue;
        spaces[w] = twins[w] < w ? ks_space_share(spaces[twins[w]]) : j->make(job, w, j->err);
        ok = spaces[w] != NULL;
    }
    free(twins);
    return ok;
}

bool ks_spaces_create(const ks_job *job, bool patiently, ks_space **spaces, ks_error *err)
{
    joiner j = {
        .job = job, .make = patiently ? ks_space_create_patiently : ks_space_create, .err = err};
    j.own = ks_all_own_settings(job, &j.own_count);
    bool ok = j.own ? join_all(&j, spaces) : make_all(&j, spaces);
    ks_arena_free(&j.scratch);
    return ok;
}
