/* One JSON object for each row. */
#include "formats/export/json_writer.h"
#include "formats/export/named_values.h"
#include "variant/columns.h"

#include <math.h>

static bool write_row(ks_writer *writer, ks_export_row *item, ks_error *err)
{
    ks_buf *out = &writer->out;
    const ks_row *row = &item->row;
    ks_emit_open(out, NULL, '{');
    ks_named_values fields = ks_standard_values(item, &item->arena);
    for (size_t i = 0; i < fields.count; i++)
        ks_emit_value(out, fields.items[i].name, fields.items[i].value);
    ks_export_row_json_params(item, out, "params");
    ks_export_row_json_constants(item, out, "constants");
    ks_emit_open(out, "metrics", '{');
    for (size_t i = 0; i < item->manifest->metric_count; i++)
        ks_emit_number(out, item->manifest->metrics[i].name, row->metrics ? row->metrics[i] : NAN);
    ks_emit_close(out, '}');
    if (writer->samples)
        ks_emit_numbers(out, "samples_ms", row->samples_ms, row->sample_count);
    for (ks_text_kind kind = 0; kind < KS_TEXT_COUNT; kind++) {
        if (!(writer->texts >> kind & 1U))
            continue;
        const char *text = ks_export_row_text(item, kind, err);
        if (!text)
            return false;
        ks_emit_text(out, ks_text_names[kind], text);
    }
    ks_buf_add_text(out, "}\n");
    return true;
}

const ks_format_kind ks_jsonl_format = {.name = "jsonl", .takes_texts = true, .row = write_row};
