/* Runs a grid of CUDA threads on the calling thread. */
#ifndef KS_BACKEND_HOST_GRID_H
#define KS_BACKEND_HOST_GRID_H

#include "backend/backend.h"
#include "compiler/embed/host/abi.h"

typedef struct ks_grid ks_grid; /* the threads' stacks, kept from launch to launch */

ks_grid *ks_grid_create(void);
void ks_grid_destroy(ks_grid *grid); /* accepts NULL */

/* The order must be within the device's limits. One grid runs at a time in a process. */
ks_fault ks_grid_run(ks_grid *grid, ks_host_module *module, const ks_launch_order *order,
                     ks_error *err);

#endif
