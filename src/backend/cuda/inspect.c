/* Launches the kernels of embed/checks.cu, so that no output has to leave the GPU. */
#include "backend/cuda/gpu.h"
#include "base/memory.h"

#include <stdlib.h>

enum { THREADS = 256, BLOCKS_PER_MULTIPROCESSOR = 8, COMPARISON_BATCH = 32 };

typedef struct {
    uint64_t checksums[KS_REGION_BATCH];
    ks_difference differences[COMPARISON_BATCH];
} results;

_Static_assert(sizeof(results) <= KS_GPU_RESULT_BYTES, "the results must fit their buffer");

ks_fault ks_gpu_load_checks(ks_device *gpu, ks_bytes binary, ks_error *err)
{
    ks_chain chain = {.err = err};
    CUmodule module = NULL;
    void *image = ks_copy(binary.data, binary.size); /* aligned */
    bool loaded = KS_CU(&chain, cuModuleLoadDataEx, &module, image, 0, NULL, NULL) &&
                  KS_CU(&chain, cuModuleGetFunction, &gpu->poison, module, "ks_poison") &&
                  KS_CU(&chain, cuModuleGetFunction, &gpu->compare, module, "ks_compare") &&
                  KS_CU(&chain, cuModuleGetFunction, &gpu->checksum, module, "ks_checksum") &&
                  KS_CU(&chain, cuMemAlloc, &gpu->results, KS_GPU_RESULT_BYTES) &&
                  KS_CU(&chain, cuMemHostAlloc, &gpu->host_results, KS_GPU_RESULT_BYTES, 0);
    free(image);
    return loaded ? KS_FAULT_NONE : chain.fault;
}

static bool start(ks_chain *chain, const ks_device *gpu, CUfunction kernel, uint64_t items,
                  size_t rows, void **arguments)
{
    uint64_t most = (uint64_t)gpu->info.multiprocessors * BLOCKS_PER_MULTIPROCESSOR;
    unsigned blocks = (unsigned)KS_MIN(items / THREADS + 1, most);
    return KS_CU(chain, cuLaunchKernel, kernel, blocks, (unsigned)rows, 1, THREADS, 1, 1, 0,
                 gpu->stream, arguments, NULL);
}

ks_fault ks_gpu_poison(ks_device *gpu, const ks_comparison *comparison, ks_error *err)
{
    ks_chain chain = {.err = err};
    start(&chain, gpu, gpu->poison, comparison->count, 1, (void *[]){(void *)comparison});
    return chain.fault;
}

/* Leaves the results of one batch in host_results. */
static bool inspect_batch(ks_chain *chain, ks_device *gpu, const ks_region *regions,
                          size_t region_count, const ks_comparison *comparisons,
                          size_t comparison_count)
{
    bool ok = KS_CU(chain, cuMemsetD8Async, gpu->results, 0, sizeof(results), gpu->stream);
    ks_region_batch batch = {0};
    uint64_t most_words = 0;
    for (size_t i = 0; i < region_count; i++) {
        batch.regions[i] = regions[i];
        most_words = KS_MAX(most_words, ks_check_word_count(regions[i]));
    }
    if (ok && region_count > 0)
        ok = start(chain, gpu, gpu->checksum, most_words, region_count,
                   (void *[]){&batch, &gpu->results});
    for (size_t i = 0; ok && i < comparison_count; i++) {
        CUdeviceptr total =
            gpu->results + offsetof(results, differences) + i * sizeof(ks_difference);
        ok = start(chain, gpu, gpu->compare, comparisons[i].count, 1,
                   (void *[]){(void *)&comparisons[i], &total});
    }
    return ok &&
           KS_CU(chain, cuMemcpyDtoHAsync, gpu->host_results, gpu->results, sizeof(results),
                 gpu->stream) &&
           KS_CU(chain, cuStreamSynchronize, gpu->stream);
}

ks_fault ks_gpu_inspect(ks_device *gpu, const ks_region *regions, size_t region_count,
                        uint64_t *checksums, const ks_comparison *comparisons,
                        size_t comparison_count, ks_difference *differences, ks_error *err)
{
    ks_chain chain = {.err = err};
    const results *found = gpu->host_results;
    for (size_t r = 0, c = 0; r < region_count || c < comparison_count;) {
        size_t regions_now = KS_MIN(region_count - r, KS_REGION_BATCH);
        size_t comparisons_now = KS_MIN(comparison_count - c, COMPARISON_BATCH);
        if (!inspect_batch(&chain, gpu, regions_now ? regions + r : NULL, regions_now,
                           comparisons_now ? comparisons + c : NULL, comparisons_now))
            break;
        for (size_t i = 0; i < regions_now; i++)
            checksums[r++] = found->checksums[i];
        for (size_t i = 0; i < comparisons_now; i++)
            differences[c++] = found->differences[i];
    }
    return chain.fault;
}
