#include "backend/cuda/kernel.h"

#include <inttypes.h>

enum { WARP = 32, CLUSTER_ARCH = 90, PORTABLE_CLUSTER_BLOCKS = 8 };

typedef struct {
    uint32_t axes[3]; /* all 0 for none */
} cluster_shape;

static uint64_t volume_of(const uint32_t *axes)
{
    return (uint64_t)axes[0] * axes[1] * axes[2];
}

static int threads_of(const ks_device_step *step)
{
    return (int)volume_of(step->block);
}

/* 0 where the driver does not say. */
static int attribute_of(const ks_device_step *step, CUfunction_attribute attribute)
{
    int value = 0;
    return ks_cu.cuFuncGetAttribute(&value, attribute, step->kernel) == CUDA_SUCCESS ? value : 0;
}

/* Gives the cluster that the kernel's __cluster_dims__ demands. */
static bool read_declared(ks_chain *chain, const ks_device_info *gpu, const ks_device_step *step,
                          cluster_shape *shape)
{
    static const CUfunction_attribute axes[] = {CU_FUNC_ATTRIBUTE_REQUIRED_CLUSTER_WIDTH,
                                                CU_FUNC_ATTRIBUTE_REQUIRED_CLUSTER_HEIGHT,
                                                CU_FUNC_ATTRIBUTE_REQUIRED_CLUSTER_DEPTH};
    *shape = (cluster_shape){{0}};
    for (int axis = 0; axis < 3 && gpu->arch >= CLUSTER_ARCH; axis++) {
        int blocks = 0;
        if (!KS_CU(chain, cuFuncGetAttribute, &blocks, axes[axis], step->kernel))
            return false;
        if (axis == 0 && blocks == 0)
            break;
        shape->axes[axis] = (uint32_t)KS_MAX(blocks, 1);
    }
    return true;
}

bool ks_gpu_step_failed(ks_chain *chain, const ks_launch_order *order, size_t index)
{
    if (order->step_count > 1)
        ks_error_prefix(chain->err, "step %zu of %zu", index + 1, order->step_count);
    return false;
}

/* Static and dynamic shared memory may pass 48 KiB together only if a kernel opts in. Steps may
 * share a kernel, so its allowance is never lowered. */
static bool allow_shared_memory(ks_chain *chain, const ks_device_step *step)
{
    const CUfunction_attribute most = CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES;
    int allowed = 0;
    return step->shared_bytes == 0 ||
           (KS_CU(chain, cuFuncGetAttribute, &allowed, most, step->kernel) &&
            (step->shared_bytes <= (uint32_t)allowed ||
             KS_CU_TRY(chain, cuFuncSetAttribute, step->kernel, most, (int)step->shared_bytes)));
}

static bool allow_cluster(ks_chain *chain, const ks_device_info *gpu, const ks_device_step *step)
{
    if (gpu->arch < CLUSTER_ARCH && volume_of(step->cluster) > 1)
        return ks_chain_fail(
            chain, KS_FAULT_REFUSED,
            "clusters need sm_90 or later, and this GPU is sm_%d; remove `cluster`",
            (int)gpu->arch);
    cluster_shape declared;
    return read_declared(chain, gpu, step, &declared) &&
           (KS_MAX(volume_of(step->cluster), volume_of(declared.axes)) <= PORTABLE_CLUSTER_BLOCKS ||
            KS_CU_TRY(chain, cuFuncSetAttribute, step->kernel,
                      CU_FUNC_ATTRIBUTE_NON_PORTABLE_CLUSTER_SIZE_ALLOWED, 1));
}

bool ks_gpu_kernel_prepare(ks_chain *chain, const ks_device_info *gpu, const ks_launch_order *order,
                           size_t index)
{
    const ks_device_step *step = &order->steps[index];
    return (allow_shared_memory(chain, step) && allow_cluster(chain, gpu, step)) ||
           ks_gpu_step_failed(chain, order, index);
}

