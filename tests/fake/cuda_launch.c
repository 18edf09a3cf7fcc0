/* Launches: which are refused, and what each kernel does. */
#include "backend/embed/checks.h"
#include "driver.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

/* The last argument of the kernel `scripted`. */
enum { ACT_RIGHT, ACT_WRONG, ACT_CRASH, ACT_HANG, ACT_IDLE, ACT_REFUSED, ACT_BREAK_GPU };
enum { PORTABLE_CLUSTER = 8, LARGEST_CLUSTER = 16 };

/* Returns whether this is one of ksweep's own kernels. */
static bool run_check(const char *name, unsigned rows, void **arguments)
{
    if (strcmp(name, "ks_checksum") == 0) {
        const ks_region_batch *batch = arguments[0];
        for (unsigned row = 0; row < rows; row++)
            for (ks_u64 i = 0; i < ks_check_word_count(batch->regions[row]); i++)
                (*(ks_u64 **)arguments[1])[row] += ks_check_word(batch->regions[row], i);
        return true;
    }
    if (strcmp(name, "ks_sweep") == 0)
        return true;
    bool compares = strcmp(name, "ks_compare") == 0;
    if (!compares && strcmp(name, "ks_poison") != 0)
        return false;
    const ks_comparison *comparison = arguments[0];
    for (ks_u64 i = 0; i < comparison->count + (compares ? comparison->beyond : 0); i++) {
        if (compares)
            ks_check_compare(comparison, i, *(ks_difference **)arguments[1]);
        else
            ks_check_poison(comparison, i);
    }
    return true;
}

static void spend(CUstream stream, double time_ms)
{
    static unsigned short seed[3] = {1, 2, 3};
    unsigned locked_mhz = fake_state_of(fake.gpu)->graphics_mhz;
    double noise = fake_number("FAKE_GPU_NOISE") * (2 * erand48(seed) - 1);
    fake_spend(stream, time_ms * fake_model_of(fake.gpu)->slowness * (1 + noise) *
                           (locked_mhz ? (double)FAKE_CLOCK_MHZ / locked_mhz : 1));
}

static CUresult crash_error(void)
{
    CUresult scripted = (CUresult)fake_number("FAKE_GPU_CRASH");
    return scripted ? scripted : CUDA_ERROR_ILLEGAL_ADDRESS;
}

/* scripted(float *out, const float *in, int n, float time_ms, int act) */
static CUresult run_script(CUstream stream, void **arguments)
{
    float *out = *(float **)arguments[0];
    const float *in = *(float **)arguments[1];
    int count = *(int *)arguments[2];
    int act = *(int *)arguments[4];
    if (act == ACT_REFUSED)
        return CUDA_ERROR_LAUNCH_OUT_OF_RESOURCES;
    bool is_wrong = act == ACT_WRONG || fake_miscounts();
    for (int i = 0; act != ACT_IDLE && i < count; i++)
        out[i] = in[i] + (is_wrong && i == count / 2 ? 1e6F : 1);
    if (act == ACT_CRASH || act == ACT_BREAK_GPU)
        fake.crash = act == ACT_CRASH ? crash_error() : CUDA_ERROR_UNKNOWN;
    fake.scripted_ms = *(float *)arguments[3];
    spend(stream, act == ACT_HANG ? INFINITY : fake.scripted_ms);
    return CUDA_SUCCESS;
}

static int threads_of(const CUlaunchConfig *config)
{
    return (int)(config->blockDimX * config->blockDimY * config->blockDimZ);
}

static const CUlaunchAttributeValue *find_attribute(const CUlaunchConfig *config,
                                                    CUlaunchAttributeID id)
{
    for (unsigned i = 0; i < config->numAttrs; i++)
        if (config->attrs[i].id == id)
            return &config->attrs[i].value;
    return NULL;
}

static int resident_blocks(CUfunction kernel, const CUlaunchConfig *config)
{
    int each = 0;
    cuOccupancyMaxActiveBlocksPerMultiprocessor(&each, kernel, threads_of(config), 0);
    return each * fake_model_of(fake.gpu)->multiprocessors;
}

static int largest_cluster(CUfunction kernel, const CUlaunchConfig *config)
{
    int allowed = kernel->allows_large_clusters ? LARGEST_CLUSTER : PORTABLE_CLUSTER;
    int resident = resident_blocks(kernel, config);
    return resident < allowed ? resident : allowed;
}

