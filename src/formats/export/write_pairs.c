/* JSON Lines for decompilation: one kernel's PTX or SASS, and a source that compiles to it. Every
 * field has one type whatever the job, so that loaders which infer a schema take many jobs in one
 * file. */
#include "formats/export/named_values.h"
#include "formats/export/ptx_entry.h"
#include "formats/export/row_meta.h"
#include "score/candidate_row.h"

#include <math.h>

static const char *unfit(const ks_export_row *item)
{
    if (ks_has_modules(item->manifest))
        return "it is a PyTorch solution, whose Python does not compile to one kernel's PTX";
    ks_status status = item->row.status;
    bool failed = status == KS_STATUS_COMPILE_ERROR || status == KS_STATUS_COMPILE_TIMEOUT;
    return failed ? "it did not compile" : NULL;
}

/* A host function may leave a kernel of its module unused, so nothing is known of any one. */
static void write_verdict(ks_buf *out, const ks_export_row *item, const ks_row_launch *step)
{
    const ks_row *row = &item->row;
    bool is_whole = ks_export_row_runs(item) == KS_RUNS_ONE_KERNEL;
    double step_ms = step && row->status == KS_STATUS_OK ? step->time_ms : NAN;
    ks_emit_text(out, "status", ks_status_names[row->status]);
    ks_emit_value(out, "verified", ks_bool(row->verified && (is_whole || step)));
    ks_emit_number(out, "time_ms", is_whole ? row->time_ms : step_ms);
    ks_emit_text(out, "device", item->device_label);
    ks_emit_text(out, "device_kind", item->device->kind);
}

static void write_build(ks_buf *out, ks_export_row *item, const ks_compiled_variant *variant)
{
    ks_buf params = {0};
    ks_emit_object(&params, NULL, ks_param_values(item));
    ks_emit_text(out, "language", item->manifest->language);
    ks_emit_text(out, "compiler", item->origin->compiler);
    ks_emit_text(out, "arch",
                 ks_arena_format(&item->arena, "sm_%s", ks_ptx_target(variant->ptx, &item->arena)));
    ks_emit_text(out, "options", ks_options_line(item->manifest, item->origin, &item->arena));
    ks_emit_text(out, "params", params.data);
    ks_buf_free(&params);
}

/* The SASS is not known yet: the check puts it in the PTX's place. */
static bool write_pair(ks_writer *writer, ks_export_row *item, bool as_sass, ks_error *err)
{
    const ks_row_kernels *kernels = writer->kernels;
    const ks_row_kernel *kernel = writer->kernel;
    ks_ptx_entry entry = ks_ptx_entry_of(&kernels->module, kernel->entry, &item->arena);
    writer->left_out = entry.text ? kernel->source.refusal : "it has no PTX";
    ks_row_terms terms;
    if (writer->left_out || !ks_row_terms_of(item, &terms, err))
        return writer->left_out != NULL;
    ks_buf *out = &writer->out;
    ks_emit_open(out, NULL, '{');
    ks_emit_text(out, "file", item->workload_key);
    ks_emit_text(out, "name", ks_export_row_id(item, KS_KEY_PARAMS));
    ks_emit_text(out, "kernel", kernel->entry);
    size_t input_at = out->size;
    ks_emit_text(out, "input", as_sass ? "" : entry.text);
    if (as_sass || kernels->language->is_cxx)
        writer->terms = (ks_line_terms){
            .check = ks_recheck_create(item, kernels, kernel),
            .is_doubtful = kernel->source.is_doubtful || entry.depends_on_rest,
            .input_at = input_at,
            .input_size = as_sass || entry.depends_on_rest ? out->size - input_at : 0,
        };
    ks_emit_text(out, "output", kernel->source.code);
    write_verdict(out, item, kernel->step);
    write_build(out, item, &kernels->variant);
    ks_emit_value(out, "step", ks_int(kernel->step ? kernel->step->step : -1));
    ks_emit_value(out, "launch_count", ks_int(kernel->step ? kernel->step->count : 0));
    ks_emit_text(out, "licence", terms.licence);
    ks_emit_text(out, "meta", *terms.text ? terms.text : "{}");
    ks_buf_add_text(out, "}\n");
    return true;
}

static bool write_ptx_pair(ks_writer *writer, ks_export_row *item, ks_error *err)
{
    return write_pair(writer, item, false, err);
}

static bool write_sass_pair(ks_writer *writer, ks_export_row *item, ks_error *err)
{
    return write_pair(writer, item, true, err);
}

const ks_format_kind ks_ptx_pairs_format = {
    .name = "ptx-pairs",
    .rewrites_source = true,
    .is_by_kernel = true,
    .unfit = unfit,
    .row = write_ptx_pair,
};

const ks_format_kind ks_sass_pairs_format = {
    .name = "sass-pairs",
    .rewrites_source = true,
    .is_by_kernel = true,
    .needs_sass = true,
    .unfit = unfit,
    .row = write_sass_pair,
};
