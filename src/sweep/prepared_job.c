#include "sweep/prepared_job.h"

#include "language/cuda/toolkit.h"
#include "variant/arguments.h"
#include "variant/clocks.h"

#include <stdlib.h>

enum { MAX_TRIED_VALUES = 256 };

/* Tries a fill or an expected answer at both ends of its array. */
static bool check_fill(const ks_job *job, const ks_fill *fill, const ks_plan_buffer *buffer,
                       ks_value *slots, ks_arena *arena, ks_error *err)
{
    for (int end = 0; fill->kind == KS_FILL_RULE && buffer->count > 0 && end <= 1; end++) {
        ks_value number;
        uint64_t element = 0;
        slots[job->scope.count - 1] = ks_int(end ? (int64_t)buffer->count - 1 : 0);
        if (!ks_rule_eval(fill->rule, slots, arena, &number, err))
            return false;
        if (!ks_scalar_store(buffer->type.scalar, &element, 0, number))
            return ks_fail(err, KS_BAD_INPUT, "%s: at i = %lld, '%s' gives no %s, which '%s' holds",
                           fill->rule.where, (long long)slots[job->scope.count - 1].i,
                           ks_expr_text(fill->rule.expr), ks_scalar_name(buffer->type.scalar),
                           buffer->name);
    }
    return true;
}

static bool check_arguments(const ks_variant *variant, ks_arena *arena, ks_error *err)
{
    const ks_job *job = variant->job;
    ks_plan plan;
    if (variant->fault)
        return ks_fail(err, KS_BAD_INPUT, "%s", variant->fault);
    if (!ks_variant_plan(variant, (ks_key){0}, NULL, arena, &plan, err))
        return false;
    for (size_t i = 0; i < ks_argument_count(job, variant->text->kernel); i++) {
        const ks_argument *argument = ks_argument_at(job, variant->text->kernel, i);
        if (!check_fill(job, &argument->fill, &plan.buffers[i], variant->slots, arena, err) ||
            !check_fill(job, &argument->expect, &plan.buffers[i], variant->slots, arena, err))
            return false;
    }
    return true;
}

static bool check_variant(const ks_prepared_job *prepared, size_t workload, const uint32_t *point,
                          ks_arena *arena, ks_error *err)
{
    const ks_job *job = prepared->job;
    ks_variant variant = ks_source_variant(prepared->source, workload, point, arena);
    if (!variant.has_launch && ks_source_is_outside(prepared->source) && !job->generator)
        return true; /* one bad candidate is only a row */
    if (!job->generator && !check_arguments(&variant, arena, err))
        return false;
    if (!job->reference)
        return true;
    ks_variant reference = ks_source_reference(prepared->source, workload, point, arena);
    return check_arguments(&reference, arena, err);
}

/* A misspelt type may be anywhere in a parameter's list, so each value is tried. */
static bool check_types(const ks_job *job, size_t workload, const uint32_t *point, ks_arena *arena,
                        ks_error *err)
{
    ks_value *slots = ks_arena_alloc(arena, job->scope.count, sizeof *slots);
    for (size_t p = 0; p < job->param_count; p++) {
        ks_value values = job->workloads[workload].values[p];
        ks_job_bind(job, workload, point, slots);
        for (size_t v = 0; v < KS_MIN(values.count, MAX_TRIED_VALUES); v++) {
            slots[p] = values.items[v];
            for (size_t i = 0; i < ks_argument_count(job, &job->kernel); i++) {
                const ks_argument *argument = ks_argument_at(job, &job->kernel, i);
                ks_type type;
                if (ks_expr_uses(argument->type.expr, p) &&
                    !ks_argument_type(argument, slots, arena, &type, err))
                    return false;
            }
        }
    }
    return true;
}

