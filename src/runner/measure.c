#include "runner/measure.h"

#include "base/clock.h"
#include "process/output.h"
#include "runner/answer.h"
#include "runner/energy.h"
#include "runner/timing.h"
#include "runner/verify.h"

#include <math.h>
#include <stdio.h>
#include <unistd.h>

enum { MAX_PRINTED_BYTES = 4096 };

bool ks_measure_self_test(ks_bench *bench)
{
    static const int32_t numbers[] = {1, 2, 3, 4, 1, 2, 7, 4};
    ks_block *block = NULL;
    if (!ks_stock_make(bench, (ks_key){0}, "self-test", KS_BLOCK_HIDDEN, sizeof numbers, numbers,
                       &block))
        return false;
    ks_element type = ks_element_of(KS_TYPE_INT32);
    ks_comparison comparison = {.found = block->address + sizeof numbers / 2,
                                .expected = block->address,
                                .count = KS_COUNT(numbers) / 2,
                                .found_type = type,
                                .expected_type = type};
    ks_difference difference = {0};
    if (!KS_DEVICE(bench, inspect, NULL, 0, NULL, &comparison, 1, &difference))
        return false;
    if (difference.wrong != 1 || difference.first_from_end != 2 || difference.max_error != 4)
        return ks_fail(&bench->err, KS_FAILED, "it gave a wrong answer in its self-test");
    return true;
}

static void note_facts(const ks_kernel_facts *facts, ks_row *row)
{
    row->registers = facts->registers;
    row->static_shared_bytes = facts->static_shared_bytes;
    row->local_bytes = facts->local_bytes;
}

/* What the kernel printed in its first launch. */
static const char *take_printed(ks_bench *bench)
{
    ks_buf printed = {0};
    fflush(stdout);
    ks_output_take(STDOUT_FILENO, MAX_PRINTED_BYTES, &printed);
    const char *kept = ks_arena_strdup(&bench->arena, ks_buf_text(&printed));
    ks_buf_free(&printed);
    return kept;
}

static bool try_variant(ks_bench *bench, const ks_plan *plan, ks_stage *stage,
                        ks_block *const *answers, ks_report *report, ks_verdict *verdict)
{
    ks_row *row = &report->row;
    ks_verifier *verifier = ks_verifier_create(bench, plan, stage, answers);
    const ks_timing *timing = &bench->timing;
    if (plan->call.is_ptx)
        ks_bench_watch(bench, KS_BLAME_VARIANT, timing->compile_timeout_s);
    if (!ks_stage_load(bench, stage))
        return false;
    note_facts(&stage->facts, row);
    ks_stock_expose(bench->stock);
    take_printed(bench);
    double first_ms = 0;
    ks_bench_watch(bench, KS_BLAME_VARIANT, timing->timeout_s);
    bool ran = ks_verifier_poison(bench, verifier) &&
               KS_DEVICE(bench, launch, &stage->order, &first_ms, &row->occupancy);
    report->printed = take_printed(bench);
    if (!ran)
        return false;
    bench->kernel_ms += first_ms;
    ks_bench_watch(bench, KS_BLAME_VARIANT, KS_ARRAY_TIMEOUT_S);
    if (!ks_verifier_judge(bench, verifier, false, row, verdict) || verdict->flaw)
        return !bench->fault;
    /* Poisoned again: a kernel that works only once must not be timed doing nothing. */
    if (!(plan->distrusted ? ks_stage_wipe_outputs(bench, stage)
                           : ks_verifier_poison(bench, verifier)) ||
        !ks_timing_take(bench, plan, stage, first_ms, row))
        return false;
    ks_bench_watch(bench, KS_BLAME_VARIANT, KS_ARRAY_TIMEOUT_S);
    if (!ks_verifier_judge(bench, verifier, true, row, verdict) || verdict->flaw)
        return !bench->fault;
    return !timing->energy || row->gave_up || ks_energy_take(bench, stage, row);
}

static void report_fault(const ks_bench *bench, const ks_plan *plan, bool loaded, ks_report *report)
{
    report->reason = bench->err.message;
    report->spoilt = bench->fault >= KS_FAULT_KERNEL;
    report->outcome = bench->fault == KS_FAULT_DEVICE ? KS_OUTCOME_DEVICE_FAULT
                      : bench->blame == KS_BLAME_JOB  ? KS_OUTCOME_JOB_FAULT
                                                      : KS_OUTCOME_ROW;
    report->row.status = report->spoilt                 ? KS_STATUS_RUNTIME_ERROR
                         : plan->call.is_ptx && !loaded ? KS_STATUS_COMPILE_ERROR
                                                        : KS_STATUS_LAUNCH_ERROR;
}

static void forget_times(ks_row *row)
{
    row->time_ms = row->time_min_ms = row->time_mean_ms = row->time_std_ms = NAN;
    row->power_w = row->energy_j = NAN;
    row->sample_count = 0;
    row->gave_up = 0;
}

void ks_measure(ks_bench *bench, ks_bytes plan_bytes, ks_report *report)
{
    double start_s = ks_now_s();
    ks_arena_reset(&bench->arena);
    ks_buf_truncate(&bench->notes, 0);
    ks_stock_begin_plan(bench->stock);
    bench->fault = KS_FAULT_NONE;
    bench->kernel_ms = 0;
    *report = ks_report_of(KS_OUTCOME_ROW, KS_STATUS_OK, "");

    ks_plan plan;
    ks_stage stage = {0};
    ks_verdict verdict = {0};
    ks_bench_watch(bench, KS_BLAME_JOB, KS_ARRAY_TIMEOUT_S);
    bool ready = ks_plan_decode(plan_bytes, &bench->arena, &plan) ||
                 ks_bench_refuse(bench, "a damaged plan");
    ks_block **answers = ks_arena_alloc(
        &bench->arena, plan.call.operand_count + plan.reference.operand_count, sizeof *answers);
    if (ready && (plan.final_samples || ks_answers_obtain(bench, &plan, answers)) &&
        ks_stage_arrays(bench, &plan.call, &stage)) {
        ks_bench_watch(bench, KS_BLAME_VARIANT, KS_ARRAY_TIMEOUT_S);
        try_variant(bench, &plan, &stage, answers, report, &verdict);
    }
    bool loaded = stage.order.module != NULL;
    if (!ks_stage_clear(bench, &stage)) {
        report_fault(bench, &plan, loaded, report);
    } else if (verdict.flaw) {
        report->row.status = KS_STATUS_WRONG_RESULT;
        report->reason = verdict.flaw;
        report->spoilt = verdict.strayed; /* there is no telling what else it hit */
    }
    if (report->row.status != KS_STATUS_OK)
        forget_times(&report->row);
    report->notes = ks_buf_text(&bench->notes);
    report->kernel_s = bench->kernel_ms / 1e3;
    report->row.run_ms = (ks_now_s() - start_s) * 1e3;
}
