/* A whole sweep, on all ranks. */
#ifndef KS_SWEEP_SWEEP_H
#define KS_SWEEP_SWEEP_H

#include "cluster/rank_setup.h"
#include "sweep/options.h"
#include "sweep/prepared_job.h"

#include <signal.h>

/* Takes over children. job, options and tally are rank 0's; elsewhere job is NULL. *caught is set
 * by a signal handler. All ranks get the same code in err, but only rank 0 a message. */
bool ks_sweep(const ks_cluster *cluster, ks_children children, const ks_prepared_job *job,
              const ks_sweep_options *options, const ks_observer *observer,
              const volatile sig_atomic_t *caught, ks_tally *tally, ks_error *err);

#endif
