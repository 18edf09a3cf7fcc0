/* The worker on each rank: it hands the orders of rank 0, and of its team's lead, to its compilers
 * and its runner, and sends back what comes of them. It runs no user code itself, and never blocks.
 */
#ifndef KS_SWEEP_WORKER_H
#define KS_SWEEP_WORKER_H

#include "cluster/rank_setup.h"

typedef struct ks_worker ks_worker;

/* Borrows cluster, and takes over children. */
ks_worker *ks_worker_create(const ks_cluster *cluster, ks_children children);
void ks_worker_destroy(ks_worker *worker); /* accepts NULL */

/* Takes a COMPILE, MEASURE, JOIN or STOP. */
void ks_worker_receive(ks_worker *worker, const ks_message *message);

/* Collects from the children. `caught` is a signal to pass on, or 0. */
void ks_worker_step(ks_worker *worker, int caught);

/* Sleeps until a child has news, `other` is ready, a signal comes, or wait_s has passed. */
void ks_worker_wait(ks_worker *worker, struct pollfd other, double wait_s);

#endif
