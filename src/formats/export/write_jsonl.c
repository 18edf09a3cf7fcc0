/* One JSON object for each row. */
#include "formats/export/named_values.h"

static bool write_row(ks_writer *writer, ks_export_row *item, ks_error *err)
{
    ks_buf *out = &writer->out;
    ks_named_values extras, terms;
    if (!ks_extra_values(writer, item, &extras, err) || !ks_term_values(writer, item, &terms, err))
        return false;
    ks_emit_open(out, NULL, '{');
    ks_emit_members(out, ks_standard_values(item, &item->arena));
    ks_emit_members(out, ks_later_values(&item->row, &item->arena));
    ks_emit_object(out, "params", ks_param_values(item));
    ks_emit_object(out, "constants", ks_constant_values(item));
    ks_emit_object(out, "metrics", ks_metric_values(item));
    const char *launches = ks_launches_json(item);
    if (*launches)
        ks_buf_printf(out, ", \"launches\": %s", launches);
    ks_emit_members(out, terms);
    ks_emit_members(out, extras);
    ks_buf_add_text(out, "}\n");
    return true;
}

const ks_format_kind ks_jsonl_format = {.name = "jsonl", .takes_texts = true, .row = write_row};
