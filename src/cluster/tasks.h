/* How many copies of this program a launcher has started, as its variables tell. */
#ifndef KS_CLUSTER_TASKS_H
#define KS_CLUSTER_TASKS_H

#include "base/error.h"

/* Whether there may be others, and our MPI may find them. */
bool ks_tasks_need_mpi(void);

/* Fails, with the remedy, if MPI has found a single rank where several copies were started. Each of
 * them would take the whole run for its own. */
bool ks_tasks_check(int world_size, ks_error *err);

#endif
