/* Prints a loaded job as JSON, for tests of the reader.
 * usage: job_dump JOB [--space-only] [NAME=VALUE]... */
#include "job/job.h"
#include "job_file/candidates.h"
#include "job_file/load.h"
#include "language/language.h"

#include <jansson.h>
#include <math.h>
#include <stdio.h>
#include <string.h>

static json_t *dump_value(ks_value value)
{
    if (value.kind == KS_STRING)
        return json_string(value.s);
    if (value.kind == KS_FLOAT)
        return isfinite(value.f) ? json_real(value.f) : json_null();
    if (value.kind != KS_LIST)
        return value.kind == KS_INT ? json_integer(value.i) : json_boolean(value.i);
    json_t *list = json_array();
    for (size_t i = 0; i < value.count; i++)
        json_array_append_new(list, dump_value(value.items[i]));
    return list;
}

/* A rule's value at the first point of the first workload, with i = 3. */
static json_t *dump_rule(const ks_job *job, ks_rule rule)
{
    if (!rule.expr)
        return json_null();
    ks_arena arena = {0};
    ks_value *slots = ks_arena_alloc(&arena, job->scope.count, sizeof *slots);
    ks_job_bind(job, 0, ks_arena_alloc(&arena, job->param_count + 1, sizeof(uint32_t)), slots);
    slots[job->scope.count - 1] = ks_int(3);
    ks_value value;
    ks_error err;
    json_t *json = ks_rule_eval(rule, slots, &arena, &value, &err) ? dump_value(value)
                                                                   : json_string(err.message);
    ks_arena_free(&arena);
    return json;
}

static json_t *dump_axes(const ks_job *job, const ks_rule rules[3])
{
    return json_pack("[ooo]", dump_rule(job, rules[0]), dump_rule(job, rules[1]),
                     dump_rule(job, rules[2]));
}

static json_t *dump_texts(const char *const *texts, size_t count)
{
    json_t *list = json_array();
    for (size_t i = 0; i < count; i++)
        json_array_append_new(list, json_string(texts[i]));
    return list;
}

static json_t *dump_files(const ks_file *files, size_t count)
{
    json_t *map = json_object();
    for (size_t i = 0; i < count; i++)
        json_object_set_new(map, files[i].name, json_string(files[i].text));
    return map;
}

static json_t *dump_kernel(const ks_job *job, const ks_kernel *kernel)
{
    const ks_launch_rule *launch = &kernel->launch;
    return json_pack("{ss ss so so so so so so}", "language", kernel->language->name, "name",
                     kernel->name, "sources", dump_files(kernel->sources, kernel->source_count),
                     "block", dump_axes(job, launch->block), "grid", dump_axes(job, launch->grid),
                     "problem_size", dump_axes(job, launch->problem_size), "grid_div",
                     dump_axes(job, launch->grid_div), "shared_bytes",
                     dump_rule(job, launch->shared_bytes));
}

static json_t *dump_fill(const ks_job *job, const ks_fill *fill)
{
    static const char *const kinds[] = {"none", "rule", "random", "normal", "file"};
    return json_pack("{ss so sf sI sb sI}", "kind", kinds[fill->kind], "rule",
                     dump_rule(job, fill->rule), "scale", fill->scale, "seed",
                     (json_int_t)fill->seed, "raw", fill->raw, "count", (json_int_t)fill->count);
}

static json_t *dump_arguments(const ks_job *job, const ks_argument *arguments, size_t count)
{
    static const char *const accesses[] = {"in", "out", "inout", "scratch"};
    json_t *map = json_object();
    for (const ks_argument *a = arguments; a && a < arguments + count; a++)
        json_object_set_new(
            map, a->name,
            json_pack("{so sb so so ss so so so so}", "type", dump_rule(job, a->type), "is_array",
                      a->is_array, "size", dump_rule(job, a->size), "value",
                      dump_rule(job, a->value), "access", accesses[a->access], "fill",
                      dump_fill(job, &a->fill), "expect", dump_fill(job, &a->expect), "rtol",
                      dump_value(ks_float(a->rtol)), "atol", dump_value(ks_float(a->atol))));
    return map;
}

static json_t *dump_defines(const ks_job *job, const ks_define *defines, size_t count)
{
    json_t *map = json_object();
    for (size_t i = 0; i < count; i++)
        json_object_set_new(map, defines[i].name, dump_rule(job, defines[i].value));
    return map;
}

static json_t *dump_reference(const ks_job *job)
{
    const ks_reference *reference = job->reference;
    if (!reference)
        return json_null();
    json_t *json = dump_kernel(job, &reference->kernel);
    json_t *pins = json_object();
    for (size_t i = 0; i < job->param_count; i++)
        if (reference->params[i].expr)
            json_object_set_new(pins, job->params[i].name, dump_rule(job, reference->params[i]));
    json_object_set_new(json, "params", pins);
    json_object_set_new(json, "defines",
                        dump_defines(job, reference->defines, reference->define_count));
    return json;
}

static json_t *dump_workloads(const ks_job *job)
{
    json_t *map = json_object();
    for (const ks_workload *w = job->workloads; w < job->workloads + job->workload_count; w++) {
        json_t *constants = json_object();
        json_t *values = json_object();
        for (size_t i = 0; i < job->constant_count; i++)
            json_object_set_new(constants, job->constants[i].name, dump_value(w->constants[i]));
        for (size_t i = 0; i < job->param_count; i++)
            json_object_set_new(values, job->params[i].name, dump_value(w->values[i]));
        json_object_set_new(
            map, w->name,
            json_pack("{so so ss}", "constants", constants, "values", values, "task", w->task));
    }
    return map;
}

