/* T4 results, schema version 1.0.0. */
#include "formats/export/tuner_common.h"
#include "formats/tuner_statuses.h"

static void begin(ks_writer *writer)
{
    ks_buf *out = &writer->out;
    ks_emit_open(out, NULL, '{');
    ks_emit_text(out, "schema_version", "1.0.0");
    ks_emit_open(out, "metadata", '{');
    ks_emit_text(out, "timeunit", "milliseconds");
    ks_emit_text(out, "device_name", ks_note_text(writer->notes, "device"));
    ks_emit_text(out, "kernel_name", ks_note_text(writer->notes, "kernel"));
    ks_emit_directions(out, writer);
    ks_emit_close(out, '}');
    ks_emit_open(out, "results", '[');
}

static void add_measurements(ks_buf *out, ks_named_values measured)
{
    ks_emit_open(out, "measurements", '[');
    for (size_t i = 0; i < measured.count; i++) {
        ks_emit_open(out, NULL, '{');
        ks_emit_text(out, "name", measured.items[i].name);
        ks_emit_value(out, "value", measured.items[i].value);
        ks_emit_text(out, "unit", i == 0 ? "ms" : "");
        ks_emit_close(out, '}');
    }
    ks_emit_close(out, ']');
}

static bool write_row(ks_writer *writer, ks_export_row *item, ks_error *err)
{
    ks_buf *out = &writer->out;
    const ks_row *row = &item->row;
    ks_buf_add_text(out, writer->rows > 0 ? ",\n{" : "\n{");
    ks_emit_timestamp(out, row);
    ks_emit_object(out, "configuration", ks_param_values(item));
    ks_emit_open(out, "times", '{');
    ks_emit_duration(out, "compilation_time", row->compile_ms);
    ks_emit_duration(out, "benchmark", row->run_ms);
    ks_emit_value(out, "runtimes", ks_sample_list(item));
    ks_emit_close(out, '}');
    ks_emit_text(out, "invalidity", ks_tuner_statuses[row->status].t4);
    ks_emit_value(out, "correctness", ks_int(row->status == KS_STATUS_OK));
    add_measurements(out, ks_tuner_measurements(item));
    ks_emit_objectives(out, "objectives", writer);
    bool ok = ks_emit_terms(out, item, err);
    ks_emit_close(out, '}');
    return ok;
}

static void end(ks_writer *writer)
{
    ks_buf_add_text(&writer->out, "\n]}\n");
}

const ks_format_kind ks_t4_format = {
    .name = "t4",
    .has_samples = true,
    .unfit = ks_tuner_unfit,
    .survey = ks_tuner_survey,
    .begin = begin,
    .row = write_row,
    .end = end,
};
