/* Chooses what times a sweep. One ranking must not mix CUPTI's times with those of events. */
#ifndef KS_SWEEP_TIMER_CHOICE_H
#define KS_SWEEP_TIMER_CHOICE_H

#include "base/observer.h"
#include "cluster/members.h"
#include "job/job.h"

/* *timer is at first that of the times which the file already has, if any. It stays unknown where
 * the first measurement is to decide. Fails if the job, the file and the nodes cannot agree. */
bool ks_choose_timer(const ks_job *job, const ks_cluster *cluster, const ks_observer *observer,
                     ks_timer *timer, ks_error *err);

#endif
