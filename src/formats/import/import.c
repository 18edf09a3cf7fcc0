#include "formats/import/import.h"

#include "base/clock.h"
#include "base/file.h"
#include "base/suggest.h"
#include "config.h"
#include "formats/import/tuner_entry.h"
#include "formats/import/tuner_file.h"
#include "job_file/words.h"
#include "store/store.h"
#include "variant/columns.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

enum { MAX_NAMES = 1024 };

extern const ks_tuner_reader ks_kernel_tuner_reader, ks_t4_reader;

static const ks_tuner_reader *const kinds[] = {&ks_kernel_tuner_reader, &ks_t4_reader};

typedef struct {
    const ks_import_options *options;
    ks_import_report *report;
    ks_tuner_file file;
    ks_arena arena, row_arena;
    ks_texts params, metrics; /* as the record spells them */
    const char *objective;
    ks_store *store;
    int32_t device;
    double elapsed_s;
} importer;

typedef bool visitor(importer *in, const ks_tuner_entry *entry, ks_row *row, ks_error *err);

static bool has_name(const ks_texts *list, const char *name)
{
    return ks_name_index(name, list->items, list->count) < list->count;
}

static bool add_name(importer *in, ks_texts *list, const char *name, ks_error *err)
{
    if (has_name(list, name))
        return true;
    if (!*name)
        return ks_fail(err, KS_BAD_INPUT, "a parameter or a measurement has no name");
    if (list->count == MAX_NAMES)
        return ks_fail(err, KS_BAD_INPUT, "it is over the limit of %d names", MAX_NAMES);
    ks_texts_add(&in->arena, list, ks_arena_strdup(&in->arena, name));
    return true;
}

static bool visit_entry(importer *in, size_t index, visitor *visit, ks_error *err)
{
    json_t *json = ks_tuner_file_entry(&in->file, index, err);
    if (!json)
        return false;
    ks_arena_reset(&in->row_arena);
    ks_tuner_entry entry = {
        .params = json_object(), .measured = json_object(), .sample_unit_ms = 1};
    ks_row row = ks_row_empty();
    row.proposal = (int64_t)index;
    ks_buf log = {0};
    bool ok = kinds[in->file.kind]->read(in->file.keys, json, &entry, err) &&
              ks_tuner_entry_row(&entry, &in->row_arena, &row, err);
    if (ok && row.status != KS_STATUS_OK) {
        const char *reason = ks_arena_format(&in->row_arena, "recorded as %s\n", entry.reason);
        ks_text_pack(&log, reason, strlen(reason));
        row.texts[KS_TEXT_LOG] = ks_buf_bytes(&log);
    }
    ok = ok && visit(in, &entry, &row, err);
    if (!ok && !in->store)
        ks_tuner_file_blame(&in->file, index, err);
    ks_buf_free(&log);
    json_decref(entry.params);
    json_decref(entry.measured);
    json_decref(json);
    return ok;
}

static bool visit_all(importer *in, visitor *visit, ks_error *err)
{
    for (size_t i = 0; i < in->file.entry_count; i++)
        if (!visit_entry(in, i, visit, err))
            return false;
    return true;
}

static bool survey(importer *in, const ks_tuner_entry *entry, ks_row *row, ks_error *err)
{
    const char *name = NULL;
    json_t *value = NULL;
    json_object_foreach(entry->params, name, value)
    {
        if (row->proposal > 0 && !has_name(&in->params, name))
            return ks_fail(err, KS_BAD_INPUT, "it has the parameter '%s', which the first lacks",
                           name);
        if (!add_name(in, &in->params, name, err))
            return false;
    }
    for (size_t i = 0; i < in->params.count; i++)
        if (!json_object_get(entry->params, in->params.items[i]))
            return ks_fail(err, KS_BAD_INPUT, "it has no value for the parameter '%s'",
                           in->params.items[i]);
    json_object_foreach(entry->measured, name, value)
    {
        bool is_metric = isfinite(ks_tuner_number(value)) && strcmp(name, "time") != 0;
        if (is_metric && !add_name(in, &in->metrics, name, err))
            return false;
    }
    if (!in->objective && entry->objective)
        in->objective = ks_arena_strdup(&in->arena, entry->objective);
    in->report->ok_rows += row->status == KS_STATUS_OK;
    return true;
}

