#include "backend/cuda/inspect.h"

#include "base/embedded.h"

#include <stdlib.h>

enum { THREADS = 256, BLOCKS_PER_MULTIPROCESSOR = 8, COMPARISON_BATCH = 32 };

typedef struct {
    uint64_t checksums[KS_REGION_BATCH];
    ks_difference differences[COMPARISON_BATCH];
} results;

struct ks_gpu_checks {
    CUstream stream;
    uint64_t most_blocks;
    CUfunction poison, compare, checksum, gather;
    ks_gpu_aids aids;
    CUdeviceptr results;
    void *host_results; /* pinned */
};

ks_program ks_gpu_checks_program(ks_file *header)
{
    *header = (ks_file){.name = "checks.h", .text = ks_embedded("checks.h")};
    return (ks_program){.source = ks_embedded("checks.cu"),
                        .kernel = "ks_compare",
                        .headers = header,
                        .header_count = 1,
                        .backend = "cuda"};
}

ks_gpu_checks *ks_gpu_checks_load(ks_chain *chain, CUstream stream, const ks_device_info *gpu,
                                  ks_bytes binary)
{
    ks_gpu_checks checks = {.stream = stream,
                            .most_blocks = gpu->multiprocessors * BLOCKS_PER_MULTIPROCESSOR};
    CUmodule module = NULL;
    void *image = ks_copy(binary.data, binary.size); /* aligned */
    bool loaded = KS_CU(chain, cuModuleLoadDataEx, &module, image, 0, NULL, NULL) &&
                  KS_CU(chain, cuModuleGetFunction, &checks.poison, module, "ks_poison") &&
                  KS_CU(chain, cuModuleGetFunction, &checks.compare, module, "ks_compare") &&
                  KS_CU(chain, cuModuleGetFunction, &checks.checksum, module, "ks_checksum") &&
                  KS_CU(chain, cuModuleGetFunction, &checks.gather, module, "ks_gather") &&
                  KS_CU(chain, cuModuleGetFunction, &checks.aids.hold, module, "ks_hold") &&
                  KS_CU(chain, cuModuleGetFunction, &checks.aids.sweep, module, "ks_sweep") &&
                  KS_CU(chain, cuMemAlloc, &checks.results, sizeof(results)) &&
                  KS_CU(chain, cuMemHostAlloc, &checks.host_results, sizeof(results), 0);
    free(image);
    return loaded ? ks_copy(&checks, sizeof checks) : NULL;
}

ks_gpu_aids ks_gpu_aids_of(const ks_gpu_checks *checks)
{
    return checks->aids;
}

static bool start(ks_chain *chain, const ks_gpu_checks *checks, CUfunction kernel, uint64_t items,
                  size_t rows, void **arguments)
{
    unsigned blocks = (unsigned)KS_MIN(items / THREADS + 1, checks->most_blocks);
    return KS_CU(chain, cuLaunchKernel, kernel, blocks, (unsigned)rows, 1, THREADS, 1, 1, 0,
                 checks->stream, arguments, NULL);
}

ks_fault ks_gpu_poison(ks_gpu_checks *checks, const ks_comparison *comparison, ks_error *err)
{
    ks_chain chain = {.err = err};
    start(&chain, checks, checks->poison, comparison->count, 1, (void *[]){(void *)comparison});
    return chain.fault;
}

ks_fault ks_gpu_gather(ks_gpu_checks *checks, const ks_gathering *gathering, ks_error *err)
{
    ks_chain chain = {.err = err};
    start(&chain, checks, checks->gather, gathering->count, 1, (void *[]){(void *)gathering});
    return chain.fault;
}

/* Leaves the results of one batch in host_results. */
static bool inspect_batch(ks_chain *chain, ks_gpu_checks *checks, const ks_region *regions,
                          size_t region_count, const ks_comparison *comparisons,
                          size_t comparison_count)
{
    bool ok = KS_CU(chain, cuMemsetD8Async, checks->results, 0, sizeof(results), checks->stream);
    ks_region_batch batch = {0};
    uint64_t most_words = 0;
    for (size_t i = 0; i < region_count; i++) {
        batch.regions[i] = regions[i];
        most_words = KS_MAX(most_words, ks_check_word_count(regions[i]));
    }
    if (ok && region_count > 0)
        ok = start(chain, checks, checks->checksum, most_words, region_count,
                   (void *[]){&batch, &checks->results});
    for (size_t i = 0; ok && i < comparison_count; i++) {
        CUdeviceptr total =
            checks->results + offsetof(results, differences) + i * sizeof(ks_difference);
        ok = start(chain, checks, checks->compare, comparisons[i].count + comparisons[i].beyond, 1,
                   (void *[]){(void *)&comparisons[i], &total});
    }
    return ok &&
           KS_CU(chain, cuMemcpyDtoHAsync, checks->host_results, checks->results, sizeof(results),
                 checks->stream) &&
           KS_CU(chain, cuStreamSynchronize, checks->stream);
}

ks_fault ks_gpu_inspect(ks_gpu_checks *checks, const ks_inspection *all, ks_error *err)
{
    ks_chain chain = {.err = err};
    const results *found = checks->host_results;
    for (size_t r = 0, c = 0; r < all->region_count || c < all->comparison_count;) {
        size_t regions = KS_MIN(all->region_count - r, KS_REGION_BATCH);
        size_t comparisons = KS_MIN(all->comparison_count - c, COMPARISON_BATCH);
        if (!inspect_batch(&chain, checks, regions ? all->regions + r : NULL, regions,
                           comparisons ? all->comparisons + c : NULL, comparisons))
            break;
        for (size_t i = 0; i < regions; i++)
            all->checksums[r++] = found->checksums[i];
        for (size_t i = 0; i < comparisons; i++)
            all->differences[c++] = found->differences[i];
    }
    return chain.fault;
}
