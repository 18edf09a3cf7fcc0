#include "sweep/study.h"

#include "compiler/toolkit.h"
#include "search/search.h"
#include "variant/operands.h"

#include <stdlib.h>
#include <string.h>

enum { MAX_TRIED_VALUES = 256 };

static bool check_names(const ks_study *study, ks_error *err)
{
    const ks_job *job = study->job;
    const ks_stencil *stencil = ks_maker_stencil(study->maker);
    for (size_t i = 0; i < job->symbol_count; i++) {
        const char *name = job->symbols[i].name;
        const char *last = strrchr(name, ':');
        if (!ks_stencil_mentions(stencil, last ? last + 1 : name))
            return ks_fail(err, KS_BAD_INPUT,
                           "%s: the source has no __constant__ or __device__ variable '%s'",
                           job->symbols[i].where, name);
    }
    return true;
}

/* Tries a fill or an expected answer at both ends of its array. */
static bool check_fill(const ks_job *job, const ks_fill *fill, const ks_operand *operand,
                       ks_value *slots, ks_arena *arena, ks_error *err)
{
    for (int end = 0; fill->kind == KS_FILL_RULE && operand->count > 0 && end <= 1; end++) {
        ks_value number;
        uint64_t element = 0;
        slots[job->scope.count - 1] = ks_int(end ? (int64_t)operand->count - 1 : 0);
        if (!ks_rule_eval(fill->rule, slots, arena, &number, err))
            return false;
        if (!ks_scalar_store(operand->type.scalar, &element, 0, number))
            return ks_fail(err, KS_BAD_INPUT, "%s: at i = %lld, '%s' gives no %s, which '%s' holds",
                           fill->rule.where, (long long)slots[job->scope.count - 1].i,
                           ks_expr_text(fill->rule.expr), ks_scalar_name(operand->type.scalar),
                           operand->name);
    }
    return true;
}

static bool check_variant(ks_study *study, size_t workload, const uint32_t *point, ks_error *err)
{
    const ks_job *job = study->job;
    ks_arena *arena = ks_maker_arena(study->maker);
    ks_variant variant;
    ks_variant reference;
    ks_program program;
    ks_call call;
    ks_maker_reset(study->maker);
    if (!ks_variant_make(study->maker, workload, point, &variant, err))
        return job->candidates != NULL; /* one bad candidate is only a row */
    if (!ks_variant_program(&variant, (ks_target){0}, &program, err) ||
        (job->reference && !ks_variant_reference(&variant, workload, point, &reference, err)) ||
        !ks_operands_eval(job, variant.slots, arena, &call, err))
        return false;
    for (size_t i = 0; i < call.operand_count; i++) {
        const ks_argument *argument = ks_argument_at(job, i);
        if (!check_fill(job, &argument->fill, &call.operands[i], variant.slots, arena, err) ||
            !check_fill(job, &argument->expect, &call.operands[i], variant.slots, arena, err))
            return false;
    }
    return true;
}

/* A misspelt type may be anywhere in a parameter's list, so each value is tried. */
static bool check_types(ks_study *study, size_t workload, const uint32_t *point, ks_error *err)
{
    const ks_job *job = study->job;
    ks_arena *arena = ks_maker_arena(study->maker);
    ks_value *slots = ks_arena_alloc(arena, job->scope.count, sizeof *slots);
    for (size_t p = 0; p < job->param_count; p++) {
        ks_value values = job->workloads[workload].values[p];
        ks_job_bind(job, workload, point, slots);
        for (size_t v = 0; v < KS_MIN(values.count, MAX_TRIED_VALUES); v++) {
            slots[p] = values.items[v];
            for (size_t i = 0; i < job->argument_count + job->symbol_count; i++) {
                const ks_argument *argument = ks_argument_at(job, i);
                ks_type type;
                if (ks_expr_uses(argument->type.expr, p) &&
                    !ks_argument_type(argument, slots, arena, &type, err))
                    return false;
            }
        }
    }
    return true;
}

