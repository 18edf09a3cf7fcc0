/* Whether NVRTC, each GPU and its driver can work together. These run on rank 0 alone. */
#ifndef KS_CLUSTER_GPU_FIT_H
#define KS_CLUSTER_GPU_FIT_H

#include "base/observer.h"
#include "cluster/members.h"

/* Fails, naming the first GPU that can run nothing of ours, and the remedy. `arch` is the one to
 * compile for, and `arch_where` the place that asks for it; both are NULL for each GPU's own. */
bool ks_check_gpu_fit(const ks_cluster *cluster, const char *arch, const char *arch_where,
                      ks_error *err);

/* A driver loads the cubins of a newer toolkit of its major version, but not that toolkit's PTX. */
void ks_warn_of_newer_ptx(const ks_cluster *cluster, const ks_observer *observer);

#endif
