/* The coordinator, on rank 0. It opens as many of the jobs as keep the ranks busy, follows which
 * ranks still work, and stops them all at the end. It waits only to open a job's file. */
#ifndef KS_SWEEP_COORDINATOR_H
#define KS_SWEEP_COORDINATOR_H

#include "sweep/job_run.h"

typedef struct ks_coordinator ks_coordinator;

/* Borrows all it is given. The jobs begin in order, and must agree on compile_only and silence_s.
 * One that fails leaves the others alone, and one that has already begun is passed over. */
ks_coordinator *ks_coordinator_create(const ks_cluster *cluster, ks_sweep_job *const *jobs,
                                      size_t job_count, const ks_observer *observer);

void ks_coordinator_receive(ks_coordinator *coordinator, const ks_message *message);

/* Does a few milliseconds' work for each job, and says how long it can rest if no message comes. */
double ks_coordinator_step(ks_coordinator *coordinator);

struct pollfd ks_coordinator_pollfd(const ks_coordinator *coordinator); /* ends that rest too */
bool ks_coordinator_is_over(const ks_coordinator *coordinator);

/* Frees it. Fails if a signal or a rank has halted all the jobs, of which some may not have begun.
 * *abandon says that some rank no longer answers, so that MPI cannot be left in the usual way. */
bool ks_coordinator_finish(ks_coordinator *coordinator, bool *abandon, ks_error *err);

#endif
