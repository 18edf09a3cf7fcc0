#include "formats/import/import.h"

#include "base/clock.h"
#include "base/file.h"
#include "config.h"
#include "formats/import/objectives.h"
#include "formats/import/readings.h"
#include "formats/import/tuner_file.h"
#include "store/store.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

extern const ks_tuner_reader ks_kernel_tuner_reader, ks_t4_reader, ks_ktt_reader;

static const ks_tuner_reader *const kinds[] = {&ks_kernel_tuner_reader, &ks_t4_reader,
                                               &ks_ktt_reader};

typedef struct {
    const ks_import_options *options;
    ks_import_report *report;
    ks_arena *arena, row_arena;
    ks_tuner_file file;
    ks_tuner_header header;
    ks_survey survey;
    const char *kernel;       /* whose entries are wanted; NULL until one is named */
    const char *other_kernel; /* one that the record also has */
    size_t blanks;
    ks_store *store;
    int32_t device;
    double elapsed_s;
} importer;

typedef bool visitor(importer *in, ks_tuner_entry *entry, ks_error *err);

static bool is_wanted(const importer *in, const ks_tuner_entry *entry)
{
    return !entry->is_blank &&
           (!entry->kernel || !in->kernel || strcmp(entry->kernel, in->kernel) == 0);
}

static bool visit_entry(importer *in, size_t index, visitor *visit, ks_error *err)
{
    json_t *json = ks_tuner_file_entry(&in->file, index, err);
    if (!json)
        return false;
    ks_arena_reset(&in->row_arena);
    ks_tuner_entry entry = ks_tuner_entry_empty(&in->row_arena);
    entry.row.proposal = (int64_t)index;
    entry.kernel = in->header.kernel;
    bool ok = kinds[in->file.kind]->read_entry(&in->header, json, &entry, err) &&
              ks_tuner_entry_finish(&in->header, &entry, err);
    ks_take_readings(&in->header, &entry);
    ok = ok && visit(in, &entry, err);
    if (!ok && !in->store)
        ks_tuner_file_blame(&in->file, index, err);
    ks_tuner_entry_free(&entry);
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

static bool survey(importer *in, ks_tuner_entry *entry, ks_error *err)
{
    if (!in->kernel && entry->kernel)
        in->kernel = ks_arena_strdup(in->arena, entry->kernel);
    if (is_wanted(in, entry))
        return ks_survey_add(&in->survey, entry, err);
    in->blanks += entry->is_blank;
    if (!entry->is_blank && !in->other_kernel)
        in->other_kernel = ks_arena_strdup(in->arena, entry->kernel);
    return entry->is_blank || in->options->kernel ||
           ks_fail(err, KS_BAD_INPUT,
                   "it is of the kernel '%s', and those before it are of '%s'; import each by "
                   "itself, with --kernel NAME",
                   entry->kernel, in->kernel);
}

static bool append(importer *in, ks_tuner_entry *entry, ks_error *err)
{
    if (!is_wanted(in, entry))
        return true;
    const double spent_ms[] = {entry->compile_ms, entry->verify_ms, entry->benchmark_ms,
                               entry->overhead_ms};
    for (size_t i = 0; i < KS_COUNT(spent_ms); i++)
        in->elapsed_s += isfinite(spent_ms[i]) ? spent_ms[i] / 1e3 : 0;

    ks_survey_make_row(&in->survey, entry);
    ks_row *row = &entry->row;
    row->workload = 0;
    row->device = in->device;
    row->elapsed_s = in->elapsed_s;
    if (row->status != KS_STATUS_OK)
        row->texts[KS_TEXT_LOG] = ks_text_of(
            ks_arena_format(entry->arena, "recorded as %s\n", entry->reason), entry->arena);
    return ks_store_append(in->store, row, err);
}

static void describe_problem(importer *in, ks_manifest *manifest)
{
    for (size_t i = 0; i < 3; i++) {
        int64_t length = ks_tuner_count(ks_tuner_item(in->header.problem_size, i));
        if (length >= 0)
            manifest->problem_size[i] = ks_arena_format(in->arena, "%lld", (long long)length);
    }
}

static ks_manifest describe(importer *in)
{
    static const ks_workload workload = {.name = "default", .task = ""};
    ks_param *params = ks_arena_alloc(in->arena, in->survey.params.count, sizeof *params);
    for (size_t i = 0; i < in->survey.params.count; i++)
        params[i] = (ks_param){in->survey.params.items[i], true, ""};
    ks_metric *metrics = ks_arena_alloc(in->arena, in->survey.metrics.count, sizeof *metrics);
    for (size_t i = 0; i < in->survey.metrics.count; i++)
        metrics[i] = (ks_metric){
            ks_survey_metric_name(&in->survey, in->survey.metrics.items[i], in->arena), "", ""};
    const char *kernel = in->kernel ? in->kernel : "";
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
        .param_count = in->survey.params.count,
        .workloads = &workload,
        .workload_count = 1,
        .metrics = metrics,
        .metric_count = in->survey.metrics.count,
    };
    describe_problem(in, &manifest);

    /* So that records of one kernel and size merge, and no sweep resumes from one. */
    const char *problem =
        ks_arena_format(in->arena, "%s %s %s %s", kernel, manifest.problem_size[0],
                        manifest.problem_size[1], manifest.problem_size[2]);
    ks_facet *facet = ks_arena_alloc(in->arena, 1, sizeof *facet);
    *facet = (ks_facet){"recorded kernel and problem size", ks_sha256(problem, strlen(problem))};
    manifest.facets = facet;
    manifest.facet_count = 1;
    return manifest;
}