/* The blocks of a cluster: 1 with none, and 0 for one that is refused. */
static int cluster_blocks(CUfunction kernel, const CUlaunchConfig *config)
{
    const CUlaunchAttributeValue *given =
        find_attribute(config, CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION);
    const int *own = kernel->cluster;
    if (!given && !own[0])
        return 1;
    int x = given ? (int)given->clusterDim.x : own[0];
    int y = given ? (int)given->clusterDim.y : own[1];
    int z = given ? (int)given->clusterDim.z : own[2];
    bool fits = (!own[0] || (x == own[0] && y == own[1] && z == own[2])) &&
                config->gridDimX % x == 0 && config->gridDimY % y == 0 &&
                config->gridDimZ % z == 0 && x * y * z <= largest_cluster(kernel, config);
    return fits ? x * y * z : 0;
}

CUresult cuOccupancyMaxPotentialClusterSize(int *clusterSize, CUfunction func,
                                            const CUlaunchConfig *config)
{
    return FAKE_DO(*clusterSize = largest_cluster(func, config));
}

CUresult cuOccupancyMaxActiveClusters(int *numClusters, CUfunction func,
                                      const CUlaunchConfig *config)
{
    int blocks = cluster_blocks(func, config);
    return blocks ? FAKE_DO(*numClusters = resident_blocks(func, config) / blocks)
                  : CUDA_ERROR_INVALID_CLUSTER_SIZE;
}

static CUresult admit(CUfunction kernel, const CUlaunchConfig *config)
{
    uint64_t blocks = (uint64_t)config->gridDimX * config->gridDimY * config->gridDimZ;
    int shared_bytes = (int)config->sharedMemBytes;
    if (!blocks || !threads_of(config))
        return CUDA_ERROR_INVALID_VALUE;
    if (threads_of(config) > kernel->max_threads)
        return CUDA_ERROR_LAUNCH_OUT_OF_RESOURCES;
    if (shared_bytes > 0 && shared_bytes > kernel->max_dynamic_shared_bytes)
        return CUDA_ERROR_INVALID_VALUE;
    int cluster = cluster_blocks(kernel, config);
    if (!cluster)
        return CUDA_ERROR_INVALID_CLUSTER_SIZE;
    bool cooperates = find_attribute(config, CU_LAUNCH_ATTRIBUTE_COOPERATIVE);
    if (cooperates && blocks > (uint64_t)resident_blocks(kernel, config))
        return CUDA_ERROR_COOPERATIVE_LAUNCH_TOO_LARGE;
    if (cluster > 1 || cooperates)
        fake_log(fake.gpu, "launch cluster=%d,cooperative=%d", cluster, cooperates);
    return CUDA_SUCCESS;
}

static CUresult run(CUfunction kernel, const CUlaunchConfig *config, void **arguments)
{
    if (strcmp(kernel->name, "scripted") == 0)
        return run_script(config->hStream, arguments);
    if (strcmp(kernel->name, "ks_hold") == 0) {
        fake_hold(config->hStream, *(uint32_t **)arguments[0], *(uint32_t *)arguments[1]);
    } else if (run_check(kernel->name, config->gridDimY, arguments)) {
        fake_touch(config->hStream);
    } else {
        fake_log_call(kernel, config, arguments);
        fake_run_view_kernel(kernel->name, arguments);
        spend(config->hStream, threads_of(config) * 1e-3);
    }
    return CUDA_SUCCESS;
}

fake_tracer_type fake_tracer;

static CUresult launch(CUfunction kernel, const CUlaunchConfig *config, void **arguments)
{
    double start_ms = fake_clock_ms(config->hStream);
    CUresult result = admit(kernel, config);
    result = result ? result : run(kernel, config, arguments);
    if (result == CUDA_SUCCESS && fake_tracer)
        fake_tracer(kernel->name, config->hStream, start_ms, fake_clock_ms(config->hStream));
    if (result == CUDA_SUCCESS &&
        fake_number("CUDA_LAUNCH_BLOCKING") + fake_number("FAKE_GPU_PROFILED") > 0)
        result = cuStreamSynchronize(config->hStream);
    return result;
}

CUresult cuLaunchKernel(CUfunction f, unsigned gridDimX, unsigned gridDimY, unsigned gridDimZ,
                        unsigned blockDimX, unsigned blockDimY, unsigned blockDimZ,
                        unsigned sharedMemBytes, CUstream hStream, void **kernelParams,
                        void **extra)
{
    (void)extra;
    CUlaunchConfig config = {gridDimX,  gridDimY,       gridDimZ, blockDimX, blockDimY,
                             blockDimZ, sharedMemBytes, hStream,  NULL,      0};
    return FAKE_CALL(launch(f, &config, kernelParams));
}

CUresult cuLaunchKernelEx(const CUlaunchConfig *config, CUfunction f, void **kernelParams,
                          void **extra)
{
    (void)extra;
    return FAKE_CALL(launch(f, config, kernelParams));
}
