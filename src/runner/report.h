/* What comes of one plan. */
#ifndef KS_RUNNER_REPORT_H
#define KS_RUNNER_REPORT_H

#include "variant/row.h"

typedef enum {
    KS_OUTCOME_ROW,          /* the variant's own result, good or bad */
    KS_OUTCOME_JOB_FAULT,    /* the job's arrays or its reference kernel failed */
    KS_OUTCOME_DEVICE_FAULT, /* the device failed; the variant should be tried again */
} ks_outcome;

/* All fields are borrowed. */
typedef struct {
    ks_outcome outcome;
    bool spoilt;           /* the runner child must be replaced */
    bool needs_own_inputs; /* the reference has failed on inputs outside the job's domain */
    const char *reason;    /* "" when the row is ok */
    const char *printed;   /* by the kernel */
    const char *notes;     /* warnings for the user, a line each */
    double kernel_s;
    const double *steps_ms; /* by the steps' numbers, for a plan of several */
    size_t step_count;
    ks_row row; /* only what the device found out; its metrics are the hardware counters */
} ks_report;

ks_report ks_report_of(ks_outcome outcome, ks_status status, const char *reason);
void ks_report_forget_times(ks_report *report); /* for one that has failed after all */
void ks_report_encode(ks_buf *out, const ks_report *report);
void ks_report_decode(ks_reader *in, ks_arena *arena, ks_report *report);

#endif
