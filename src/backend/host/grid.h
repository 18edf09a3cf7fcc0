/* Runs a grid of CUDA threads on the calling thread. */
#ifndef KS_BACKEND_HOST_GRID_H
#define KS_BACKEND_HOST_GRID_H

#include "backend/host/block.h"
#include "backend/info.h"

/* A recent GPU's, so that a job is refused here when it would be there. */
extern const ks_device_info ks_grid_limits;

/* Gives a module its services. Its launches will run on `block`, which must outlive it. */
void ks_grid_serve(ks_host_module *module, ks_block *block);

/* Unless all went well, it writes why to message, which holds KS_HOST_MESSAGE_BYTES. One grid runs
 * at a time in a process, and other threads' launches wait for it. */
ks_host_outcome ks_grid_run(const ks_host_launch *launch, char *message);

#endif
