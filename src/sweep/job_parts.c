#include "sweep/job_parts.h"

static bool is_wanted(void *proposer, const ks_task *task)
{
    return ks_proposer_wants(proposer, task);
}

/* Reordering would change what a search learns from, or which variants beat a time limit. */
static ks_forecast **start_forecasts(ks_job_parts *parts)
{
    const ks_job *job = parts->job->job;
    if (ks_scheduler_compilers(parts->scheduler) == 1 || ks_proposer_learns(parts->proposer) ||
        parts->options->search.time_limit_s > 0 || ks_source_is_outside(parts->job->source))
        return NULL;
    ks_forecast **forecasts = ks_arena_alloc(&parts->arena, job->workload_count, sizeof *forecasts);
    for (size_t w = 0; w < job->workload_count; w++)
        forecasts[w] =
            ks_forecast_create(job->workloads[w].values, job->param_count, &parts->arena);
    return forecasts;
}

static ks_program_table *open_programs(ks_job_parts *parts, ks_key family)
{
    const char *folder = parts->options->cache_folder;
    ks_error err;
    ks_cache *cache =
        folder ? ks_cache_open(folder, family, parts->options->cache_limit_bytes, &err) : NULL;
    if (folder && !cache)
        ks_notify(parts->observer, KS_WARNING, "going on without a compile cache: %s", err.message);
    return ks_program_table_create(&(ks_program_table_options){
        parts->scheduler, parts, cache, start_forecasts(parts), is_wanted, parts->proposer});
}

bool ks_job_parts_make(ks_job_parts *parts, size_t number, ks_error *err)
{
    const ks_prepared_job *job = parts->job;
    ks_key family = ks_source_family(job->source, parts->cluster->compilers);
    parts->lanes = ks_lanes_of(parts->cluster, job->job->workload_count,
                               parts->options->compile_only, family, number, &parts->arena);
    parts->proposer = ks_proposer_create(job, &parts->lanes, parts->scheduler, parts->options, err);
    if (!parts->proposer)
        return false;
    parts->programs = open_programs(parts, family);
    parts->generations = ks_generations_create(job->job, family, parts->programs);
    parts->leaders = ks_leaders_create(job, &parts->lanes, parts->scheduler, parts->observer);
    return true;
}

void ks_job_parts_free(ks_job_parts *parts)
{
    ks_scheduler_forget(parts->scheduler, parts);
    if (ks_program_table_destroy(parts->programs))
        ks_notify(parts->observer, KS_WARNING,
                  "the compile cache is too small for this sweep, and has let some of "
                  "its programs go; raise --cache-limit");
    ks_generations_destroy(parts->generations);
    ks_leaders_destroy(parts->leaders);
    ks_proposer_destroy(parts->proposer);
    ks_arena_free(&parts->arena);
}
