/* JSON Lines for decompilation: one kernel's PTX, and a source that compiles to it. Every field has
 * one type whatever the job, so that loaders which infer a schema take many jobs in one file. */
#include "formats/export/named_values.h"
#include "formats/export/ptx_entry.h"
#include "formats/export/with_modules.h"
#include "language/languages.h"
#include "score/candidate_row.h"

static const char *unfit(const ks_export_row *item)
{
    if (ks_has_modules(item->manifest))
        return "it is a PyTorch solution, whose Python does not compile to one kernel's PTX";
    ks_status status = item->row.status;
    bool failed = status == KS_STATUS_COMPILE_ERROR || status == KS_STATUS_COMPILE_TIMEOUT;
    if (failed)
        return "it did not compile";
    return ks_export_row_runs(item) == KS_RUNS_ONE_KERNEL
               ? NULL
               : "it has several steps or is a host function, so it is not one kernel";
}

static void write_pair(ks_buf *out, ks_export_row *item, const ks_compiled_variant *variant,
                       const char *input, const char *output)
{
    ks_buf params = {0};
    ks_emit_object(&params, NULL, ks_param_values(item));
    ks_emit_open(out, NULL, '{');
    ks_emit_text(out, "file", item->workload_key);
    ks_emit_text(out, "name", ks_export_row_id(item, KS_KEY_PARAMS));
    ks_emit_text(out, "kernel", variant->entry);
    ks_emit_text(out, "input", input);
    ks_emit_text(out, "output", output);
    ks_emit_text(out, "status", ks_status_names[item->row.status]);
    ks_emit_value(out, "verified", ks_bool(item->row.verified));
    ks_emit_number(out, "time_ms", item->row.time_ms);
    ks_emit_text(out, "device", item->device_label);
    ks_emit_text(out, "device_kind", item->device->kind);
    ks_emit_text(out, "language", item->manifest->language);
    ks_emit_text(out, "compiler", item->origin->compiler);
    ks_emit_text(out, "arch",
                 ks_arena_format(&item->arena, "sm_%s", ks_ptx_target(variant->ptx, &item->arena)));
    ks_emit_text(out, "options", ks_options_line(item->manifest, item->origin, &item->arena));
    ks_emit_text(out, "params", params.data);
    ks_buf_add_text(out, "}\n");
    ks_buf_free(&params);
}

static bool write_row(ks_writer *writer, ks_export_row *item, ks_error *err)
{
    ks_compiled_variant variant;
    if (!ks_export_row_variant(item, &variant, err))
        return false;
    const ks_language *language =
        ks_language_of_row(item->manifest->language, variant.source, variant.ptx);
    ks_rewrite rewrite = {0};
    ks_buf input = {0};
    bool ok = true;
    if (!*variant.entry || !ks_ptx_entry_text(variant.ptx, variant.entry, &input))
        rewrite.refusal = "it has no PTX";
    else if (language->is_assembly)
        rewrite.refusal = "it has no source but its PTX";
    else if (!language->is_cxx)
        rewrite.code = ks_with_modules(item->manifest, variant.source, &item->arena);
    else if ((ok = ks_export_row_standalone(item, writer->recompile, err)))
        rewrite = ks_standalone_variant(item->standalone, &variant);
    writer->left_out = rewrite.refusal;
    writer->recompiled = rewrite.checked;
    if (ok && !rewrite.refusal)
        write_pair(&writer->out, item, &variant, input.data, rewrite.code);
    ks_buf_free(&input);
    return ok;
}

const ks_format_kind ks_ptx_pairs_format = {
    .name = "ptx-pairs", .rewrites_source = true, .unfit = unfit, .row = write_row};
