/* The clock keeper: a child that sets a GPU's clocks and power limit, and puts them back when its
 * rank goes, however that happens. It runs no kernels, so nothing has cause to kill it. */
#ifndef KS_RUNNER_CLOCK_KEEPER_H
#define KS_RUNNER_CLOCK_KEEPER_H

#include "variant/clocks.h"

#define KS_CLOCKS_ROLE "--clocks-child"

typedef struct ks_clock_keeper ks_clock_keeper;

ks_clock_keeper *ks_clock_keeper_create(const char *uuid, ks_error *err);
void ks_clock_keeper_destroy(ks_clock_keeper *keeper); /* waits for it; accepts NULL */

/* Waits. The error is KS_FAILED when the GPU refuses these values, and KS_BAD_INPUT when none can
 * be set: without the privilege, say. */
bool ks_clock_keeper_set(ks_clock_keeper *keeper, ks_clocks clocks, ks_error *err);

/* The argument is the GPU's UUID. */
int ks_clocks_main(int argc, char **argv);

#endif
