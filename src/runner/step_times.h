/* Times each step of a plan, apart from its samples: marks between the steps would slow those. */
#ifndef KS_RUNNER_STEP_TIMES_H
#define KS_RUNNER_STEP_TIMES_H

#include "runner/report.h"
#include "runner/subject.h"

/* Sets the report's steps_ms, which live in arena: for each number, the median over a few launches
 * of all its repeats together. The report has the time of the whole already. */
bool ks_time_steps(ks_open_device *device, const ks_expectation *ask, ks_subject *subject,
                   ks_report *report);

#endif
