#include "formats/record_out.h"

#include "formats/json_out.h"
#include "formats/record.h"

#include <math.h>
#include <string.h>

const char *ks_record_unfit(const ks_item *item)
{
    return item->row.status == KS_STATUS_COMPILED ? "it was compiled but never run" : NULL;
}

const char *ks_record_objective(const ks_manifest *manifest)
{
    const char *text = manifest->objectives[0].text;
    return strcmp(text, "time_ms") == 0 ? "time" : text;
}

/* Notes a text the first time, and says whether it is the same after that. */
static bool stays(json_t *notes, const char *key, const char *text)
{
    if (!*ks_note_text(notes, key))
        ks_note_set_text(notes, key, text);
    return !*text || strcmp(ks_note_text(notes, key), text) == 0;
}

bool ks_record_survey(ks_writer *writer, ks_item *item, ks_error *err)
{
    json_t *notes = writer->notes;
    const char *device = ks_device_label(item->device, &item->arena);
    if (!stays(notes, "workload", item->workload_key))
        return ks_fail(err, KS_BAD_INPUT,
                       "this format holds one workload, but there are %s and %s; choose one with "
                       "--workload",
                       ks_note_text(notes, "workload"), item->workload_key);
    if (!stays(notes, "identity", ks_manifest_identity(item->manifest).text) ||
        !stays(notes, "constants", ks_item_id(item, KS_KEY_WORKLOAD)))
        return ks_fail(err, KS_BAD_INPUT,
                       "this format holds one sweep, but %s is of another job or size than the "
                       "files before it; export it by itself",
                       item->path);
    if (!stays(notes, "device", device))
        return ks_fail(err, KS_BAD_INPUT,
                       "this format holds one device model, but there are '%s' and '%s'; choose "
                       "one with --where \"device_name == '%s'\"",
                       ks_note_text(notes, "device"), device, item->device->name);
    stays(notes, "kernel", *item->manifest->kernel ? item->manifest->kernel : item->manifest->name);
    stays(notes, "objective", ks_record_objective(item->manifest));
    return true;
}

static void add_measurement(ks_fields *fields, const char *name, double value)
{
    for (size_t i = 0; i < fields->count; i++)
        if (strcmp(fields->items[i].name, name) == 0)
            return;
    if (isfinite(value))
        fields->items[fields->count++] = (ks_field){name, ks_float(value)};
}

ks_fields ks_record_measurements(ks_item *item)
{
    const ks_manifest *manifest = item->manifest;
    const ks_row *row = &item->row;
    size_t most = 1 + manifest->metric_count + manifest->objective_count;
    ks_fields fields = {ks_arena_alloc(&item->arena, most, sizeof(ks_field)), 1};
    const char *failure = ks_record_statuses[row->status].kernel_tuner;
    fields.items[0] = (ks_field){"time", failure ? ks_string(failure) : ks_float(row->time_ms)};
    for (size_t i = 0; !failure && row->metrics && i < manifest->metric_count; i++)
        add_measurement(&fields, manifest->metrics[i].name, row->metrics[i]);
    for (size_t i = 0; i < manifest->objective_count; i++)
        if (strcmp(manifest->objectives[i].text, "time_ms") != 0)
            add_measurement(&fields, manifest->objectives[i].text,
                            ks_scorer_objective(item->scorer, row, i));
    return fields;
}

void ks_record_duration(ks_buf *out, const char *key, double duration_ms)
{
    ks_emit_number(out, key, isfinite(duration_ms) ? duration_ms : 0);
}

void ks_record_timestamp(ks_buf *out, const ks_row *row)
{
    ks_buf text = {0};
    if (isfinite(row->timestamp_s))
        ks_timestamp_print(&text, row->timestamp_s);
    if (text.size > 0)
        ks_emit_text(out, "timestamp", text.data);
    ks_buf_free(&text);
}