static bool check_workloads(ks_prepared_job *prepared, ks_error *err)
{
    const ks_job *job = prepared->job;
    uint32_t *point = ks_arena_alloc(&prepared->arena, job->param_count, sizeof *point);
    ks_arena scratch = {0};
    bool ok = true;
    for (size_t w = 0; ok && w < job->workload_count; w++) {
        ks_arena_reset(&scratch);
        ks_space_first(ks_source_space(prepared->source, w), point);
        ok = check_variant(prepared, w, point, &scratch, err) &&
             check_types(job, w, point, &scratch, err);
    }
    ks_arena_free(&scratch);
    return ok;
}

static void warn_of_unused_params(const ks_prepared_job *prepared, const ks_observer *observer)
{
    const ks_job *job = prepared->job;
    for (size_t p = 0; !job->candidates && p < job->param_count; p++) {
        const ks_param *param = &job->params[p];
        if (!ks_source_reads(prepared->source, p) && job->workloads[0].values[p].count > 1 &&
            !ks_param_is_clock(param->name) && !ks_calls_use(&job->kernel, p) &&
            !ks_arguments_use(job, p))
            ks_notify(observer, KS_WARNING,
                      "%s: neither the source, the launch nor the arguments use the parameter "
                      "'%s', so its values will all measure the same thing",
                      param->where, param->name);
    }
}

/* The stored options must find the toolkit's headers, as the compilers' did. */
static void complete_options(ks_prepared_job *prepared, ks_library library)
{
    const ks_job *job = prepared->job;
    size_t count = 0;
    const char **options = ks_arena_alloc(
        &prepared->arena, job->option_count + job->open_folder_count + library.folder_count,
        sizeof *options);
    for (size_t i = 0; i < job->open_folder_count; i++)
        options[count++] = ks_arena_format(&prepared->arena, "-I%s", job->open_folders[i]);
    for (size_t i = 0; i < library.folder_count; i++)
        options[count++] = ks_arena_format(&prepared->arena, "-I%s", library.folders[i]);
    for (size_t i = 0; i < job->option_count; i++)
        options[count++] = job->options[i];
    prepared->manifest.options = options;
    prepared->manifest.option_count = count;
}

static bool prepare(ks_prepared_job *prepared, const ks_observer *observer, ks_error *err)
{
    const ks_job *job = prepared->job;
    for (size_t i = 0; i < job->warning_count; i++)
        ks_notify(observer, KS_WARNING, "%s", job->warnings[i]);
    prepared->manifest = ks_manifest_of_job(job, &prepared->arena);
    bool awaits_candidates = job->is_served && job->candidates;
    if (awaits_candidates)
        prepared->manifest.param_count = 1; /* the others are spare */
    prepared->scorer = ks_scorer_create(&prepared->manifest, err);
    if (!prepared->scorer || (!job->is_served && !ks_search_strategy(&job->search, err)))
        return false;
    const ks_toolkit *toolkit = ks_toolkit_load(err);
    if (!toolkit)
        return false;
    ks_library library = {toolkit->include_folders, toolkit->include_folder_count};
    complete_options(prepared, library);
    prepared->source = ks_source_open(job, library, err);
    if (!prepared->source || (!awaits_candidates && !check_workloads(prepared, err)))
        return false;
    warn_of_unused_params(prepared, observer);
    return true;
}

ks_prepared_job *ks_prepared_job_open(const char *path, const ks_job_options *options,
                                      const ks_observer *observer, ks_error *err)
{
    ks_prepared_job *prepared = ks_alloc(1, sizeof *prepared);
    prepared->job = ks_job_load(path, options, err);
    if (prepared->job && prepare(prepared, observer, err))
        return prepared;
    ks_prepared_job_close(prepared);
    return NULL;
}

void ks_prepared_job_close(ks_prepared_job *prepared)
{
    if (!prepared)
        return;
    ks_scorer_destroy(prepared->scorer);
    ks_source_close(prepared->source);
    ks_job_destroy(prepared->job);
    ks_arena_free(&prepared->arena);
    free(prepared);
}
