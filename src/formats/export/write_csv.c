/* One table for all files (RFC 4180): a cell is empty where its row lacks that name. */
#include "formats/export/json_writer.h"
#include "formats/export/named_values.h"
#include "variant/columns.h"

#include <math.h>
#include <string.h>

/* The kinds of column whose names come from the jobs. A note for each lists the names. */
typedef enum { PARAM, CONSTANT, METRIC, GROUP_COUNT } group;

static const char *const group_names[GROUP_COUNT] = {"param", "constant", "metric"};

static size_t count_in(const ks_export_row *item, group g)
{
    const ks_manifest *m = item->manifest;
    return g == PARAM ? m->param_count : g == CONSTANT ? m->constant_count : m->metric_count;
}

static ks_named_value field_in(const ks_export_row *item, group g, size_t i)
{
    const ks_manifest *m = item->manifest;
    if (g == PARAM)
        return (ks_named_value){m->params[i].name, item->row.params[i]};
    if (g == CONSTANT)
        return (ks_named_value){m->constants[i].name, item->workload->constants[i]};
    return (ks_named_value){m->metrics[i].name,
                            ks_float(item->row.metrics ? item->row.metrics[i] : NAN)};
}

static bool survey(ks_writer *writer, ks_export_row *item, ks_error *err)
{
    (void)err;
    for (group g = 0; g < GROUP_COUNT; g++)
        for (size_t i = 0; i < count_in(item, g); i++)
            ks_note(ks_note(writer->notes, group_names[g]), field_in(item, g, i).name);
    return true;
}

static void add_text(ks_buf *out, const char *text)
{
    /* A spreadsheet runs a cell that starts like a formula, unless an apostrophe comes first. */
    char first = text[strspn(text, " \t\r\n")];
    bool formula = (first && strchr("=+-@", first)) || *text == '\t' || *text == '\r';
    bool quoted = formula || strpbrk(text, ",;\"\r\n\t");
    ks_buf_add_text(out, formula ? "\"'" : quoted ? "\"" : "");
    while (*text) {
        if (*text == '"')
            ks_buf_add_text(out, "\"");
        ks_utf8_copy(out, &text);
    }
    ks_buf_add_text(out, quoted ? "\"," : ",");
}

static void add_cell(ks_buf *out, ks_value value)
{
    if (value.kind == KS_STRING) {
        add_text(out, value.s);
    } else if (value.kind == KS_LIST) {
        ks_buf list = {0};
        ks_emit_value(&list, NULL, value);
        add_text(out, list.data);
        ks_buf_free(&list);
    } else {
        if (value.kind != KS_FLOAT || !isnan(value.f))
            ks_value_print(out, value);
        ks_buf_add_text(out, ",");
    }
}

static void end_line(ks_buf *out)
{
    out->data[out->size - 1] = '\n';
}

static void write_header(ks_writer *writer)
{
    json_t *taken = ks_note(writer->notes, "taken");
    ks_named_values fields = ks_standard_values(NULL, &writer->arena);
    for (size_t i = 0; i < fields.count; i++) {
        add_text(&writer->out, fields.items[i].name);
        ks_note(taken, fields.items[i].name);
    }
    ks_note(taken, "samples_ms");
    for (ks_text_kind kind = 0; kind < KS_TEXT_COUNT; kind++)
        ks_note(taken, ks_text_names[kind]);
    for (group g = 0; g < GROUP_COUNT; g++) {
        json_t *names = ks_note(writer->notes, group_names[g]);
        for (void *at = json_object_iter(names); at; at = json_object_iter_next(names, at)) {
            const char *name = json_object_iter_key(at);
            if (json_object_get(taken, name))
                name = ks_arena_format(&writer->arena, "%s.%s", group_names[g], name);
            add_text(&writer->out, name);
            ks_note(taken, name);
        }
    }
    if (writer->samples)
        add_text(&writer->out, "samples_ms");
    for (ks_text_kind kind = 0; kind < KS_TEXT_COUNT; kind++)
        if (writer->texts >> kind & 1U)
            add_text(&writer->out, ks_text_names[kind]);
    end_line(&writer->out);
}

static ks_value value_named(const ks_export_row *item, group g, const char *name)
{
    for (size_t i = 0; i < count_in(item, g); i++)
        if (strcmp(field_in(item, g, i).name, name) == 0)
            return field_in(item, g, i).value;
    return ks_float(NAN);
}

static ks_value samples_of(ks_export_row *item)
{
    ks_value *samples = ks_arena_alloc(&item->arena, item->row.sample_count, sizeof *samples);
    for (size_t i = 0; i < item->row.sample_count; i++)
        samples[i] = ks_float(item->row.samples_ms[i]);
    return ks_list(samples, item->row.sample_count);
}

static bool write_row(ks_writer *writer, ks_export_row *item, ks_error *err)
{
    ks_named_values fields = ks_standard_values(item, &item->arena);
    for (size_t i = 0; i < fields.count; i++)
        add_cell(&writer->out, fields.items[i].value);
    for (group g = 0; g < GROUP_COUNT; g++) {
        json_t *names = ks_note(writer->notes, group_names[g]);
        for (void *at = json_object_iter(names); at; at = json_object_iter_next(names, at))
            add_cell(&writer->out, value_named(item, g, json_object_iter_key(at)));
    }
    if (writer->samples)
        add_cell(&writer->out, samples_of(item));
    for (ks_text_kind kind = 0; kind < KS_TEXT_COUNT; kind++) {
        if (!(writer->texts >> kind & 1U))
            continue;
        const char *text = ks_export_row_text(item, kind, err);
        if (!text)
            return false;
        add_text(&writer->out, text);
    }
    end_line(&writer->out);
    return true;
}

const ks_format_kind ks_csv_format = {
    .name = "csv", .takes_texts = true, .survey = survey, .begin = write_header, .row = write_row};
