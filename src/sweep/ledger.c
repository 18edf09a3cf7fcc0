/* Makes a finished task a row, counts it, and speaks up about what a user should know early. */
#include "base/clock.h"
#include "sweep/state.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { MAX_WARNINGS = 32, PROGRAMS_TO_WARN_EARLY = 32, MAX_SHOWN_LOG_BYTES = 4000 };

void ks_warn_once(ks_coordinator *c, const char *topic, const char *text)
{
    if (c->said.count < MAX_WARNINGS &&
        ks_map_put(&c->said, ks_key_of(topic, strlen(topic)), 1) == KS_ABSENT)
        ks_notify(c->observer, KS_WARNING, "%s", text);
}

const char *ks_task_name(ks_coordinator *c, const ks_task *task)
{
    const ks_workload *workload = &c->job->workloads[task->lane->workload];
    ks_buf name = {0};
    ks_buf_add_text(&name, c->job->workload_count > 1 ? workload->name : "");
    for (size_t p = 0; p < c->job->param_count; p++) {
        ks_buf_printf(&name, "%s%s=", name.size ? " " : "", c->job->params[p].name);
        ks_value_print(&name, workload->values[p].items[task->point[p]]);
    }
    const char *kept =
        ks_arena_strdup(ks_maker_arena(c->study->maker), name.size ? name.data : "no parameters");
    ks_buf_free(&name);
    return kept;
}

static void review_symbols(ks_coordinator *c)
{
    for (size_t i = 0; i < c->job->symbol_count; i++) {
        const ks_argument *symbol = &c->job->symbols[i];
        if (c->symbols_found[i])
            continue;
        char *text = ks_format("%s: no variant so far has a __constant__ or __device__ variable "
                               "'%s', so it has not been filled",
                               symbol->where, symbol->name);
        ks_warn_once(c, text, text);
        free(text);
    }
}

void ks_ledger_review_ptx(ks_coordinator *c)
{
    if (c->programs_seen > 0 && c->progress.earlier == 0 && !c->job->candidates)
        review_symbols(c);
    if (c->programs_seen > 1 && !c->ptx_differs && !c->job->candidates)
        ks_warn_once(c, "ptx",
                     "every variant so far has the same PTX, though the source mentions its "
                     "parameters; does it #define them itself? Guard such lines with #ifndef");
}

static void note_program(ks_coordinator *c, ks_unit *unit, const ks_artifact *artifact, ks_row *row)
{
    row->reused = unit->claimed || unit->from_cache;
    c->tally.shared += unit->claimed;
    c->tally.cached += !unit->claimed && unit->from_cache;
    if (!unit->claimed && artifact->status == KS_STATUS_COMPILED) {
        ks_digest ptx = ks_text_digest(artifact->ptx);
        c->first_ptx = c->programs_seen++ ? c->first_ptx : ptx;
        c->ptx_differs = c->ptx_differs || memcmp(&ptx, &c->first_ptx, sizeof ptx) != 0;
        for (size_t i = 0; i < KS_MIN(artifact->symbol_count, c->job->symbol_count); i++)
            c->symbols_found[i] = c->symbols_found[i] || artifact->symbols[i].mangled[0];
        if (c->programs_seen == PROGRAMS_TO_WARN_EARLY)
            ks_ledger_review_ptx(c);
    }
    unit->claimed = true;
}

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
    row->texts[KS_TEXT_PTX] = artifact->ptx;
    row->texts[KS_TEXT_ENTRY] = artifact->packed_entry;
    if (artifact->needs.threads > 0) {
        row->block[0] = artifact->needs.threads;
        row->dynamic_shared_bytes = artifact->needs.dynamic_shared_bytes;
    }
}

static void pack(ks_coordinator *c, ks_text_kind kind, ks_bytes plain, ks_row *row)
{
    ks_buf_truncate(&c->packed[kind], 0);
    ks_text_pack(&c->packed[kind], plain.data, plain.size);
    row->texts[kind] = ks_buf_bytes(&c->packed[kind]);
}

