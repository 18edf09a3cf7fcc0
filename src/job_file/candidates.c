#include "job_file/candidates.h"

#include "job_file/candidate_faults.h"
#include "job_file/candidate_keys.h"
#include "job_file/candidate_meta.h"
#include "job_file/corpus.h"
#include "job_file/solutions.h"
#include "language/languages.h"
#include "variant/columns.h"

#include <stdlib.h>
#include <string.h>

/* As with a job, value lists and restrictions may change between runs. */
static ks_key key_of(const ks_kernel *kernel, const ks_own_settings *own, ks_arena *arena)
{
    const ks_launch_rule *launch = &kernel->launch;
    const ks_rule *const axes[] = {launch->block, launch->grid, launch->problem_size,
                                   launch->grid_div};
    ks_buf bytes = {0};
    ks_put_u8(&bytes, kernel->language->number);
    ks_put_text(&bytes, ks_text_as_utf8(arena, kernel->sources[0].text));
    ks_put_text(&bytes, kernel->name);
    for (size_t i = 0; i <= 3 * KS_COUNT(axes); i++) {
        ks_rule rule = i < 3 * KS_COUNT(axes) ? axes[i / 3][i % 3] : launch->shared_bytes;
        ks_put_text(&bytes, rule.expr ? ks_expr_text(rule.expr) : "");
    }
    ks_steps_describe(&bytes, kernel);
    for (size_t i = 0; own && i < own->param_count; i++) {
        ks_put_text(&bytes, own->params[i].param.name);
        ks_put_u8(&bytes, own->params[i].param.define);
    }
    ks_key key = ks_key_of(bytes.data, bytes.size);
    ks_buf_free(&bytes);
    return key;
}

const ks_own_settings *ks_all_own_settings(const ks_job *job, size_t *count)
{
    *count = job->candidates ? job->candidates->own_count : 0;
    return *count ? job->candidates->own : NULL;
}

static int by_candidate(const void *index, const void *own)
{
    size_t wanted = *(const size_t *)index;
    size_t found = ((const ks_own_settings *)own)->candidate;
    return (wanted > found) - (wanted < found);
}

const ks_own_settings *ks_own_settings_of(const ks_job *job, size_t index)
{
    size_t count = 0;
    const ks_own_settings *all = ks_all_own_settings(job, &count);
    return all ? bsearch(&index, all, count, sizeof *all, by_candidate) : NULL;
}

size_t ks_candidate_index(const ks_job *job, size_t workload, uint32_t id)
{
    return (job->candidates->firsts ? job->candidates->firsts[workload] : 0) + id;
}

static const ks_job *read_kernel(const ks_job *job, const ks_own_settings *own,
                                 const ks_candidate_place *at, const ks_candidate_text *text,
                                 ks_arena *arena, ks_kernel *kernel, ks_error *err)
{
    if (ks_job_has_problems(job))
        return ks_read_solution(job, at, text, arena, kernel, err) ? job : NULL;
    if (ks_job_is_corpus(job))
        return ks_read_corpus_source(job, at, text, arena, kernel, err) ? job : NULL;
    const ks_node *map = ks_json_parse(arena, text->place.file, text->place.line, text->json, err);
    return map ? ks_read_candidate_call(job, own, map, at->file, text->source, arena, kernel, err)
               : NULL;
}

bool ks_candidate_read(const ks_job *job, size_t index, ks_arena *arena, ks_candidate *candidate,
                       ks_error *err)
{
    const ks_candidate_place *at = &job->candidates->places[index];
    const ks_own_settings *own = ks_own_settings_of(job, index);
    ks_candidate_text text;
    candidate->meta = at->fault ? at->fault->meta : "";
    if (at->fault)
        return ks_fail(err, KS_BAD_INPUT, "%s", at->fault->reason);
    if (!ks_candidate_fetch(job->candidates->path, at, job->candidates->line, arena, &text, err))
        return false;
    if (!ks_key_equal(text.content, at->content))
        return ks_fail_at(err, &text.place,
                          "this candidate has changed since the job was loaded; "
                          "during a sweep, only add to the end");
    candidate->job = read_kernel(job, own, at, &text, arena, &candidate->kernel, err);
    if (!candidate->job)
        return false;
    candidate->meta = ks_candidate_meta(job, text.json, candidate->kernel.sources[0].text, arena);
    candidate->key = key_of(&candidate->kernel, own, arena);
    return true;
}

bool ks_job_is_corpus(const ks_job *job)
{
    return job->candidates && job->candidates->is_corpus;
}

size_t ks_unusable_candidates(const ks_job *job)
{
    return job->candidates ? job->candidates->fault_count : 0;
}

static bool is_result(const ks_job *job, const char *name, ks_arena *arena)
{
    bool found = false;
    for (size_t i = 0; i < job->metric_count; i++)
        found = found || strcmp(job->metrics[i].name, name) == 0;
    for (size_t i = 0; i < KS_FIRST_RELEASE_COLUMNS; i++)
        for (size_t lane = 0; lane < ks_columns[i].lanes; lane++)
            found = found || strcmp(ks_column_lane_name(&ks_columns[i], lane, arena), name) == 0;
    return found;
}

static bool is_ranked_by(const ks_job *job, const char *name)
{
    bool found = strcmp(name, "time_ms") == 0;
    for (size_t i = 0; i < job->metric_count; i++)
        found = found || strcmp(job->metrics[i].name, name) == 0 ||
                ks_find_word(job->metrics[i].text, name);
    for (size_t i = 0; i < job->objective_count; i++)
        found = found || ks_find_word(job->objectives[i].text, name);
    return found;
}

/* In a metric, a parameter hides a result of its name, and would do so for every candidate. */
static bool check_param(const ks_job *job, const ks_param *param, ks_error *err)
{
    ks_arena arena = {0};
    bool hides = is_ranked_by(job, param->name) && is_result(job, param->name, &arena);
    ks_arena_free(&arena);
    return !hides || ks_fail(err, KS_BAD_INPUT,
                             "%s: '%s' is a result that the job uses, so it cannot name a "
                             "parameter; rename this one",
                             param->where, param->name);
}

bool ks_candidate_check(const ks_candidate *candidate, ks_error *err)
{
    const ks_job *job = candidate->job;
    for (size_t p = 1; p < job->param_count; p++)
        if (job->scope.names[p] && !check_param(job, &job->params[p], err))
            return false;
    return ks_check_steps(job, &candidate->kernel, err);
}
