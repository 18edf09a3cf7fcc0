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

/* The same, for a time that the run would rank with its own: if not, it fails with KS_BAD_INPUT. */
bool ks_toolchain_check(const ks_toolchain *toolchain, const ks_device_model *model,
                        const ks_origin *origin, ks_error *err);

#endif
