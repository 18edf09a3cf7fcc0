/* What inputs outside the job's domain can show, once a variant has passed. Nothing that happens
 * here changes its status, not even a crash. */
#ifndef KS_RUNNER_OTHER_INPUTS_H
#define KS_RUNNER_OTHER_INPUTS_H

#include "runner/report.h"
#include "runner/subject.h"

/* Given, before each risk, the report that should stand if the process dies or hangs. */
typedef void (*ks_interim_sink)(const ks_report *report);

typedef struct {
    ks_open_device *device;
    ks_subject *subject;
    const ks_expectation *ask; /* which has a reference */
    ks_interim_sink send_interim;
    ks_report *report;
} ks_other_inputs;

/* Both return false if nothing more should be tried. They leave no fault but a crash. */

/* Warns if the reference gives the same answer for other inputs. */
bool ks_check_inputs_matter(const ks_other_inputs *self);

/* Sets the row's `robust`. */
bool ks_check_robustness(const ks_other_inputs *self);

/* The changes that it tries, and whether a verdict on one of them passes. */
enum { KS_ROBUSTNESS_CHANGES = 4 };
extern const ks_change ks_robustness_changes[KS_ROBUSTNESS_CHANGES];
bool ks_is_robust(const ks_verdict *verdict, ks_change change);

#endif
