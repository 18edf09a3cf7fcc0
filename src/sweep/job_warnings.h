/* Speaks up, early and once, about what suggests a slip in the job. */
#ifndef KS_SWEEP_JOB_WARNINGS_H
#define KS_SWEEP_JOB_WARNINGS_H

#include "base/observer.h"
#include "runner/report.h"
#include "source/variant.h"

typedef struct ks_job_warnings ks_job_warnings;

/* Lives in arena, and borrows job and observer. Outside kernels differ in any way they like, and a
 * resumed sweep has not seen all its programs, so less is said about either. */
ks_job_warnings *ks_job_warnings_create(const ks_job *job, bool is_outside, bool is_resumed,
                                        const ks_observer *observer, ks_arena *arena);

void ks_job_warnings_pass_on(ks_job_warnings *warnings, const char *lines); /* from a runner */

/* Names a PyTorch problem whose flaws a report gives. */
void ks_job_warnings_see_problem(ks_job_warnings *warnings, size_t workload,
                                 const ks_report *report);

/* Call once for each program that compiled. */
void ks_job_warnings_see_program(ks_job_warnings *warnings, const ks_artifact *artifact);

/* Shows the first failure of each kind: in whole, if nothing has compiled or succeeded. */
void ks_job_warnings_see_failure(ks_job_warnings *warnings, const ks_variant *variant,
                                 ks_status status, const char *log, bool any_succeeded);

bool ks_job_warnings_has_seen(const ks_job_warnings *warnings, ks_status failure);

/* Judges the programs so far: a symbol that none has, or PTX that never differs. */
void ks_job_warnings_review(ks_job_warnings *warnings);

#endif
