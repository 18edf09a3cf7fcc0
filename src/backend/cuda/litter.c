#include "backend/cuda/litter.h"

#include "backend/cuda/driver.h"
#include "process/census.h"

#include <string.h>

enum { DEVICE_BYTES, HOST_BYTES, THREADS, DESCRIPTORS, KINDS };
enum { DEVICE_ALLOWANCE = 512 << 20, DEVICE_SHARE = 8, HOST_ALLOWANCE = 1 << 30 };
enum { DESCRIPTOR_ALLOWANCE = 64 };
static const char DRIVER_THREADS[] = "cuda"; /* it starts them as it needs them */

/* Those that would change the times of later variants. */
static const CUlimit limits[] = {CU_LIMIT_PERSISTING_L2_CACHE_SIZE,
                                 CU_LIMIT_MAX_L2_FETCH_GRANULARITY};

typedef struct {
    int64_t held[KINDS];
    size_t settings[KS_COUNT(limits) + 1];
} census;

struct ks_litter {
    census before;
    int64_t left[KINDS], allowed[KINDS];
    bool is_altered;
};

ks_litter *ks_litter_create(int64_t device_bytes)
{
    ks_litter litter = {
        .allowed = {[DEVICE_BYTES] = KS_MIN(DEVICE_ALLOWANCE, device_bytes / DEVICE_SHARE),
                    [HOST_BYTES] = HOST_ALLOWANCE,
                    [DESCRIPTORS] = DESCRIPTOR_ALLOWANCE}};
    return ks_copy(&litter, sizeof litter);
}

/* What the driver will not say stays 0. At worst that costs a new process. */
static census take_census(void)
{
    size_t free_bytes = 0;
    size_t total_bytes = 0;
    ks_cu.cuMemGetInfo(&free_bytes, &total_bytes);
    census now = {.held = {[DEVICE_BYTES] = -(int64_t)free_bytes,
                           [HOST_BYTES] = ks_census_bytes(),
                           [THREADS] = ks_census_threads(DRIVER_THREADS),
                           [DESCRIPTORS] = ks_census_descriptors()}};
    for (size_t i = 0; i < KS_COUNT(limits); i++)
        ks_cu.cuCtxGetLimit(&now.settings[i], limits[i]);
    CUfunc_cache preference = CU_FUNC_CACHE_PREFER_NONE;
    ks_cu.cuCtxGetCacheConfig(&preference);
    now.settings[KS_COUNT(limits)] = preference;
    return now;
}

void ks_litter_begin(ks_litter *self)
{
    self->before = take_census();
}

void ks_litter_end(ks_litter *self)
{
    census now = take_census();
    for (int kind = 0; kind < KINDS; kind++)
        self->left[kind] = KS_MAX(self->left[kind] + now.held[kind] - self->before.held[kind], 0);
    if (memcmp(now.settings, self->before.settings, sizeof now.settings) != 0)
        self->is_altered = true;
}

void ks_litter_add_library(ks_litter *self)
{
    self->is_altered = true;
}

bool ks_litter_has_threads(const ks_litter *self)
{
    return self->left[THREADS] > 0;
}

bool ks_litter_is_too_much(const ks_litter *self)
{
    for (int kind = 0; kind < KINDS; kind++)
        if (self->left[kind] > self->allowed[kind])
            return true;
    return self->is_altered;
}
