/* The coordinator, on rank 0. It leases the pipeline's compiles and measurements to the workers,
 * follows which of them still work, and stops them all at the end. It never waits. */
#ifndef KS_SWEEP_COORDINATOR_H
#define KS_SWEEP_COORDINATOR_H

#include "cluster/members.h"
#include "sweep/options.h"
#include "sweep/prepared_job.h"

#include <poll.h>

typedef struct ks_coordinator ks_coordinator;

/* Opens or resumes the file. Borrows all it is given. A failure here, as later, makes it stop the
 * workers and comes out of ks_coordinator_finish. */
ks_coordinator *ks_coordinator_create(const ks_cluster *cluster, const ks_prepared_job *job,
                                      const ks_sweep_options *options, const ks_observer *observer);

void ks_coordinator_receive(ks_coordinator *coordinator, const ks_message *message);

/* Does a few milliseconds' work at most, and says how long it can rest if no message comes. */
double ks_coordinator_step(ks_coordinator *coordinator);

struct pollfd ks_coordinator_pollfd(const ks_coordinator *coordinator); /* ends that rest too */
bool ks_coordinator_is_over(const ks_coordinator *coordinator);

/* Publishes the file, and frees the coordinator. */
bool ks_coordinator_finish(ks_coordinator *coordinator, ks_tally *tally, ks_error *err);

#endif