static bool append(importer *in, const ks_tuner_entry *entry, ks_row *row, ks_error *err)
{
    ks_value *params = ks_arena_alloc(&in->row_arena, in->params.count, sizeof *params);
    for (size_t i = 0; i < in->params.count; i++)
        params[i] =
            ks_tuner_value(json_object_get(entry->params, in->params.items[i]), &in->row_arena);
    double *metrics = ks_arena_alloc(&in->row_arena, in->metrics.count, sizeof *metrics);
    for (size_t i = 0; i < in->metrics.count; i++)
        metrics[i] = ks_tuner_number(json_object_get(entry->measured, in->metrics.items[i]));
    const double spent_ms[] = {entry->compile_ms, entry->verify_ms, entry->benchmark_ms,
                               entry->overhead_ms};
    for (size_t i = 0; i < KS_COUNT(spent_ms); i++)
        in->elapsed_s += isfinite(spent_ms[i]) ? spent_ms[i] / 1e3 : 0;

    row->params = params;
    row->param_count = in->params.count;
    row->metrics = metrics;
    row->metric_count = in->metrics.count;
    row->workload = 0;
    row->device = in->device;
    row->elapsed_s = in->elapsed_s;
    return ks_store_append(in->store, row, err);
}

/* A metric may not take the name of a column or a parameter. */
static const char *metric_name(importer *in, const char *name)
{
    bool taken = has_name(&in->params, name);
    for (size_t i = 0; i < KS_FIRST_RELEASE_COLUMNS; i++)
        for (size_t lane = 0; lane < ks_columns[i].lanes; lane++)
            taken = taken || !strcmp(name, ks_column_lane_name(&ks_columns[i], lane, &in->arena));
    return taken ? ks_arena_format(&in->arena, "recorded_%s", name) : name;
}

/* Neither format records the direction, so a rate such as GFLOP/s or GFLOPS/W is maximised. */
static bool is_rate(const char *name)
{
    const char *slash = strrchr(name, '/');
    return strcasestr(name, "flops") || (slash && strlen(slash) == 2 && strchr("sWJ", slash[1]));
}

static bool choose_objective(importer *in, ks_objective *objective, ks_error *err)
{
    const char *given = in->options->objective.text;
    const char *name = given ? given : in->objective ? in->objective : "time";
    *objective = (ks_objective){"time_ms", in->options->objective.maximize, ""};
    if (has_name(&in->metrics, name)) {
        objective->text = metric_name(in, name);
        objective->maximize = given ? in->options->objective.maximize : is_rate(name);
    } else if (given && strcmp(name, "time") != 0 && strcmp(name, "time_ms") != 0) {
        ks_error_set(err, KS_BAD_INPUT, "%s has no measurement '%s'", in->options->record_path,
                     name);
        ks_error_suggest(err, name, in->metrics.items, in->metrics.count);
        return false;
    }
    return true;
}

/* A cache has such a text at its top, and a T4 file may have it in its metadata. */
static const char *header_text(const importer *in, const char *key, const char *fallback)
{
    const json_t *metadata = json_object_get(in->file.keys, "metadata");
    const char *text = json_string_value(json_object_get(metadata ? metadata : in->file.keys, key));
    return text && *text ? text : fallback;
}

static void describe_problem(importer *in, ks_manifest *manifest)
{
    const json_t *size = json_object_get(in->file.keys, "problem_size");
    size_t axes = json_is_array(size) ? json_array_size(size) : 1;
    for (size_t i = 0; i < KS_MIN(axes, 3); i++) {
        const json_t *length = json_is_array(size) ? json_array_get(size, i) : size;
        if (json_is_integer(length))
            manifest->problem_size[i] =
                ks_arena_format(&in->arena, "%lld", (long long)json_integer_value(length));
    }
}

