/* Carries out one plan: prepare, launch, verify, time, verify again. */
#ifndef KS_RUNNER_MEASURE_H
#define KS_RUNNER_MEASURE_H

#include "runner/bench.h"
#include "runner/report.h"

/* Proves that the device can hold memory and run the checks, and that they can fail. */
bool ks_measure_self_test(ks_bench *bench);

/* The report points into the bench, until the next call. */
void ks_measure(ks_bench *bench, ks_bytes plan, ks_report *report);

#endif
