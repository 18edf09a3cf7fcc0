/* A job, with all that can be built and checked from it before anything is compiled. */
#ifndef KS_SWEEP_STUDY_H
#define KS_SWEEP_STUDY_H

#include "space/space.h"
#include "store/scorer.h"
#include "sweep/observer.h"
#include "variant/variant.h"

typedef struct {
    ks_job *job;
    ks_space **spaces; /* for each workload */
    ks_maker *maker;
    ks_manifest manifest;
    ks_scorer *scorer;
    bool *inner; /* for each parameter: it does not change the compiled program */
    ks_arena arena;
} ks_study;

/* Finds what it can of a bad job, and tells the observer of what looks like a slip. */
ks_study *ks_study_open(const char *path, const ks_job_options *options,
                        const ks_observer *observer, ks_error *err);
void ks_study_close(ks_study *study); /* accepts NULL */

/* The first parameter that sets a clock or a power limit, or NULL. */
const ks_param *ks_study_clock_param(const ks_study *study);

#endif
