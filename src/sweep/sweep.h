/* A sweep of one or more jobs, on all ranks. *caught is set by a signal handler. */
#ifndef KS_SWEEP_SWEEP_H
#define KS_SWEEP_SWEEP_H

#include "cluster/rank_setup.h"
#include "sweep/job_run.h"

#include <signal.h>

/* On rank 0. Takes over children, which must suit all the jobs. It ends as ks_coordinator_finish
 * does, and the other ranks then wait to be dismissed. */
bool ks_sweep_lead(const ks_cluster *cluster, ks_children children, ks_sweep_job *const *jobs,
                   size_t job_count, const ks_observer *observer,
                   const volatile sig_atomic_t *caught, bool *abandon, ks_error *err);

typedef struct {
    ks_code code;
    bool goes_on; /* with another sweep */
} ks_dismissal;

void ks_sweep_dismiss(ks_world *world, ks_dismissal dismissal);

/* On every other rank. Takes over children. */
ks_dismissal ks_sweep_follow(const ks_cluster *cluster, ks_children children,
                             const volatile sig_atomic_t *caught);

#endif
