/* One table for all files (RFC 4180): a cell is empty where its row lacks that name. */
#include "formats/export/named_values.h"
#include "store/plain_launch.h"

#include <math.h>
#include <string.h>

/* The kinds of column whose names come from the jobs. A note for each lists the names. */
static const struct {
    const char *name;
    ks_named_values (*values)(ks_export_row *item);
} groups[] = {
    {"param", ks_param_values},
    {"constant", ks_constant_values},
    {"metric", ks_metric_values},
};

static bool survey(ks_writer *writer, ks_export_row *item, ks_error *err)
{
    (void)err;
    if (!ks_has_plain_launch(&item->row))
        ks_note(writer->notes, "launches");
    for (size_t g = 0; g < KS_COUNT(groups); g++) {
        ks_named_values values = groups[g].values(item);
        for (size_t i = 0; i < values.count; i++)
            ks_note(ks_note(writer->notes, groups[g].name), values.items[i].name);
    }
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

static void add_cells(ks_buf *out, ks_named_values values)
{
    for (size_t i = 0; i < values.count; i++)
        add_cell(out, values.items[i].value);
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
    if (json_object_get(writer->notes, "launches")) {
        add_text(&writer->out, "launches");
        ks_note(taken, "launches");
    }
    /* A parameter keeps the name of a text that came later, unless that is asked for. */
    for (ks_text_kind kind = 0; kind < KS_TEXT_COUNT; kind++)
        if (kind <= KS_TEXT_META || writer->texts >> kind & 1U)
            ks_note(taken, ks_text_names[kind]);
    for (size_t g = 0; g < KS_COUNT(groups); g++) {
        json_t *names = ks_note(writer->notes, groups[g].name);
        for (void *at = json_object_iter(names); at; at = json_object_iter_next(names, at)) {
            const char *name = json_object_iter_key(at);
            if (json_object_get(taken, name))
                name = ks_arena_format(&writer->arena, "%s.%s", groups[g].name, name);
            add_text(&writer->out, name);
            ks_note(taken, name);
        }
    }
    ks_named_values extras;
    ks_extra_values(writer, NULL, &extras, NULL);
    for (size_t i = 0; i < extras.count; i++)
        add_text(&writer->out, extras.items[i].name);
    /* These go last and give way, so that no earlier column moves or changes its name. */
    for (size_t i = KS_FIRST_RELEASE_COLUMNS; i < KS_COLUMN_COUNT; i++) {
        const char *name = ks_columns[i].name;
        add_text(&writer->out,
                 ks_arena_format(&writer->arena, "%s%s",
                                 json_object_get(taken, name) ? "variants." : "", name));
    }
    ks_term_values(writer, NULL, &extras, NULL);
    for (size_t i = 0; i < extras.count; i++) {
        const char *name = extras.items[i].name;
        bool gives_way = json_object_get(taken, name) && strcmp(name, "meta") != 0;
        add_text(&writer->out,
                 ks_arena_format(&writer->arena, "%s%s", gives_way ? "variants." : "", name));
    }
    end_line(&writer->out);
}

static ks_value value_named(ks_named_values values, const char *name)
{
    for (size_t i = 0; i < values.count; i++)
        if (strcmp(values.items[i].name, name) == 0)
            return values.items[i].value;
    return ks_float(NAN);
}

static bool write_row(ks_writer *writer, ks_export_row *item, ks_error *err)
{
    add_cells(&writer->out, ks_standard_values(item, &item->arena));
    if (json_object_get(writer->notes, "launches"))
        add_text(&writer->out, ks_launches_json(item));
    for (size_t g = 0; g < KS_COUNT(groups); g++) {
        json_t *names = ks_note(writer->notes, groups[g].name);
        ks_named_values values = groups[g].values(item);
        for (void *at = json_object_iter(names); at; at = json_object_iter_next(names, at))
            add_cell(&writer->out, value_named(values, json_object_iter_key(at)));
    }
    ks_named_values extras, terms;
    if (!ks_extra_values(writer, item, &extras, err) || !ks_term_values(writer, item, &terms, err))
        return false;
    add_cells(&writer->out, extras);
    add_cells(&writer->out, ks_later_values(&item->row, &item->arena));
    add_cells(&writer->out, terms);
    end_line(&writer->out);
    return true;
}

const ks_format_kind ks_csv_format = {
    .name = "csv", .takes_texts = true, .survey = survey, .begin = write_header, .row = write_row};