static json_t *dump_candidates(const ks_job *job)
{
    json_t *list = json_array();
    for (size_t i = 0; job->candidates && i < job->workloads[0].values[0].count; i++) {
        ks_arena arena = {0};
        ks_candidate candidate;
        ks_error err;
        if (ks_candidate_read(job, i, &arena, &candidate, &err)) {
            json_t *json = dump_kernel(job, &candidate.kernel);
            json_object_set_new(json, "meta", json_string(candidate.meta));
            json_object_set_new(json, "key", json_integer((json_int_t)candidate.key.low));
            json_array_append_new(list, json);
        }
        ks_arena_free(&arena);
    }
    return list;
}

static json_t *dump_settings(const ks_job *job)
{
    const ks_search_settings *s = &job->search;
    const ks_timing *t = &job->timing;
    return json_pack("{s{ss? sI sf sf sI ss?} s{si si si sf sf sb sf sf sf sf si sb sf}}", "search",
                     "strategy", s->strategy, "budget", (json_int_t)s->budget, "fraction",
                     s->fraction, "time_limit", s->time_limit_s, "seed", (json_int_t)s->seed,
                     "hint", s->hint, "timing", "samples", (int)t->samples, "min_samples",
                     (int)t->min_samples, "max_samples", (int)t->max_samples, "precision",
                     t->precision, "max_time", t->max_time_s, "flush", t->flush_l2, "timeout",
                     t->timeout_s, "compile_timeout", t->compile_timeout_s, "compile_memory_mb",
                     t->compile_memory_mb, "give_up", t->give_up, "finalists", (int)t->finalists,
                     "energy", t->energy, "energy_time", t->energy_time_s);
}

static json_t *dump_lists(const ks_job *job)
{
    json_t *binding = json_array();
    json_t *macros = json_array();
    json_t *restrictions = json_array();
    json_t *metrics = json_object();
    json_t *objectives = json_array();
    json_t *facets = json_object();
    for (size_t i = 0; i < job->constant_count; i++)
        if (job->constants[i].binding)
            json_array_append_new(binding, json_string(job->constants[i].name));
    for (size_t i = 0; i < job->param_count; i++)
        if (job->params[i].define)
            json_array_append_new(macros, json_string(job->params[i].name));
    for (size_t i = 0; i < job->restriction_count; i++)
        json_array_append_new(restrictions, json_string(ks_expr_text(job->restrictions[i].expr)));
    for (size_t i = 0; i < job->metric_count; i++)
        json_object_set_new(metrics, job->metrics[i].name, json_string(job->metrics[i].text));
    for (size_t i = 0; i < job->objective_count; i++)
        json_array_append_new(
            objectives, json_pack("{ss}", job->objectives[i].maximize ? "maximize" : "minimize",
                                  job->objectives[i].text));
    for (size_t i = 0; i < job->facet_count; i++) {
        ks_hex hex = ks_digest_hex(&job->facets[i].digest);
        json_object_set_new(facets, job->facets[i].name, json_string(hex.text));
    }
    return json_pack("{so so so so so so}", "binding", binding, "macros", macros, "restrictions",
                     restrictions, "metrics", metrics, "objectives", objectives, "facets", facets);
}

static json_t *dump_job(const ks_job *job)
{
    json_t *json =
        json_pack("{ss ss so so so so so so so so so so so}", "name", job->name, "licence",
                  job->licence, "kernel", dump_kernel(job, &job->kernel), "headers",
                  dump_files(job->headers, job->header_count), "open_folders",
                  dump_texts(job->open_folders, job->open_folder_count), "options",
                  dump_texts(job->options, job->option_count), "workloads", dump_workloads(job),
                  "defines", dump_defines(job, job->defines, job->define_count), "arguments",
                  dump_arguments(job, job->arguments, job->argument_count), "symbols",
                  dump_arguments(job, job->symbols, job->symbol_count), "reference",
                  dump_reference(job), "candidates", dump_candidates(job), "warnings",
                  dump_texts(job->warnings, job->warning_count));
    json_t *parts[] = {dump_settings(job), dump_lists(job)};
    for (size_t i = 0; i < KS_COUNT(parts); i++) {
        json_object_update(json, parts[i]);
        json_decref(parts[i]);
    }
    return json;
}

int main(int argc, char **argv)
{
    if (argc < 2)
        return KS_BAD_INPUT;
    ks_job_options options = {.space_only = argc > 2 && strcmp(argv[2], "--space-only") == 0};
    options.sets = (const char *const *)argv + 2 + options.space_only;
    options.set_count = (size_t)argc - 2 - options.space_only;
    ks_error err;
    ks_job *job = ks_job_load(argv[1], &options, &err);
    if (!job) {
        fprintf(stderr, "%s\n", err.message);
        return (int)err.code;
    }
    json_t *json = dump_job(job);
    int status = json_dumpf(json, stdout, JSON_INDENT(1)) == 0 ? KS_OK : KS_FAILED;
    json_decref(json);
    ks_job_destroy(job);
    return status;
}
