#include "backend/host/grid.h"

#include "backend/host/gang.h"
#include "base/memory.h"

#include <pthread.h>
#include <stdio.h>
#include <string.h>

#define refuse(outcome, message, ...)                                                              \
    (snprintf(message, KS_HOST_MESSAGE_BYTES, __VA_ARGS__), outcome)

/* A cooperative grid may be as large as on a large GPU, so that one of a fixed size runs here. */
enum { COOPERATING_MULTIPROCESSORS = 132, MAX_CLUSTER_BLOCKS = 16 };

const ks_device_info ks_grid_limits = {
    .kind = "host",
    .multiprocessors = KS_HOST_MULTIPROCESSORS,
    .max_threads_per_block = KS_HOST_MAX_THREADS,
    .max_block = {1024, 1024, 64},
    .max_grid = {INT32_MAX, 65535, 65535},
    .max_shared_bytes = KS_HOST_MAX_SHARED_BYTES,
};

static pthread_mutex_t running = PTHREAD_MUTEX_INITIALIZER;
static _Thread_local bool in_kernel;

static size_t volume(ks_host_xyz size)
{
    return (size_t)size.x * size.y * size.z;
}

static bool fits(ks_host_xyz size, const int64_t *most)
{
    return size.x >= 1 && size.y >= 1 && size.z >= 1 && size.x <= most[0] && size.y <= most[1] &&
           size.z <= most[2];
}

static size_t most_cooperating_blocks(const ks_host_launch *launch)
{
    size_t by_threads = KS_HOST_RESIDENT_THREADS / ((volume(launch->block) + 31) / 32 * 32);
    size_t by_memory = KS_HOST_RESIDENT_SHARED_BYTES / (launch->shared_bytes + 1024);
    return COOPERATING_MULTIPROCESSORS *
           KS_MIN(KS_MIN(by_threads, by_memory), (size_t)KS_HOST_RESIDENT_BLOCKS);
}

static ks_host_outcome check(const ks_host_launch *launch, char *message)
{
    static const int64_t max_cluster[] = {MAX_CLUSTER_BLOCKS, MAX_CLUSTER_BLOCKS,
                                          MAX_CLUSTER_BLOCKS};
    ks_host_xyz grid = launch->grid, cluster = launch->cluster;
    if (!fits(grid, ks_grid_limits.max_grid) || !fits(launch->block, ks_grid_limits.max_block) ||
        volume(launch->block) > KS_HOST_MAX_THREADS)
        return refuse(KS_HOST_BAD_SHAPE, message, "the grid or block is past the device's limits");
    if (launch->shared_bytes > KS_HOST_MAX_SHARED_BYTES)
        return refuse(KS_HOST_BAD_VALUE, message, "the shared memory is past the device's limits");
    if (!fits(cluster, max_cluster) || volume(cluster) > MAX_CLUSTER_BLOCKS || grid.x % cluster.x ||
        grid.y % cluster.y || grid.z % cluster.z)
        return refuse(KS_HOST_BAD_CLUSTER, message,
                      "a cluster of %u x %u x %u must divide the grid, and have at most %d blocks",
                      cluster.x, cluster.y, cluster.z, MAX_CLUSTER_BLOCKS);
    if (launch->is_cooperative && volume(grid) > most_cooperating_blocks(launch))
        return refuse(KS_HOST_BAD_COOPERATION, message,
                      "too many blocks in a cooperative launch: %zu, where %zu can run at once",
                      volume(grid), most_cooperating_blocks(launch));
    return KS_HOST_DONE;
}

static ks_host_outcome run_one_by_one(ks_block *block, const ks_host_launch *launch)
{
    ks_host_module *module = launch->module;
    for (unsigned z = 0; z < launch->grid.z; z++) {
        for (unsigned y = 0; y < launch->grid.y; y++) {
            for (unsigned x = 0; x < launch->grid.x; x++) {
                *module->block_index = (ks_host_xyz){x, y, z};
                for (unsigned i = 0; i < module->shared_count; i++)
                    memset(module->shared[i].address, KS_HOST_POISON, module->shared[i].bytes);
                if (module->dynamic_shared)
                    memset(module->dynamic_shared, KS_HOST_POISON, launch->shared_bytes);
                if (ks_block_start(block) == KS_BLOCK_STOPPED)
                    return ks_block_outcome(block);
            }
        }
    }
    return KS_HOST_DONE;
}

static ks_host_outcome run_blocks(ks_host_launch launch, char *message)
{
    if (!launch.cluster.x && !launch.cluster.y && !launch.cluster.z)
        launch.cluster = (ks_host_xyz){1, 1, 1};
    ks_host_outcome outcome = check(&launch, message);
    if (outcome)
        return outcome;
    ks_host_module *module = launch.module;
    *module->block_size = launch.block;
    *module->grid_size = launch.grid;
    module->cluster_size = launch.cluster;
    module->is_cooperative = launch.is_cooperative;
    module->arguments = launch.arguments;

    bool together = launch.is_cooperative || volume(launch.cluster) > 1;
    ks_block_begin(module->block, &launch, together, message);
    if (!together)
        return run_one_by_one(module->block, &launch);
    size_t clusters = volume(launch.grid) / volume(launch.cluster);
    size_t at_once = launch.is_cooperative ? clusters : 1;
    for (size_t first = 0; first < clusters && !outcome; first += at_once)
        outcome = ks_gang_run(module->block, &launch, first, at_once, message);
    return outcome;
}

/* A kernel tells of its __cluster_dims__ as its first thread starts. */
static ks_host_outcome run_in_own_clusters(ks_host_launch launch, char *message)
{
    ks_host_outcome outcome = run_blocks(launch, message);
    if (outcome == KS_HOST_OTHER_CLUSTER && !launch.cluster.x) {
        launch.cluster = launch.module->cluster_size;
        outcome = run_blocks(launch, message);
    }
    return outcome == KS_HOST_OTHER_CLUSTER ? KS_HOST_BAD_CLUSTER : outcome;
}

static ks_host_outcome check_dynamic_shared(const ks_host_launch *launch, char *message)
{
    const unsigned char *bytes = launch->module->dynamic_shared;
    size_t at = launch->shared_bytes;
    if (!bytes || at == KS_HOST_MAX_SHARED_BYTES ||
        (bytes[at] == KS_HOST_POISON &&
         memcmp(bytes + at, bytes + at + 1, KS_HOST_MAX_SHARED_BYTES - at - 1) == 0))
        return KS_HOST_DONE;
    while (bytes[at] == KS_HOST_POISON)
        at++;
    return refuse(KS_HOST_CRASHED, message,
                  "the kernel wrote byte %zu of dynamic shared memory, but shared_bytes is %lu", at,
                  launch->shared_bytes);
}

ks_host_outcome ks_grid_run(const ks_host_launch *launch, char *message)
{
    pthread_mutex_lock(&running);
    if (launch->module->dynamic_shared)
        memset(launch->module->dynamic_shared, KS_HOST_POISON, KS_HOST_MAX_SHARED_BYTES);
    in_kernel = true;
    ks_host_outcome outcome = run_in_own_clusters(*launch, message);
    in_kernel = false;
    if (!outcome)
        outcome = check_dynamic_shared(launch, message);
    pthread_mutex_unlock(&running);
    return outcome;
}

static int is_in_kernel(void)
{
    return in_kernel;
}

void ks_grid_serve(ks_host_module *module, ks_block *block)
{
    module->block = block;
    module->services = (ks_host_services){
        .map_shared = ks_gang_map_shared, .launch = ks_grid_run, .is_in_kernel = is_in_kernel};
    ks_block_serve(&module->services);
}
