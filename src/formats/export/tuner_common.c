#include "formats/export/tuner_common.h"

#include "formats/export/row_meta.h"
#include "formats/tuner_statuses.h"
#include "store/model_archs.h"

#include <math.h>
#include <stdio.h>
#include <string.h>
#include <time.h>

const char *ks_tuner_unfit(const ks_export_row *item)
{
    if (item->row.status == KS_STATUS_COMPILED)
        return "it was compiled but never run";
    return ks_counts_for_some_model(item->results, &item->row)
               ? NULL
               : "it was only compiled, for another architecture than those that ran";
}

static const char *objective_name(const ks_objective *objective)
{
    return strcmp(objective->text, "time_ms") == 0 ? "time" : objective->text;
}

void ks_emit_objectives(ks_buf *out, const char *key, const ks_writer *writer)
{
    json_t *objectives = json_object_get(writer->notes, "objectives");
    ks_emit_open(out, key, '[');
    for (void *at = json_object_iter(objectives); at; at = json_object_iter_next(objectives, at))
        ks_emit_text(out, NULL, json_object_iter_key(at));
    ks_emit_close(out, ']');
}

void ks_emit_directions(ks_buf *out, const ks_writer *writer)
{
    json_t *objectives = json_object_get(writer->notes, "objectives");
    ks_emit_open(out, KS_DIRECTIONS_KEY, '[');
    for (void *at = json_object_iter(objectives); at; at = json_object_iter_next(objectives, at))
        ks_emit_value(out, NULL, ks_bool(json_is_true(json_object_iter_value(at))));
    ks_emit_close(out, ']');
}

/* Those of the first file stand for all. */
static void note_objectives(json_t *notes, const ks_manifest *manifest)
{
    if (json_object_get(notes, "objectives"))
        return;
    json_t *objectives = ks_note(notes, "objectives");
    for (size_t i = 0; i < manifest->objective_count; i++)
        if (!json_object_get(objectives, objective_name(&manifest->objectives[i])))
            json_object_set_new_nocheck(objectives, objective_name(&manifest->objectives[i]),
                                        json_boolean(manifest->objectives[i].maximize));
}

/* Notes a text the first time, and says whether it is the same after that. */
static bool stays(json_t *notes, const char *key, const char *text)
{
    if (!*ks_note_text(notes, key))
        ks_note_set_text(notes, key, text);
    return !*text || strcmp(ks_note_text(notes, key), text) == 0;
}

bool ks_tuner_survey(ks_writer *writer, ks_export_row *item, ks_error *err)
{
    json_t *notes = writer->notes;
    if (!stays(notes, "workload", item->workload_key))
        return ks_fail(err, KS_BAD_INPUT,
                       "this format holds one workload, but there are %s and %s; choose one with "
                       "--workload",
                       ks_note_text(notes, "workload"), item->workload_key);
    if (!stays(notes, "identity", ks_manifest_identity(item->manifest).text) ||
        !stays(notes, "constants", ks_export_row_id(item, KS_KEY_WORKLOAD)))
        return ks_fail(err, KS_BAD_INPUT,
                       "this format holds one sweep, but %s is of another job or size than the "
                       "files before it; export it by itself",
                       item->path);
    if (!stays(notes, "device", item->device_label))
        return ks_fail(err, KS_BAD_INPUT,
                       "this format holds one device model, but there are '%s' and '%s'; choose "
                       "one with --where \"device_name == '%s'\"",
                       ks_note_text(notes, "device"), item->device_label, item->device->name);
    const char *arch = ks_row_arch_name(ks_arch_of_row(item->contents, &item->row), &item->arena);
    if (item->row.device < 0 && !stays(notes, "arch", arch))
        return ks_fail(
            err, KS_BAD_INPUT,
            "this format holds one architecture, but there are %s and %s; choose one with "
            "--where \"arch == %d\", or by `run`",
            ks_note_text(notes, "arch"), arch, item->row.arch);
    bool has_name = *item->manifest->kernel && ks_export_row_runs(item) != KS_RUNS_STEPS;
    stays(notes, "kernel", has_name ? item->manifest->kernel : item->manifest->name);
    note_objectives(notes, item->manifest);
    return true;
}

static void add_measurement(ks_named_values *fields, const char *name, double value)
{
    for (size_t i = 0; i < fields->count; i++)
        if (strcmp(fields->items[i].name, name) == 0)
            return;
    if (isfinite(value))
        fields->items[fields->count++] = (ks_named_value){name, ks_float(value)};
}

static bool is_param(const ks_manifest *manifest, const char *name)
{
    for (size_t i = 0; i < manifest->param_count; i++)
        if (strcmp(manifest->params[i].name, name) == 0)
            return true;
    return false;
}

ks_named_values ks_tuner_measurements(ks_export_row *item)
{
    const ks_manifest *manifest = item->manifest;
    const ks_row *row = &item->row;
    size_t most = 1 + manifest->metric_count + manifest->objective_count;
    ks_named_values fields = {ks_arena_alloc(&item->arena, most, sizeof(ks_named_value)), 1};
    const char *failure = ks_tuner_statuses[row->status].kernel_tuner;
    fields.items[0] =
        (ks_named_value){"time", failure ? ks_string(failure) : ks_float(row->time_ms)};
    for (size_t i = 0; !failure && row->metrics && i < manifest->metric_count; i++)
        add_measurement(&fields, manifest->metrics[i].name, row->metrics[i]);
    for (size_t i = 0; i < manifest->objective_count; i++)
        if (strcmp(manifest->objectives[i].text, "time_ms") != 0 &&
            !is_param(manifest, manifest->objectives[i].text))
            add_measurement(&fields, manifest->objectives[i].text,
                            ks_scorer_objective(item->scorer, row, i));
    return fields;
}

bool ks_emit_terms(ks_buf *out, ks_export_row *item, ks_error *err)
{
    ks_row_terms terms;
    if (!ks_row_terms_of(item, &terms, err))
        return false;
    if (*terms.text) {
        ks_emit_open(out, "ksweep", '{');
        ks_emit_text(out, "licence", terms.licence);
        ks_emit_text(out, "meta", terms.text);
        ks_emit_close(out, '}');
    }
    return true;
}

void ks_emit_duration(ks_buf *out, const char *key, double duration_ms)
{
    ks_emit_number(out, key, isfinite(duration_ms) ? duration_ms : 0);
}

void ks_emit_timestamp(ks_buf *out, const ks_row *row)
{
    long long microseconds = isfinite(row->timestamp_s) ? llround(row->timestamp_s * 1e6) : -1;
    struct tm parts;
    char text[64];
    if (microseconds < 0 || !gmtime_r(&(time_t){microseconds / 1000000}, &parts))
        return;
    size_t length = strftime(text, sizeof text, "%Y-%m-%d %H:%M:%S", &parts);
    snprintf(text + length, sizeof text - length, ".%06lld+00:00", microseconds % 1000000);
    ks_emit_text(out, "timestamp", text);
}
