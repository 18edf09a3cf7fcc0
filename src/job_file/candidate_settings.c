#include "job_file/candidate_settings.h"

ks_job *ks_job_of_candidate(const ks_job *job, const ks_own_settings *own, ks_arena *arena)
{
    ks_job *view = ks_arena_copy(arena, job, sizeof *job);
    ks_param *params = ks_arena_copy(arena, job->params, job->param_count * sizeof *params);
    const char **names = ks_arena_copy(arena, job->scope.names, job->scope.count * sizeof *names);
    for (size_t p = 1; p < job->param_count; p++)
        params[p].name = "";
    for (const ks_own_param *p = own->params; p < own->params + own->param_count; p++) {
        params[p->slot] = p->param;
        names[p->slot] = p->param.name;
    }
    view->params = params;
    view->scope.names = names;
    view->restrictions = own->restrictions;
    view->restriction_count = own->restriction_count;
    return view;
}

ks_workload ks_workload_of_candidate(const ks_job *job, const ks_own_settings *own, size_t workload,
                                     ks_arena *arena)
{
    ks_workload view = job->workloads[workload];
    ks_value *values = ks_arena_alloc(arena, job->param_count, sizeof *values);
    ks_value none = KS_NO_VALUE;
    ks_value nothing = ks_list(ks_arena_copy(arena, &none, sizeof none), 1);
    values[0] = own ? ks_list(&view.values[0].items[own->candidate], 1) : view.values[0];
    for (size_t p = 1; p < job->param_count; p++)
        values[p] = nothing;
    for (size_t i = 0; own && ks_runs_in(own, workload) && i < own->param_count; i++)
        values[own->params[i].slot] = ks_own_values(own, i, workload);
    view.values = values;
    return view;
}

ks_job *ks_job_narrowed(const ks_job *job, const ks_own_settings *own, size_t workload,
                        ks_arena *arena)
{
    ks_job *view =
        own ? ks_job_of_candidate(job, own, arena) : ks_arena_copy(arena, job, sizeof *job);
    ks_workload only = ks_workload_of_candidate(job, own, workload, arena);
    view->workloads = ks_arena_copy(arena, &only, sizeof only);
    view->workload_count = 1;
    return view;
}