static ks_manifest describe(importer *in)
{
    static const ks_workload workload = {.name = "default", .task = ""};
    ks_param *params = ks_arena_alloc(&in->arena, in->params.count, sizeof *params);
    for (size_t i = 0; i < in->params.count; i++)
        params[i] = (ks_param){in->params.items[i], true, ""};
    ks_metric *metrics = ks_arena_alloc(&in->arena, in->metrics.count, sizeof *metrics);
    for (size_t i = 0; i < in->metrics.count; i++)
        metrics[i] = (ks_metric){metric_name(in, in->metrics.items[i]), "", ""};
    const char *kernel = header_text(in, "kernel_name", "");
    ks_manifest manifest = {
        .name = *kernel ? kernel : in->options->name,
        .kernel = kernel,
        .language = "cuda",
        .licence = "",
        .job_path = in->options->record_path,
        .job_text = "",
        .reference_kernel = "",
        .reference_source = "",
        .problem_size = {"", "", ""},
        .params = params,
        .param_count = in->params.count,
        .workloads = &workload,
        .workload_count = 1,
        .metrics = metrics,
        .metric_count = in->metrics.count,
    };
    describe_problem(in, &manifest);

    /* So that records of one kernel and size merge, and no sweep resumes from one. */
    const char *problem =
        ks_arena_format(&in->arena, "%s %s %s %s", kernel, manifest.problem_size[0],
                        manifest.problem_size[1], manifest.problem_size[2]);
    ks_facet *facet = ks_arena_alloc(&in->arena, 1, sizeof *facet);
    *facet = (ks_facet){"recorded kernel and problem size", ks_sha256(problem, strlen(problem))};
    manifest.facets = facet;
    manifest.facet_count = 1;
    return manifest;
}

static ks_device_info describe_device(importer *in)
{
    /* Two records without a name must not pass for one model. */
    const char *model = ks_arena_format(&in->arena, "unknown (%.100s)", in->options->name);
    model = header_text(in, "device_name", model);
    ks_device_info device = {.kind = "recorded"};
    snprintf(device.name, sizeof device.name, "%s",
             in->options->device_name ? in->options->device_name : model);
    return device;
}

static bool write_results(importer *in, ks_error *err)
{
    ks_manifest manifest = describe(in);
    ks_objective objective;
    if (!choose_objective(in, &objective, err))
        return false;
    manifest.objectives = &objective;
    manifest.objective_count = 1;
    const ks_run_info run = {
        in->options->command,  "import", KS_VERSION, "", "", "", "", .ranks = 1, .shard_count = 1,
        .start_s = ks_unix_s()};
    in->store = ks_store_open(in->options->output_path,
                              in->options->overwrite ? KS_STORE_OVERWRITE : KS_STORE_NEW, &manifest,
                              &run, err);
    if (!in->store)
        return false;
    ks_device_info device = describe_device(in);
    in->device = ks_store_add_device(in->store, &device);
    bool ok = visit_all(in, append, err);
    ks_error ignored;
    return ks_store_close(in->store, ok && !in->file.interrupted, ok ? err : &ignored) && ok;
}

static bool open_record(importer *in, ks_error *err)
{
    const char *path = in->options->record_path;
    const char *collections[KS_COUNT(kinds)];
    for (size_t i = 0; i < KS_COUNT(kinds); i++)
        collections[i] = kinds[i]->collection;
    if (!ks_tuner_file_open(&in->file, path, collections, KS_COUNT(kinds), err))
        return false;
    if (in->file.kind < 0)
        return ks_fail(err, KS_BAD_INPUT,
                       "%s is neither a Kernel Tuner cache (a JSON object with the key 'cache') "
                       "nor a T4 file (one with 'results')%s",
                       path,
                       json_object_get(in->file.keys, "ConfigurationSpace")
                           ? "; it is a T1 job, which 'ksweep run' takes"
                           : "");
    *in->report = (ks_import_report){.kind_name = kinds[in->file.kind]->name,
                                     .rows = in->file.entry_count,
                                     .interrupted = in->file.interrupted,
                                     .torn = in->file.torn};
    return in->report->rows > 0 || ks_fail(err, KS_BAD_INPUT, "%s holds no results", path);
}

bool ks_import(const ks_import_options *options, ks_import_report *report, ks_error *err)
{
    importer in = {.options = options, .report = report};
    bool ok = open_record(&in, err) && visit_all(&in, survey, err) && write_results(&in, err);
    ks_tuner_file_close(&in.file);
    ks_arena_free(&in.arena);
    ks_arena_free(&in.row_arena);
    return ok;
}

const char *ks_import_name(const char *record_path, ks_arena *arena)
{
    static const char *const endings[] = {".gz", ".json", ".t4"};
    char *name = ks_arena_strdup(arena, ks_path_name(record_path));
    for (size_t i = 0; i < KS_COUNT(endings); i++) {
        char *dot = strrchr(name, '.');
        if (dot && dot != name && strcasecmp(dot, endings[i]) == 0)
            *dot = '\0';
    }
    return name;
}
