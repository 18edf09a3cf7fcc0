/* How this run builds its variants, set against how the rows of an earlier one were built. */
#ifndef KS_SWEEP_TOOLCHAIN_H
#define KS_SWEEP_TOOLCHAIN_H

#include "store/origin.h"
#include "sweep/lanes.h"

typedef struct {
    const ks_job *job;
    const char *compilers; /* as the cluster has them */
    bool needs_nvcc, needs_own_arch;
} ks_toolchain;

ks_toolchain ks_toolchain_of(const ks_job *job, const char *compilers); /* borrows both */

/* Whether this run, on that model, would build the row as it was built. */
bool ks_toolchain_built(const ks_toolchain *toolchain, const ks_device_model *model,
                        const ks_origin *origin);

/* Fails with KS_BAD_INPUT if the file at `path` has a time that the run would rank with its own,
 * but built otherwise. It changes nothing, and leaves all other faults to the store. If there
 * is such a time, *timer is set to what would have taken it on a GPU. */
bool ks_toolchain_check_file(const ks_toolchain *toolchain, const ks_lanes *lanes,
                             const ks_manifest *manifest, const char *path, ks_timer *timer,
                             ks_error *err);

#endif
