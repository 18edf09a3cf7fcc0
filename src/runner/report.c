#include "runner/report.h"

#include <math.h>

ks_report ks_report_of(ks_outcome outcome, ks_status status, const char *reason)
{
    ks_report report = {
        .outcome = outcome, .reason = reason, .printed = "", .notes = "", .row = ks_row_empty()};
    report.row.status = (uint8_t)status;
    return report;
}

void ks_report_forget_times(ks_report *report)
{
    ks_row *row = &report->row;
    report->step_count = 0;
    row->time_ms = row->time_min_ms = row->time_mean_ms = row->time_std_ms = NAN;
    row->power_w = row->energy_j = NAN;
    row->sample_count = row->metric_count = 0;
    row->timer = KS_TIMER_UNKNOWN;
    row->robust = -1;
    row->own_share = NAN;
    row->gave_up = 0;
}

void ks_report_encode(ks_buf *out, const ks_report *report)
{
    ks_put_u8(out, (uint8_t)report->outcome);
    ks_put_u8(out, report->spoilt);
    ks_put_u8(out, report->needs_own_inputs);
    ks_put_text(out, report->reason);
    ks_put_text(out, report->printed);
    ks_put_text(out, report->notes);
    ks_put_f64(out, report->kernel_s);
    ks_put_doubles(out, report->steps_ms, report->step_count);
    ks_row_encode(out, &report->row);
}

void ks_report_decode(ks_reader *in, ks_arena *arena, ks_report *report)
{
    report->outcome = (ks_outcome)ks_get_u8(in);
    report->spoilt = ks_get_u8(in);
    report->needs_own_inputs = ks_get_u8(in);
    report->reason = ks_get_text(in);
    report->printed = ks_get_text(in);
    report->notes = ks_get_text(in);
    report->kernel_s = ks_get_f64(in);
    report->steps_ms = ks_get_doubles(in, arena, &report->step_count);
    ks_row_decode(in, arena, &report->row);
}
