/* What a solution launched: its kernels, whose they are, and their PTX. */
#ifndef KS_RUNNER_MODULES_KERNELS_H
#define KS_RUNNER_MODULES_KERNELS_H

#include "runner/modules/processes.h"
#include "variant/row.h"

/* Gives the row its launches, its own_share, its PTX, and the facts of its slowest own kernel. */
bool ks_describe_kernels(ks_judging *judging, ks_process *solution, const ks_sighting *sighting,
                         ks_row *row);

#endif
