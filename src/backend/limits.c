#include "backend/limits.h"

#include <inttypes.h>

enum { FIRST_ARCH_WITH_CLUSTERS = 90, MAX_CLUSTER_BLOCKS = 16 };

/* An architecture that is not listed gets the largest: the GPU has the last word. */
static int64_t shared_kib_of(int64_t arch)
{
    static const struct {
        int64_t arch, kib;
    } known[] = {{70, 96}, {72, 96}, {75, 64}, {80, 163}, {86, 99}, {87, 163}, {89, 99}, {120, 99}};
    for (size_t i = 0; i < KS_COUNT(known); i++)
        if (known[i].arch == arch)
            return known[i].kib;
    return arch < 70 ? 48 : 227;
}

ks_device_info ks_limits_of_arch(int64_t arch)
{
    return (ks_device_info){.arch = arch,
                            .max_threads_per_block = 1024,
                            .max_block = {1024, 1024, 64},
                            .max_grid = {INT32_MAX, 65535, 65535},
                            .max_shared_bytes = shared_kib_of(arch) * 1024};
}

static bool shape_fits(const char *what, const int64_t *shape, const int64_t *most, ks_error *why)
{
    for (int axis = 0; axis < 3; axis++)
        if (shape[axis] < 1 || shape[axis] > most[axis])
            return ks_fail(why, KS_BAD_INPUT,
                           "the %s is %" PRId64 " in %c, where the device takes 1 to %" PRId64,
                           what, shape[axis], "xyz"[axis], most[axis]);
    return true;
}

static bool cluster_fits(const ks_launch *launch, const ks_device_info *device, ks_error *why)
{
    static const int64_t most[] = {MAX_CLUSTER_BLOCKS, MAX_CLUSTER_BLOCKS, MAX_CLUSTER_BLOCKS};
    const int64_t *cluster = launch->cluster;
    if (device->arch > 0 && device->arch < FIRST_ARCH_WITH_CLUSTERS)
        return ks_fail(why, KS_BAD_INPUT, "clusters need sm_90 or later, and this is sm_%" PRId64,
                       device->arch);
    if (!shape_fits("cluster", cluster, most, why))
        return false;
    if (cluster[0] * cluster[1] * cluster[2] > MAX_CLUSTER_BLOCKS)
        return ks_fail(why, KS_BAD_INPUT,
                       "the cluster has %" PRId64 " blocks, where no GPU takes over %d",
                       cluster[0] * cluster[1] * cluster[2], MAX_CLUSTER_BLOCKS);
    for (int axis = 0; axis < 3; axis++)
        if (launch->grid[axis] % cluster[axis])
            return ks_fail(why, KS_BAD_INPUT,
                           "the grid is %" PRId64 " in %c, which the cluster's %" PRId64
                           " does not divide; round the grid up to a multiple of the cluster",
                           launch->grid[axis], "xyz"[axis], cluster[axis]);
    return true;
}

bool ks_launch_fits(const ks_launch *launch, int64_t static_shared_bytes,
                    const ks_device_info *device, ks_error *why)
{
    if (!shape_fits("block", launch->block, device->max_block, why) ||
        !shape_fits("grid", launch->grid, device->max_grid, why) ||
        (launch->cluster[0] && !cluster_fits(launch, device, why)))
        return false;
    int64_t threads = launch->block[0] * launch->block[1] * launch->block[2];
    if (threads > device->max_threads_per_block)
        return ks_fail(why, KS_BAD_INPUT,
                       "the block has %" PRId64 " threads, where the device takes %" PRId64,
                       threads, device->max_threads_per_block);
    if (launch->shared_bytes < 0 ||
        launch->shared_bytes > device->max_shared_bytes - static_shared_bytes)
        return ks_fail(why, KS_BAD_INPUT,
                       "%" PRId64 " bytes of dynamic shared memory, where the device has %" PRId64
                       " left",
                       launch->shared_bytes, device->max_shared_bytes - static_shared_bytes);
    return true;
}
