#include "formats/export/export.h"

#include "base/map.h"
#include "base/suggest.h"
#include "formats/export/destination.h"

#include <string.h>

extern const ks_format_kind ks_csv_format, ks_jsonl_format, ks_t4_format, ks_kernel_tuner_format,
    ks_ptx_pairs_format, ks_chat_format, ks_card_format;

static const ks_format_kind *const formats[] = {
    &ks_csv_format,       &ks_jsonl_format, &ks_t4_format,   &ks_kernel_tuner_format,
    &ks_ptx_pairs_format, &ks_chat_format,  &ks_card_format,
};

typedef struct {
    const ks_export_options *options;
    ks_export_report *report;
    ks_row_filter *rows;
    ks_map written; /* of both sides, so that the test rows repeat none of the others */
    ks_writer writer;
    ks_destination *output;
} exporter;

const ks_format_kind *ks_format_find(const char *name, ks_error *err)
{
    const char *names[KS_COUNT(formats)];
    for (size_t i = 0; i < KS_COUNT(formats); i++) {
        names[i] = formats[i]->name;
        if (strcmp(name, names[i]) == 0)
            return formats[i];
    }
    ks_error_set(err, KS_BAD_INPUT, "unknown format '%s'", name);
    ks_error_suggest(err, name, names, KS_COUNT(names));
    return NULL;
}

static bool leave_out(ks_export_report *report, const char *why)
{
    size_t i = 0;
    while (i < report->reason_count && i + 1 < KS_MAX_REASONS && report->left_out[i].why != why)
        i++;
    report->reason_count = KS_MAX(report->reason_count, i + 1);
    report->left_out[i].why = why;
    report->left_out[i].rows++;
    return true;
}

/* A row without the text in question has no key, and is no duplicate. */
static bool duplicate_key(ks_unique unique, ks_export_row *item, ks_key *key, bool *has_key,
                          ks_error *err)
{
    *has_key = unique == KS_UNIQUE_VARIANT;
    if (*has_key)
        *key = ks_export_row_key(item, KS_KEY_PARAMS | KS_KEY_MODEL);
    if (unique == KS_UNIQUE_NONE || unique == KS_UNIQUE_VARIANT)
        return true;
    const char *text =
        ks_export_row_text(item, unique == KS_UNIQUE_PTX ? KS_TEXT_PTX : KS_TEXT_SOURCE, err);
    const char *entry = text ? ks_export_row_text(item, KS_TEXT_ENTRY, err) : NULL;
    if (!entry)
        return false;
    /* Instances of one template may differ in nothing but their entry's name. */
    *has_key = *text;
    *key = ks_key_of(text, strlen(text));
    key->low += ks_key_of(entry, strlen(entry)).low;
    return true;
}

static bool pass_on(exporter *e, ks_error *err)
{
    bool ok = ks_destination_write(e->output, ks_buf_bytes(&e->writer.out), err);
    ks_buf_truncate(&e->writer.out, 0);
    return ok;
}

static bool survey_row(void *context, ks_export_row *item, ks_error *err)
{
    exporter *e = context;
    return item->unfit || e->options->format->survey(&e->writer, item, err);
}

static bool write_row(void *context, ks_export_row *item, ks_error *err)
{
    exporter *e = context;
    ks_writer *writer = &e->writer;
    writer->recompiled = writer->starts_late = false;
    writer->left_out = NULL;
    if (item->unfit)
        return leave_out(e->report, item->unfit);
    ks_key key = {0};
    bool has_key = false;
    if (!duplicate_key(e->options->unique, item, &key, &has_key, err))
        return false;
    if (has_key && ks_map_get(&e->written, key) != KS_ABSENT) {
        e->report->duplicates++;
        return true;
    }
    if (!e->options->format->row(writer, item, err))
        return false;
    if (writer->left_out)
        return leave_out(e->report, writer->left_out);
    if (has_key)
        ks_map_put(&e->written, key, 1);
    e->report->recompiled += writer->recompiled;
    e->report->late_starts += writer->starts_late;
    writer->rows++;
    return pass_on(e, err);
}

static bool write_side(exporter *e, ks_side side, ks_error *err)
{
    const ks_export_options *options = e->options;
    const ks_format_kind *format = options->format;
    e->writer =
        (ks_writer){options->texts, options->samples, options->recompile, .notes = json_object()};
    int parts = options->samples || format->has_samples ? KS_READ_SAMPLES : 0;
    bool ok =
        !format->survey || ks_row_filter_walk(e->rows, side, (ks_visitor){survey_row, e, 0}, err);
    if (ok && format->begin)
        format->begin(&e->writer);
    ok = ok && pass_on(e, err) &&
         ks_row_filter_walk(e->rows, side, (ks_visitor){write_row, e, parts}, err);
    if (ok && format->end)
        format->end(&e->writer);
    ok = ok && pass_on(e, err) && ks_destination_finish(e->output, err);
    e->report->rows[side] = e->writer.rows;
    if (format->release)
        format->release(e->writer.own);
    ks_buf_free(&e->writer.out);
    ks_arena_free(&e->writer.arena);
    json_decref(e->writer.notes);
    return ok;
}

static bool write_sides(exporter *e, ks_destination **outputs, size_t sides, ks_error *err)
{
    for (size_t side = 0; side < sides; side++)
        if (!(outputs[side] = ks_destination_open(e->options->paths[side], err)))
            return false;
    if (sides > 1 && ks_destination_same_place(outputs[0], outputs[1]))
        return ks_fail(err, KS_BAD_INPUT, "the two sides of a split need different outputs");
    for (size_t side = 0; side < sides; side++) {
        e->output = outputs[side];
        if (!write_side(e, (ks_side)side, err))
            return false;
    }
    if (e->report->rows[0] + e->report->rows[1] == 0 && e->report->reason_count > 0)
        return ks_fail(err, KS_FAILED, "no row is fit for the format %s", e->options->format->name);
    for (size_t side = 0; side < sides; side++)
        if (!ks_destination_commit(outputs[side], err))
            return false;
    return true;
}

bool ks_export(const ks_export_options *options, ks_export_report *report, ks_error *err)
{
    *report = (ks_export_report){0};
    ks_filter_options filter = options->filter;
    filter.unfit = options->format->unfit;
    exporter e = {options, report, .rows = ks_row_filter_create(&filter, err)};
    ks_destination *outputs[2] = {0};
    bool ok = e.rows && write_sides(&e, outputs, filter.test_fraction > 0 ? 2 : 1, err);
    ks_destination_close(outputs[0]);
    ks_destination_close(outputs[1]);
    ks_row_filter_destroy(e.rows);
    ks_map_free(&e.written);
    return ok;
}