static bool build_spaces(ks_study *study, ks_error *err)
{
    const ks_job *job = study->job;
    uint32_t *point = ks_arena_alloc(&study->arena, job->param_count, sizeof *point);
    for (size_t w = 0; w < job->workload_count; w++) {
        study->spaces[w] = ks_space_create(job, w, err);
        if (!study->spaces[w])
            return false;
        ks_space_first(study->spaces[w], point);
        if (!check_variant(study, w, point, err) || !check_types(study, w, point, err))
            return false;
    }
    return true;
}

static void find_inner_params(ks_study *study, const ks_observer *observer)
{
    const ks_job *job = study->job;
    for (size_t p = 0; p < job->param_count; p++) {
        const ks_param *param = &job->params[p];
        study->inner[p] = !ks_stencil_needs(ks_maker_stencil(study->maker), p);
        if (study->inner[p] && job->workloads[0].values[p].count > 1 &&
            !ks_param_is_clock(param->name) && !ks_launch_uses(&job->kernel.launch, p) &&
            !ks_operands_use(job, p))
            ks_notify(observer, KS_WARNING,
                      "%s: neither the source, the launch nor the arguments use the parameter "
                      "'%s', so its values will all measure the same thing",
                      param->where, param->name);
    }
}

/* The stored options must find the toolkit's headers, as the compilers' did. */
static void complete_options(ks_study *study, ks_library library)
{
    const ks_job *job = study->job;
    size_t count = 0;
    const char **options = ks_arena_alloc(
        &study->arena, job->option_count + job->open_folder_count + library.folder_count,
        sizeof *options);
    for (size_t i = 0; i < job->open_folder_count; i++)
        options[count++] = ks_arena_format(&study->arena, "-I%s", job->open_folders[i]);
    for (size_t i = 0; i < library.folder_count; i++)
        options[count++] = ks_arena_format(&study->arena, "-I%s", library.folders[i]);
    for (size_t i = 0; i < job->option_count; i++)
        options[count++] = job->options[i];
    study->manifest.options = options;
    study->manifest.option_count = count;
}

static bool prepare(ks_study *study, const ks_observer *observer, ks_error *err)
{
    const ks_job *job = study->job;
    for (size_t i = 0; i < job->warning_count; i++)
        ks_notify(observer, KS_WARNING, "%s", job->warnings[i]);
    study->spaces = ks_arena_alloc(&study->arena, job->workload_count, sizeof *study->spaces);
    study->inner = ks_arena_alloc(&study->arena, job->param_count, sizeof *study->inner);
    study->manifest = ks_manifest_of_job(job, &study->arena);
    study->scorer = ks_scorer_create(&study->manifest, err);
    if (!study->scorer || !ks_search_strategy(&job->search, err))
        return false;
    const ks_toolkit *toolkit = ks_toolkit_load(err);
    if (!toolkit)
        return false;
    ks_library library = {toolkit->include_folders, toolkit->include_folder_count};
    complete_options(study, library);
    study->maker = ks_maker_create(job, library);
    if (!check_names(study, err) || !build_spaces(study, err))
        return false;
    find_inner_params(study, observer);
    return true;
}

ks_study *ks_study_open(const char *path, const ks_job_options *options,
                        const ks_observer *observer, ks_error *err)
{
    ks_study *study = ks_alloc(1, sizeof *study);
    study->job = ks_job_load(path, options, err);
    if (study->job && prepare(study, observer, err))
        return study;
    ks_study_close(study);
    return NULL;
}

void ks_study_close(ks_study *study)
{
    if (!study)
        return;
    for (size_t w = 0; study->job && study->spaces && w < study->job->workload_count; w++)
        ks_space_destroy(study->spaces[w]);
    ks_scorer_destroy(study->scorer);
    ks_maker_destroy(study->maker);
    ks_job_destroy(study->job);
    ks_arena_free(&study->arena);
    free(study);
}

const ks_param *ks_study_clock_param(const ks_study *study)
{
    for (size_t p = 0; p < study->job->param_count; p++)
        if (ks_param_is_clock(study->job->params[p].name))
            return &study->job->params[p];
    return NULL;
}
