/* Carries out a plan once in this process, for a profiler or a debugger to watch. Each array is an
 * allocation of exactly its size, and nothing is launched but the plan's own steps. */
#ifndef KS_RUNNER_SINGLE_LAUNCH_H
#define KS_RUNNER_SINGLE_LAUNCH_H

#include "backend/backend.h"
#include "variant/plan.h"

/* Every fault is KS_FAILED. There is no deadline, and a crash on the CPU ends the process.
 * `announce` is called just before the launch, unless it is NULL. */
bool ks_launch_once(const ks_backend *backend, const ks_device_info *info, const ks_plan *plan,
                    void (*announce)(void), ks_error *err);

#endif
