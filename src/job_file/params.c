/* The parameters, their values in each workload, and the restrictions. */
#include "job_file/generator_keys.h"
#include "job_file/param_values.h"
#include "job_file/solutions.h"

static bool read_own_params(ks_job_reader *r, ks_value *table)
{
    ks_job *job = r->job;
    ks_param *params = ks_arena_alloc(r->arena, job->param_count, sizeof *params);
    ks_value *lists = ks_arena_alloc(r->scratch, job->workload_count, sizeof *lists);
    job->params = params;
    for (size_t p = 0; p < job->param_count; p++) {
        if (!ks_read_param(r, ks_node_get(r->root, "params"), p, 0, job->workload_count, &params[p],
                           lists))
            return false;
        for (size_t w = 0; w < job->workload_count; w++)
            table[w * job->param_count + p] = lists[w];
    }
    return true;
}

bool ks_read_params(ks_job_reader *r)
{
    ks_job *job = r->job;
    ks_value *table =
        ks_arena_alloc(r->arena, job->workload_count * job->param_count, sizeof *table);
    if (!(ks_job_has_problems(job) ? ks_read_solutions
          : job->generator         ? ks_read_generated_ids
          : job->candidates        ? ks_read_candidates
                                   : read_own_params)(r, table))
        return false;
    for (size_t w = 0; w < job->workload_count; w++)
        r->workloads[w].values = table + w * job->param_count;
    return ks_read_restrictions(r, ks_node_get(r->root, "restrictions"), r->variant_scope,
                                &job->restrictions, &job->restriction_count);
}
