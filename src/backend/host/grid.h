/* Runs a grid of CUDA threads on the calling thread. */
#ifndef KS_BACKEND_HOST_GRID_H
#define KS_BACKEND_HOST_GRID_H

#include "backend/backend.h"
#include "backend/host/embed/host/abi.h"

typedef struct ks_grid ks_grid; /* the threads' stacks, kept from launch to launch */

ks_grid *ks_grid_create(void);
void ks_grid_destroy(ks_grid *grid); /* accepts NULL */

/* The step, whose kernel is a ks_host_entry, must be within the device's limits. One grid runs at
 * a time in a process. */
ks_fault ks_grid_run(ks_grid *grid, const ks_device_step *step, ks_error *err);

#endif
