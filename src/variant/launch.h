/* A launch rule made concrete. */
#ifndef KS_VARIANT_LAUNCH_H
#define KS_VARIANT_LAUNCH_H

#include "job/job.h"
#include "variant/artifact.h"

typedef struct {
    int64_t grid[3], block[3];
    int64_t shared_bytes;
    int64_t cluster[3];                    /* in blocks; all 0 when the job asks for none */
    int64_t cooperative, spreads_clusters; /* 0 or 1 */
} ks_launch;

bool ks_launch_eval(const ks_launch_rule *rule, const ks_value *slots, ks_arena *scratch,
                    ks_launch *launch, ks_error *err);

/* The launch, with the block and shared memory of a compiler that chooses them. */
ks_launch ks_launch_as_compiled(ks_launch launch, ks_launch_needs needs);

/* The same as the device gets it: with a cluster for each item of the grid, where the compiler has
 * spread a program over several blocks. */
ks_launch ks_launch_in_blocks(ks_launch launch, ks_launch_needs needs);

/* Whether a parameter or constant reaches the launch. */
bool ks_launch_uses(const ks_launch_rule *rule, size_t slot);

#endif