static ks_device_info describe_device(importer *in)
{
    /* Two records without a name must not pass for one model. */
    const char *model = ks_arena_format(in->arena, "unknown (%.100s)", in->options->name);
    model = in->header.device ? in->header.device : model;
    ks_device_info device = {.kind = "recorded"};
    snprintf(device.name, sizeof device.name, "%s",
             in->options->device_name ? in->options->device_name : model);
    return device;
}

static bool write_results(importer *in, ks_error *err)
{
    ks_manifest manifest = describe(in);
    if (!ks_choose_objectives(&in->header, &in->survey, in->options->objective, &manifest,
                              &in->report->warnings, in->arena, err))
        return false;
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

static bool refuse_kind(const importer *in, ks_error *err)
{
    ks_error_set(err, KS_BAD_INPUT,
                 "%s is neither a Kernel Tuner cache (a JSON object with the key 'cache'), a T4 "
                 "file (one with 'results') nor KTT's JSON (one with 'Results')",
                 in->options->record_path);
    if (json_object_get(in->file.keys, "ConfigurationSpace"))
        ks_error_append(err, "; it is a T1 job, which 'ksweep run' takes");
    else if (in->file.is_markup)
        ks_error_append(err, "; for XML, have KTT load it and save it with OutputFormat::JSON");
    return false;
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
        return refuse_kind(in, err);
    in->header.keys = in->file.keys;
    if (kinds[in->file.kind]->read_header(&in->header, err))
        return true;
    ks_error_prefix(err, "%s", path);
    return false;
}

static bool check_found(const importer *in, ks_error *err)
{
    if (in->survey.entries > 0)
        return true;
    ks_error_set(err, KS_BAD_INPUT, "%s holds no results", in->options->record_path);
    if (in->other_kernel)
        ks_error_append(err, " of the kernel '%s'; its first are of '%s'", in->kernel,
                        in->other_kernel);
    return false;
}

static void sum_up(const importer *in, ks_import_report *report)
{
    const ks_survey *found = &in->survey;
    report->kind_name = kinds[in->file.kind]->name;
    report->entries = found->entries;
    report->rows = found->rows;
    report->ok_rows = found->ok_rows;
    if (in->file.interrupted)
        ks_texts_add(in->arena, &report->warnings,
                     in->file.torn ? "it ends early, as after an interrupted run; its last entry "
                                     "is cut short, and is left out"
                                   : "it ends early, as after an interrupted run");
    if (in->blanks > 0)
        ks_texts_add(in->arena, &report->warnings,
                     ks_arena_format(in->arena,
                                     "failures that name no configuration are left out: %zu",
                                     in->blanks));
}

bool ks_import(const ks_import_options *options, ks_import_report *report, ks_arena *arena,
               ks_error *err)
{
    *report = (ks_import_report){0};
    importer in = {.options = options,
                   .report = report,
                   .arena = arena,
                   .header = {.time_unit = KS_MILLISECONDS, .units = json_object()},
                   .kernel = options->kernel};
    bool ok = open_record(&in, err) && visit_all(&in, survey, err) && check_found(&in, err) &&
              write_results(&in, err);
    if (ok)
        sum_up(&in, report);
    json_decref(in.header.units);
    ks_survey_free(&in.survey);
    ks_tuner_file_close(&in.file);
    ks_arena_free(&in.row_arena);
    return ok;
}

const char *ks_import_name(const char *record_path, ks_arena *arena)
{
    static const char *const endings[] = {".gz", ".json", ".t4", ".ktt"};
    char *name = ks_arena_strdup(arena, ks_path_name(record_path));
    for (size_t i = 0; i < KS_COUNT(endings); i++) {
        char *dot = strrchr(name, '.');
        if (dot && dot != name && strcasecmp(dot, endings[i]) == 0)
            *dot = '\0';
    }
    return name;
}