/* `attributes` has room for three. */
static CUlaunchConfig configure(const ks_device_info *gpu, const ks_device_step *step,
                                CUstream stream, CUlaunchAttribute *attributes)
{
    unsigned count = 0;
    if (step->cluster[0] && gpu->arch >= CLUSTER_ARCH)
        attributes[count++] = (CUlaunchAttribute){
            .id = CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION,
            .value.clusterDim = {step->cluster[0], step->cluster[1], step->cluster[2]}};
    if (count && step->spreads_clusters)
        attributes[count++] = (CUlaunchAttribute){
            .id = CU_LAUNCH_ATTRIBUTE_CLUSTER_SCHEDULING_POLICY_PREFERENCE,
            .value.clusterSchedulingPolicyPreference = CU_CLUSTER_SCHEDULING_POLICY_SPREAD};
    if (step->cooperative)
        attributes[count++] =
            (CUlaunchAttribute){.id = CU_LAUNCH_ATTRIBUTE_COOPERATIVE, .value.cooperative = 1};
    return (CUlaunchConfig){.gridDimX = step->grid[0],
                            .gridDimY = step->grid[1],
                            .gridDimZ = step->grid[2],
                            .blockDimX = step->block[0],
                            .blockDimY = step->block[1],
                            .blockDimZ = step->block[2],
                            .sharedMemBytes = step->shared_bytes,
                            .hStream = stream,
                            .attrs = count ? attributes : NULL,
                            .numAttrs = count};
}

/* Each of these adds its reason to err, if it has one, and says whether it had. */

static bool explain_block(const ks_device_step *step, ks_error *err)
{
    int most = attribute_of(step, CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK);
    if (most == 0 || threads_of(step) <= most)
        return false;
    ks_error_append(
        err,
        ": with %d registers a thread and its launch bounds, a block may have %d threads, not %d",
        attribute_of(step, CU_FUNC_ATTRIBUTE_NUM_REGS), most, threads_of(step));
    return true;
}

static bool explain_mismatch(const ks_device_step *step, const uint32_t *declared, ks_error *err)
{
    const uint32_t *given = step->cluster;
    if (!given[0] && !declared[0] &&
        attribute_of(step, CU_FUNC_ATTRIBUTE_CLUSTER_SIZE_MUST_BE_SET)) {
        ks_error_append(err, ": the kernel must be launched in clusters; give it `cluster`");
        return true;
    }
    if (!given[0] || !declared[0] ||
        (given[0] == declared[0] && given[1] == declared[1] && given[2] == declared[2]))
        return false;
    ks_error_append(err,
                    ": the kernel has __cluster_dims__(%u, %u, %u), not %u x %u x %u; remove "
                    "`cluster`, or make it the same",
                    declared[0], declared[1], declared[2], given[0], given[1], given[2]);
    return true;
}

static bool explain_cluster(const ks_device_step *step, const uint32_t *cluster,
                            const CUlaunchConfig *config, ks_error *err)
{
    if (!volume_of(cluster))
        return false;
    const uint32_t *grid = step->grid;
    if (grid[0] % cluster[0] || grid[1] % cluster[1] || grid[2] % cluster[2]) {
        ks_error_append(err,
                        ": a grid of %u x %u x %u blocks is not made of whole clusters of %u x %u "
                        "x %u; round the grid up",
                        grid[0], grid[1], grid[2], cluster[0], cluster[1], cluster[2]);
        return true;
    }
    int most = 0;
    if (ks_cu.cuOccupancyMaxPotentialClusterSize(&most, step->kernel, config) != CUDA_SUCCESS)
        most = 0;
    bool too_large = most > 0 && volume_of(cluster) > (uint64_t)most;
    if (too_large)
        ks_error_append(err, ": a cluster may have %d of these blocks, not %" PRIu64, most,
                        volume_of(cluster));
    else if (!step->cooperative)
        ks_error_append(err,
                        ": the GPU has no place for a cluster of %" PRIu64 " blocks, each of %d "
                        "threads and %u bytes of dynamic shared memory",
                        volume_of(cluster), threads_of(step), step->shared_bytes);
    else
        return false;
    ks_error_append(err, "; make the cluster or its blocks smaller");
    return true;
}

