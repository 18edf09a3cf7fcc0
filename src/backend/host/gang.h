/* Runs blocks that may wait for each other: one cluster, or the whole of a cooperative grid. */
#ifndef KS_BACKEND_HOST_GANG_H
#define KS_BACKEND_HOST_GANG_H

#include "backend/host/block.h"

/* Runs the clusters numbered from `first` on. The launch's cluster is 1 x 1 x 1 for none, and
 * `block` has begun the launch, with leave to pause. */
ks_host_outcome ks_gang_run(ks_block *block, const ks_host_launch *launch, size_t first,
                            size_t cluster_count, char *message);

void *ks_gang_map_shared(const void *address, unsigned rank); /* the service of that name */

#endif
