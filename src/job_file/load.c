/* Reads the file, then runs each step of reader.h. */
#include "job_file/load.h"

#include "base/file.h"
#include "job_file/candidate_trial.h"
#include "job_file/corpus.h"
#include "job_file/generator_keys.h"
#include "job_file/problems.h"
#include "job_file/standard_headers.h"
#include "language/languages.h"

#include <stdlib.h>
#include <string.h>

typedef struct {
    ks_job job;
    ks_arena arena;
} owned_job;

static const char job_keys[] =
    "name task licence source kernel candidates compiler_options include_dirs constants workloads "
    "defines params restrictions problem_size block grid grid_div shared_bytes arguments symbols "
    "seed verify metrics objective search timing license $schema compiler arch tuned_options "
    "function libraries launches cluster cooperative problem problems precision torch_compile "
    "generator corpus";

static const ks_timing default_timing = {
    .min_samples = 7,
    .max_samples = 100,
    .precision = 0.01,
    .max_time_s = 0.25,
    .timeout_s = 10,
    .compile_timeout_s = 300,
    .compile_memory_mb = 8192,
    .finalists = 16,
    .energy_time_s = 1,
    .coverage = 0.9,
};

/* No-break spaces come with text that is pasted from a web page, and cannot be seen. */
static const char *with_plain_spaces(ks_arena *arena, const char *text)
{
    char *plain = ks_arena_alloc(arena, strlen(text) + 1, 1);
    for (char *to = plain; *text; to++, text++) {
        bool no_break = strncmp(text, "\xc2\xa0", 2) == 0;
        *to = no_break ? ' ' : *text;
        text += no_break;
    }
    return plain;
}

static bool read_document(ks_job_reader *r, const ks_job_options *options)
{
    ks_job *job = r->job;
    if (ks_has_suffix(job->path, ".cu"))
        return ks_fail(r->err, KS_BAD_INPUT,
                       "%s is a kernel, not a job; `ksweep init %s` writes one for it", job->path,
                       job->path);
    const char *given =
        options->stored_text ? options->stored_text : ks_job_text_of_corpus(job->path, r->scratch);
    job->text = given ? ks_arena_strdup(r->arena, given)
                      : ks_text_as_utf8(
                            r->arena, ks_text_read(r->arena, job->path, KS_MAX_JOB_BYTES, r->err));
    if (!job->text)
        return false;
    const char *text = with_plain_spaces(r->scratch, job->text);
    /* Under any other name, a file that starts with { may be either. */
    bool is_json = ks_has_suffix(job->path, ".json");
    if (is_json || text[strspn(text, " \t\n")] == '{')
        r->root = ks_json_parse(r->scratch, job->path, 1, text, r->err);
    if (!is_json && !r->root)
        r->root = ks_yaml_parse(r->scratch, job->path, text, r->err);
    r->folder = ks_real_path(r->arena, options->folder ? options->folder
                                                       : ks_job_folder_of(job->path, r->scratch));
    return r->root && ks_read_corpus_key(r);
}

static bool read_identity(ks_job_reader *r)
{
    ks_job *job = r->job;
    job->name = ks_stem_of(r->arena, job->path);
    const ks_node *name = ks_node_get(r->root, "name");
    const ks_node *licence = ks_node_get(r->root, "licence");
    if (licence && ks_node_get(r->root, "license"))
        return ks_fail_at(r->err, licence, "`licence` and `license` are one key; remove one");
    if (!ks_field_keys(r, r->root, "a job", job_keys) ||
        !ks_field_text(r, name, "name", &job->name) ||
        !ks_field_text(r, licence ? licence : ks_node_get(r->root, "license"), "licence",
                       &job->licence))
        return false;
    return !name || (job->name[0] && !strpbrk(job->name, "/\n")) ||
           ks_fail_at(
               r->err, name,
               "the name becomes that of the results file, so it cannot be empty or hold a '/'");
}