static void explain_cooperation(const ks_device_info *gpu, const ks_device_step *step,
                                uint64_t cluster_blocks, const CUlaunchConfig *config,
                                ks_error *err)
{
    int count = 0;
    CUresult result = cluster_blocks > 1
                          ? ks_cu.cuOccupancyMaxActiveClusters(&count, step->kernel, config)
                          : ks_cu.cuOccupancyMaxActiveBlocksPerMultiprocessor(
                                &count, step->kernel, threads_of(step), step->shared_bytes);
    uint64_t most = count * (cluster_blocks > 1 ? cluster_blocks : (uint64_t)gpu->multiprocessors);
    if (result == CUDA_SUCCESS && volume_of(step->grid) > most)
        ks_error_append(err,
                        ": a cooperative grid must be on the GPU all at once, and its %d "
                        "multiprocessors hold %" PRIu64 " of these blocks, not %" PRIu64
                        "; size the grid by `multiprocessors`",
                        (int)gpu->multiprocessors, most, volume_of(step->grid));
}

static void explain_refusal(const ks_device_info *gpu, const ks_device_step *step,
                            const CUlaunchConfig *config, ks_error *err)
{
    ks_error ignored;
    cluster_shape declared;
    if (explain_block(step, err) ||
        !read_declared(&(ks_chain){.err = &ignored}, gpu, step, &declared))
        return;
    const uint32_t *cluster = step->cluster[0] ? step->cluster : declared.axes;
    if (!explain_mismatch(step, declared.axes, err) &&
        !explain_cluster(step, cluster, config, err) && step->cooperative)
        explain_cooperation(gpu, step, volume_of(cluster), config, err);
}

bool ks_gpu_kernel_start(ks_chain *chain, const ks_device_info *gpu, const ks_launch_order *order,
                         size_t index, CUstream stream)
{
    const ks_device_step *s = &order->steps[index];
    CUlaunchAttribute attributes[3];
    CUlaunchConfig config = configure(gpu, s, stream, attributes);
    if (config.numAttrs ? KS_CU_TRY(chain, cuLaunchKernelEx, &config, s->kernel, s->arguments, NULL)
                        : KS_CU_TRY(chain, cuLaunchKernel, s->kernel, s->grid[0], s->grid[1],
                                    s->grid[2], s->block[0], s->block[1], s->block[2],
                                    s->shared_bytes, stream, s->arguments, NULL))
        return true;
    if (chain->fault != KS_FAULT_REFUSED)
        return false; /* it may be the news of an earlier step's crash */
    explain_refusal(gpu, s, &config, chain->err);
    return ks_gpu_step_failed(chain, order, index);
}

bool ks_gpu_kernel_residents(ks_chain *chain, const ks_device_info *gpu, const ks_device_step *step,
                             int *threads)
{
    int blocks = 0;
    CUresult result = ks_cu.cuOccupancyMaxActiveBlocksPerMultiprocessor(
        &blocks, step->kernel, threads_of(step), step->shared_bytes);
    *threads = result == CUDA_SUCCESS ? blocks * ((threads_of(step) + WARP - 1) / WARP) * WARP : 0;
    /* The question names no cluster, so a kernel that insists on one need not get an answer. */
    return (result != CUDA_SUCCESS && gpu->arch >= CLUSTER_ARCH &&
            attribute_of(step, CU_FUNC_ATTRIBUTE_CLUSTER_SIZE_MUST_BE_SET)) ||
           ks_driver_check(chain, result, "cuOccupancyMaxActiveBlocksPerMultiprocessor", false);
}
