#include "sweep/row_builder.h"

#include <string.h>

/* What the device found stands; the compiler's report fills the gaps. */
static void add_artifact(const ks_artifact *artifact, ks_row *row)
{
    row->compile_ms = artifact->compile_ms;
    row->registers = row->registers >= 0 ? row->registers : artifact->registers;
    row->static_shared_bytes =
        row->static_shared_bytes >= 0 ? row->static_shared_bytes : artifact->static_shared_bytes;
    row->local_bytes = row->local_bytes >= 0 ? row->local_bytes : artifact->local_bytes;
    row->spill_store_bytes = artifact->spill_store_bytes;
    row->spill_load_bytes = artifact->spill_load_bytes;
    if (row->launch_count == 0) {
        row->texts[KS_TEXT_PTX] = artifact->ptx;
        row->texts[KS_TEXT_ENTRY] = artifact->packed_entry;
    }
    row->texts[KS_TEXT_COMPILER] = artifact->packed_compiler;
    row->texts[KS_TEXT_OPTIONS] = artifact->packed_options;
}

static void add_launch(ks_launch launch, ks_row *row)
{
    memcpy(row->grid, launch.grid, sizeof row->grid);
    memcpy(row->block, launch.block, sizeof row->block);
    row->dynamic_shared_bytes = launch.shared_bytes;
}

/* The only call of a variant has its whole time. */
static void add_steps(const ks_variant *variant, const ks_report *report, ks_arena *arena,
                      ks_row *row)
{
    ks_row_launch *steps = ks_variant_launches(variant, arena, &row->launch_count);
    row->launches = steps;
    for (size_t i = 0; i < row->launch_count; i++) {
        if (variant->calls.count == 1)
            steps[i].time_ms = row->time_ms;
        else if ((size_t)steps[i].step < report->step_count)
            steps[i].time_ms = report->steps_ms[steps[i].step];
    }
}

static void write_log(ks_buf *log, const ks_report *report, const char *compiler_log,
                      const char *who)
{
    const char *parts[] = {report->reason, compiler_log, report->printed};
    for (size_t i = 0; i < KS_COUNT(parts); i++) {
        if (!parts[i][0])
            continue;
        ks_buf_add_text(log, log->size ? "\n" : "");
        if (i + 1 == KS_COUNT(parts))
            ks_buf_printf(log, "The %s printed:\n", who);
        ks_buf_add_text(log, parts[i]);
    }
}

ks_row ks_row_build(const ks_variant *variant, const ks_artifact *artifact, const ks_report *report,
                    ks_arena *arena, const char **log)
{
    ks_row row = report->row;
    row.workload = (int32_t)variant->workload;
    row.params = variant->slots;
    row.param_count = variant->job->param_count;
    row.candidate_key = variant->candidate_key;
    row.texts[KS_TEXT_META] = ks_text_of(variant->meta, arena);
    if (variant->generated)
        row.texts[KS_TEXT_GENERATED] = ks_text_of(variant->generated, arena);
    if (artifact)
        add_artifact(artifact, &row);
    row.speedup = row.reference_ms / row.time_ms;
    row.torch_compile_speedup = row.torch_compile_ms / row.time_ms;
    if (!variant->fault && !ks_job_has_problems(variant->job)) /* whose launches are observed */
        add_steps(variant, report, arena, &row);
    if (variant->has_launch && !variant->calls.items[0].rule->is_function)
        add_launch(artifact ? ks_launch_as_compiled(variant->launch, artifact->needs)
                            : variant->launch,
                   &row);
    ks_buf text = {0};
    /* A worker has packed the source of every variant that reached one. */
    if (row.texts[KS_TEXT_SOURCE].size == 0 && !variant->fault) {
        ks_variant_source(variant, &text);
        row.texts[KS_TEXT_SOURCE] = ks_text_of(ks_buf_text(&text), arena);
        ks_buf_truncate(&text, 0);
    }
    write_log(&text, report, artifact ? artifact->log : "",
              ks_job_has_problems(variant->job) ? "solution" : "kernel");
    *log = ks_buf_keep(&text, arena);
    row.texts[KS_TEXT_LOG] = ks_text_of(*log, arena);
    return row;
}
