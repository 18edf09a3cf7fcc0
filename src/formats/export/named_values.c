#include "formats/export/named_values.h"

#include "formats/export/row_meta.h"
#include "store/plain_launch.h"

#include <math.h>
#include <string.h>

enum { LABEL_COUNT = 5 };

static ks_named_values with_room(ks_arena *arena, size_t most)
{
    return (ks_named_values){.items = ks_arena_alloc(arena, most, sizeof(ks_named_value))};
}

static void add(ks_named_values *values, const char *name, ks_value value)
{
    values->items[values->count++] = (ks_named_value){name, value};
}

/* No one geometry describes several launches. */
static ks_row row_as_a_whole(const ks_export_row *item)
{
    ks_row row = item->row;
    if (row.launch_count > 1) {
        const ks_row unknown = ks_row_empty();
        memcpy(row.grid, unknown.grid, sizeof row.grid);
        memcpy(row.block, unknown.block, sizeof row.block);
        row.dynamic_shared_bytes = unknown.dynamic_shared_bytes;
    }
    return row;
}

ks_named_values ks_standard_values(ks_export_row *item, ks_arena *arena)
{
    const ks_row row = item ? row_as_a_whole(item) : ks_row_empty();
    ks_named_values values = with_room(arena, LABEL_COUNT + 3 * KS_COLUMN_COUNT);
    add(&values, "job", ks_string(item ? item->manifest->name : ""));
    add(&values, "workload", ks_string(item ? item->workload->name : ""));
    add(&values, "variant", ks_string(item ? ks_export_row_id(item, KS_KEY_PARAMS) : ""));
    add(&values, "device", ks_string(item ? item->device_label : ""));
    add(&values, "device_kind", ks_string(item ? item->device->kind : ""));
    for (const ks_column *column = ks_columns; column < ks_columns + KS_FIRST_RELEASE_COLUMNS;
         column++) {
        /* The labels stand for these. */
        if (column->offset == offsetof(ks_row, workload) ||
            column->offset == offsetof(ks_row, device) ||
            column->offset == offsetof(ks_row, candidate_key))
            continue;
        for (size_t lane = 0; lane < column->lanes; lane++)
            add(&values, ks_column_lane_name(column, lane, arena),
                ks_column_value(column, lane, &row));
    }
    return values;
}

ks_named_values ks_later_values(const ks_row *row, ks_arena *arena)
{
    ks_named_values values = with_room(arena, KS_COLUMN_COUNT - KS_FIRST_RELEASE_COLUMNS);
    for (size_t i = KS_FIRST_RELEASE_COLUMNS; i < KS_COLUMN_COUNT; i++)
        add(&values, ks_columns[i].name, ks_column_value(&ks_columns[i], 0, row));
    return values;
}

ks_named_values ks_param_values(ks_export_row *item)
{
    ks_named_values values = with_room(&item->arena, item->manifest->param_count);
    for (size_t i = 0; i < item->manifest->param_count; i++)
        if (!ks_param_is_absent(item->row.params[i]))
            add(&values, item->manifest->params[i].name, item->row.params[i]);
    return values;
}

const char *ks_launches_json(ks_export_row *item)
{
    if (ks_has_plain_launch(&item->row))
        return "";
    ks_buf out = {0};
    ks_emit_open(&out, NULL, '[');
    for (size_t i = 0; i < item->row.launch_count; i++) {
        const ks_row_launch *launch = &item->row.launches[i];
        ks_emit_open(&out, NULL, '{');
        ks_emit_text(&out, "kernel", launch->kernel);
        for (const ks_column *column = ks_launch_columns;
             column < ks_launch_columns + KS_LAUNCH_COLUMN_COUNT; column++)
            for (size_t lane = 0; lane < column->lanes; lane++)
                ks_emit_value(&out, ks_column_lane_name(column, lane, &item->arena),
                              ks_column_value(column, lane, launch));
        ks_emit_close(&out, '}');
    }
    ks_emit_close(&out, ']');
    return ks_buf_keep(&out, &item->arena);
}

ks_named_values ks_constant_values(ks_export_row *item)
{
    ks_named_values values = with_room(&item->arena, item->manifest->constant_count);
    for (size_t i = 0; i < item->manifest->constant_count; i++)
        add(&values, item->manifest->constants[i].name, item->workload->constants[i]);
    return values;
}

ks_named_values ks_metric_values(ks_export_row *item)
{
    ks_named_values values = with_room(&item->arena, item->manifest->metric_count);
    for (size_t i = 0; i < item->manifest->metric_count; i++)
        add(&values, item->manifest->metrics[i].name,
            ks_float(item->row.metrics ? item->row.metrics[i] : NAN));
    return values;
}

ks_value ks_sample_list(ks_export_row *item)
{
    ks_value *samples = ks_arena_alloc(&item->arena, item->row.sample_count, sizeof *samples);
    for (size_t i = 0; i < item->row.sample_count; i++)
        samples[i] = ks_float(item->row.samples_ms[i]);
    return ks_list(samples, item->row.sample_count);
}

bool ks_extra_values(ks_writer *writer, ks_export_row *item, ks_named_values *extras, ks_error *err)
{
    *extras = with_room(item ? &item->arena : &writer->arena, 1 + KS_TEXT_COUNT);
    if (writer->samples)
        add(extras, "samples_ms", item ? ks_sample_list(item) : ks_int(0));
    for (ks_text_kind kind = 0; kind < KS_TEXT_COUNT; kind++) {
        if (!(writer->texts >> kind & 1U))
            continue;
        const char *text = item ? ks_export_row_text(item, kind, err) : "";
        if (!text)
            return false;
        add(extras, ks_text_names[kind], ks_string(text));
    }
    return true;
}

bool ks_term_values(ks_writer *writer, ks_export_row *item, ks_named_values *values, ks_error *err)
{
    ks_row_terms terms = {"", ""};
    if (item && !ks_row_terms_of(item, &terms, err))
        return false;
    *values = with_room(item ? &item->arena : &writer->arena, 2);
    add(values, "licence", ks_string(terms.licence));
    if (!(writer->texts >> KS_TEXT_META & 1U))
        add(values, ks_text_names[KS_TEXT_META], ks_string(terms.text));
    return true;
}