static void add_variant(ks_coordinator *c, const ks_task *task, ks_row *row)
{
    ks_variant variant;
    ks_error in_the_reason;
    bool made = ks_variant_make(c->study->maker, task->lane->workload, task->point, &variant,
                                &in_the_reason);
    row->params = variant.slots;
    row->param_count = c->job->param_count;
    row->candidate_key = variant.candidate_key;
    pack(c, KS_TEXT_META, (ks_bytes){variant.meta, strlen(variant.meta)}, row);
    if (!made)
        return;
    memcpy(row->grid, variant.launch.grid, sizeof row->grid);
    memcpy(row->block, variant.launch.block, sizeof row->block);
    row->dynamic_shared_bytes = variant.launch.shared_bytes;
    ks_buf_truncate(&c->text, 0);
    /* A worker has packed the source of every variant that reached one. */
    if (row->texts[KS_TEXT_SOURCE].size == 0 &&
        ks_variant_source(&variant, &c->text, &in_the_reason))
        pack(c, KS_TEXT_SOURCE, ks_buf_bytes(&c->text), row);
}

static void write_log(ks_buf *log, const ks_report *report, const char *compiler_log)
{
    const char *parts[] = {report->reason, compiler_log, report->printed};
    ks_buf_truncate(log, 0);
    for (size_t i = 0; i < KS_COUNT(parts); i++) {
        if (!parts[i][0])
            continue;
        ks_buf_add_text(log, log->size ? "\n" : "");
        ks_buf_add_text(log, parts[i] == report->printed ? "The kernel printed:\n" : "");
        ks_buf_add_text(log, parts[i]);
    }
}

/* A macro turns `int n` into `int 16`, and the compiler's message does not say so. */
static void explain_macros(ks_coordinator *c)
{
    const ks_job *job = c->job;
    for (const ks_param *param = job->params; param < job->params + job->param_count; param++)
        for (size_t i = 0; param->define && !job->candidates && i < job->argument_count; i++)
            if (strcmp(param->name, job->arguments[i].name) == 0)
                ks_notify(c->observer, KS_WARNING,
                          "%s: '%s' is a macro as well as an argument; if the kernel declares "
                          "that name, write {values: [...], define: false}",
                          param->where, param->name);
}

/* The first failure of each kind is shown at once, and in whole while nothing has compiled. */
static void announce_failure(ks_coordinator *c, const ks_task *task, ks_status status,
                             const char *log)
{
    if (c->announced >> status & 1)
        return;
    c->announced |= 1U << status;
    bool whole = status == KS_STATUS_COMPILE_ERROR && c->programs_seen == 0 && c->good == 0;
    ks_notify(c->observer, whole ? KS_WARNING : KS_NOTE, "first %s, with %s:%s%.*s",
              ks_status_names[status], ks_task_name(c, task), whole ? "\n" : " ",
              whole ? MAX_SHOWN_LOG_BYTES : (int)strcspn(log, "\n"), log);
    if (whole)
        explain_macros(c);
}

void ks_ledger_record(ks_coordinator *c, const ks_task *task, const ks_report *report, int rank)
{
    if (c->phase >= KS_PHASE_STOPPING)
        return;
    ks_lane *lane = task->lane;
    ks_row row = report->row;
    ks_artifact artifact = ks_artifact_bare(KS_STATUS_COMPILED, "");
    ks_maker_reset(c->study->maker);
    add_variant(c, task, &row);
    if (task->own && ks_artifact_decode(ks_buf_bytes(&task->own->artifact),
                                        ks_maker_arena(c->study->maker), &artifact)) {
        add_artifact(&artifact, &row);
        note_program(c, task->own, &artifact, &row);
    }
    write_log(&c->text, report, artifact.log);
    pack(c, KS_TEXT_LOG, ks_buf_bytes(&c->text), &row);
    row.workload = (int32_t)lane->workload;
    row.device = isnan(row.run_ms) ? lane->model->device : c->ranks[rank].usage.device;
    row.rank = rank;
    row.arch = lane->model->arch;
    row.proposal = task->proposal;
    row.timestamp_s = ks_unix_s();
    row.elapsed_s = ks_lane_elapsed_s(lane);

    ks_error err;
    if (!ks_store_append(c->store, &row, &err)) {
        ks_halt(c, &err);
        return;
    }
    c->tally.rows++;
    c->ranks[rank].usage.variants++;
    lane->needs_finals = lane->needs_finals || row.status == KS_STATUS_OK;
    if (!task->job_fault) /* or its search has been told */
        ks_agenda_learn(c, lane, task->point, &row);
    if (row.status > KS_STATUS_COMPILED) {
        c->progress.failed++;
        announce_failure(c, task, row.status, ks_buf_text(&c->text));
    } else {
        c->good++;
    }
}