static const ks_node *without(ks_job_reader *r, const ks_node *map, const char *key)
{
    ks_node *rest = ks_node_new(r->scratch, KS_NODE_MAP, map);
    for (size_t i = 0; i < map->count; i++)
        if (strcmp(map->keys[i]->text, key) != 0)
            ks_node_add(r->scratch, rest, map->keys[i], map->items[i]);
    return rest;
}

/* It was checked when it was run. What only judges its variants may name files that are gone. */
static bool read_stored_job(ks_job_reader *r)
{
    r->root = without(r, r->root, "verify");
    /* These name folders, and the results file has what came of them. */
    static const char *const resolved[] = {"include_dirs", "compiler_options", "libraries"};
    for (size_t i = 0; r->skips_sources && i < KS_COUNT(resolved); i++)
        r->root = without(r, r->root, resolved[i]);
    return ks_read_compiler_options(r) && ks_read_kernel(r) && ks_read_arguments(r) &&
           ks_read_reference(r) && ks_make_facets(r);
}

static bool read_job(ks_job_reader *r, ks_job_options options)
{
    r->job->is_served = options.is_served;
    r->samples = options.samples;
    r->multiprocessors = options.multiprocessors;
    r->skips_sources = options.skips_sources;
    r->skips_arrays = options.skips_arrays;
    r->skips_answers = options.stored_text != NULL;
    if (!read_document(r, &options) || !ks_read_t1(r, options.space_only) || !read_identity(r) ||
        !ks_read_generator(r) || !ks_read_problems(r) ||
        !ks_read_constants(r, options.sets, options.set_count) || !ks_read_params(r))
        return false;
    if (options.space_only)
        return true;
    if (ks_job_has_problems(r->job))
        return ks_read_settings(r) && ks_make_facets(r);
    if (options.stored_text)
        return read_stored_job(r);
    if (!ks_read_compiler_options(r) || !ks_read_kernel(r) || !ks_take_generator(r) ||
        !ks_read_arguments(r) || !ks_read_reference(r))
        return false;
    ks_fit_standard_headers(r);
    return ks_read_settings(r) && ks_check_rules(r) && ks_make_facets(r);
}

static ks_job *load(const char *path, const ks_job_options *options, ks_known_faults *known,
                    ks_error *err)
{
    owned_job *owned = ks_alloc(1, sizeof *owned);
    ks_job *job = &owned->job;
    ks_objective *objective = ks_arena_alloc(&owned->arena, 1, sizeof *objective);
    job->path = ks_arena_strdup(&owned->arena, path);
    *objective = (ks_objective){"time_ms", false, job->path};
    job->objectives = objective;
    job->objective_count = 1;
    job->licence = job->kernel.name = "";
    job->search.where = job->kernel.where = job->path;
    job->kernel.language = ks_languages[0];
    job->timing = default_timing;

    ks_arena scratch = {0};
    ks_error attempt = {0}; /* steps try things that may fail, which the caller need not see */
    ks_job_reader reader = {.job = job,
                            .arena = &owned->arena,
                            .scratch = &scratch,
                            .err = &attempt,
                            .known_faults = known};
    bool ok = read_job(&reader, options ? *options : (ks_job_options){0});
    job->warnings = reader.warnings.items;
    job->warning_count = reader.warnings.count;
    ks_arena_free(&scratch);
    if (ok)
        return job;
    *err = attempt;
    ks_job_destroy(job);
    return NULL;
}

ks_job *ks_job_load(const char *path, const ks_job_options *options, ks_error *err)
{
    ks_known_faults known = {0};
    ks_job *job = NULL;
    do {
        ks_job_destroy(job);
        known.needs_another = false;
        if ((job = load(path, options, &known, err)))
            ks_try_candidates(job, !options || !(options->space_only || options->stored_text),
                              &known);
        known.readings++;
    } while (job && known.needs_another);
    ks_known_faults_free(&known);
    return job;
}

void ks_job_destroy(ks_job *job)
{
    owned_job *owned = (owned_job *)job;
    if (owned)
        ks_arena_free(&owned->arena);
    free(owned);
}
