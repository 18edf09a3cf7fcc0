/* Judges solutions of PyTorch problems. A solution runs in a process of its own, which gets copies
 * of inputs and gives back copies of outputs. The right answers and the verdict stay here. Each
 * call is checked, and no two of a solution's calls have the same inputs. */
#ifndef KS_RUNNER_MODULES_JUDGE_H
#define KS_RUNNER_MODULES_JUDGE_H

#include "runner/expected_output.h"
#include "runner/report.h"
#include "runner/sampler.h"

typedef struct ks_judge ks_judge;

/* Borrows all but `checks`, the binary of the back end's checks. */
ks_judge *ks_judge_create(ks_open_device *device, const ks_device_info *info,
                          const ks_timing *timing, ks_sampler *sampler, ks_bytes checks);
void ks_judge_destroy(ks_judge *judge); /* accepts NULL */

/* The plan's binary is a ks_module_binary. The report starts as one that is ok. */
void ks_judge_measure(ks_judge *judge, const ks_method *method, const ks_expectation *ask,
                      ks_report *report);

#endif
