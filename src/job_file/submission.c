#include "job_file/submission.h"

#include "base/suggest.h"
#include "job_file/candidate_keys.h"
#include "job_file/candidate_trial.h"
#include "job_file/candidates.h"
#include "job_file/solutions.h"

#include <float.h>
#include <string.h>

#define OWN_KEYS "source block grid problem_size grid_div shared_bytes"

static bool read_given_metrics(ks_job_reader *r, const ks_node *map, double *values)
{
    const ks_job *job = r->job;
    if (!map || !ks_field_map(r, map, "metrics", KS_MAX_NAMES))
        return !map;
    for (size_t i = 0; i < map->count; i++) {
        const char *name = map->keys[i]->text;
        size_t m = job->counter_count;
        while (m < job->metric_count &&
               (job->metrics[m].text[0] || strcmp(job->metrics[m].name, name) != 0))
            m++;
        if (m == job->metric_count)
            return ks_fail_at(r->err, map, "the job has no metric `%.200s: {given: true}`", name);
        if (!ks_key_number(r, map, name, -DBL_MAX, DBL_MAX, &values[m]))
            return false;
    }
    return true;
}

static bool read_message(ks_job_reader *r, const ks_node *map, ks_submission *out)
{
    ks_review *review = &out->review;
    review->metrics = ks_arena_alloc(r->arena, r->job->metric_count, sizeof(double));
    for (size_t m = 0; m < r->job->metric_count; m++)
        review->metrics[m] = NAN;
    bool is_question = ks_node_get(map, "describe");
    out->kind = is_question ? KS_SUBMITS_QUESTION : KS_SUBMITS_REVIEW;
    return ks_field_keys(r, map, "a line that has only `serve`",
                         is_question ? "describe" : "describe reviewed wrong verified metrics") &&
           ks_key_count(r, map, "reviewed", 1, INT64_MAX, &review->number) &&
           ks_field_text(r, ks_node_get(map, "wrong"), "wrong", &review->wrong) &&
           ks_key_flag(r, map, "verified", &review->is_verified) &&
           read_given_metrics(r, ks_node_get(map, "metrics"), review->metrics);
}

static bool read_values(ks_job_reader *r, const ks_node *line, ks_submission *out)
{
    const ks_job *job = r->job;
    const ks_node *map = ks_node_get(line, "params");
    ks_value *values = ks_arena_alloc(r->arena, job->param_count, sizeof *values);
    out->values = values;
    if (!ks_field_map(r, map, "params", KS_MAX_NAMES))
        return false;
    for (size_t i = 0; map && i < map->count; i++) {
        const char *name = map->keys[i]->text;
        if (ks_name_index(name, job->scope.names, job->param_count) < job->param_count)
            continue;
        ks_node_error(r->err, map, "the job has no parameter '%.200s'", name);
        ks_error_suggest(r->err, name, job->scope.names, job->param_count);
        return false;
    }
    for (size_t p = 0; p < job->param_count; p++) {
        const ks_node *node = ks_node_get(map, job->params[p].name);
        if (!node || node->kind != KS_NODE_SCALAR)
            return ks_fail_at(r->err, line, "`params` must give '%s' one value",
                              job->params[p].name);
        values[p] = node->value;
    }
    return true;
}

static void describe(const ks_node *node, ks_buf *out)
{
    ks_put_text(out, node->text);
    for (size_t i = 0; i < node->count; i++)
        describe(node->items[i], out);
}

static int64_t key_of_own(const ks_node *map, ks_arena *arena)
{
    ks_buf facts = {0};
    for (char *rest = ks_arena_strdup(arena, OWN_KEYS), *key; (key = strsep(&rest, " "));) {
        if (ks_node_get(map, key)) {
            ks_put_text(&facts, key);
            describe(ks_node_get(map, key), &facts);
        }
    }
    int64_t key = facts.size ? (int64_t)(ks_key_of(facts.data, facts.size).high >> 1) : -1;
    ks_buf_free(&facts);
    return key;
}

static bool read_own_source(ks_job_reader *r, const ks_node *node, ks_kernel *kernel)
{
    const char *text = NULL;
    if (!node || !ks_field_text(r, node, "source", &text))
        return !node;
    ks_file file = {kernel->sources[0].name,
                    .text = ks_text_clean(r->arena, (ks_bytes){text, strlen(text)}, r->err)};
    kernel->sources = ks_arena_copy(r->arena, &file, sizeof file);
    kernel->source_count = 1;
    return file.text || ks_blame(r->err, node);
}

static bool read_point(ks_job_reader *r, const ks_node *map, ks_submission *out)
{
    if (!ks_field_keys(r, map, "a line for a job with a `source`",
                       "id params workload serve " OWN_KEYS) ||
        !read_values(r, map, out) ||
        !ks_read_workload_name(r, ks_node_get(map, "workload"), &out->workload))
        return false;
    out->key = key_of_own(map, r->arena);
    return read_own_source(r, ks_node_get(map, "source"), &r->job->kernel) &&
           ks_read_plain_call(r, map, &r->job->kernel);
}

static bool read_candidate(ks_job_reader *r, const ks_node *map, const char *text,
                           ks_submission *out)
{
    ks_candidate candidate;
    if (!(ks_job_has_problems(r->job) ? ks_index_submitted_solution(r, map, text, &out->workload)
                                      : ks_index_submitted(r, map, text)) ||
        !ks_candidate_read(r->job, 0, r->arena, &candidate, r->err) ||
        !ks_try_submitted(r->job, r->err))
        return false;
    out->key = (int64_t)(candidate.key.high >> 1);
    return true;
}

bool ks_submission_read(const ks_job *job, ks_bytes line, size_t number, ks_arena *arena,
                        ks_submission *out, ks_error *err)
{
    const ks_node place = {.file = KS_SUBMISSIONS_NAME, .line = number};
    *out = (ks_submission){.workload = KS_EVERY_WORKLOAD, .where = ks_node_where(arena, &place)};
    const char *text = ks_text_as_utf8(arena, ks_text_clean(arena, line, err));
    if (!text)
        return ks_blame(err, &place);
    if (ks_is_blank(text))
        return true;
    ks_job_reader r = {.job = ks_arena_copy(arena, job, sizeof *job),
                       .arena = arena,
                       .scratch = arena,
                       .folder = ks_real_path(arena, "."),
                       .err = err,
                       .variant_scope = {job->scope.names, job->scope.count - 1}};
    const ks_node *map = ks_json_parse(arena, place.file, number, text, err);
    if (!map || !ks_field_map(&r, map, "a line", SIZE_MAX))
        return false;
    const ks_node *id = ks_node_get(map, "id");
    const ks_node *serve = ks_node_get(map, "serve");
    out->id = id && id->kind == KS_NODE_SCALAR ? &id->value : NULL;
    if (serve && map->count == 1)
        return read_message(&r, serve, out);
    out->kind = KS_SUBMITS_VARIANTS;
    out->job = r.job;
    return ks_field_keys(&r, serve, "`serve`",
                         ks_job_has_problems(job) ? "compile_only review"
                                                  : "compile_only review outputs") &&
           ks_key_flag(&r, serve, "compile_only", &out->compiles_only) &&
           ks_key_flag(&r, serve, "review", &out->wants_review) &&
           ks_field_path(&r, ks_node_get(serve, "outputs"), "outputs", &out->outputs) &&
           (job->candidates ? read_candidate(&r, map, text, out) : read_point(&r, map, out));
}
