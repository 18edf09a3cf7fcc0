#include "backend/cuda/litter.h"

#include "backend/cuda/driver.h"
#include "base/file.h"

#include <dirent.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { DEVICE_BYTES, HOST_BYTES, THREADS, DESCRIPTORS, KINDS };
enum { DEVICE_ALLOWANCE = 512 << 20, DEVICE_SHARE = 8, HOST_ALLOWANCE = 1 << 30 };
enum { DESCRIPTOR_ALLOWANCE = 64, MAX_PROC_BYTES = 4096 };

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

/* Empty if it cannot be read. */
static ks_buf read_small(const char *path)
{
    ks_buf text = {0};
    ks_error ignored;
    ks_file_read(path, MAX_PROC_BYTES, &text, &ignored);
    return text;
}

/* The driver starts threads as it needs them, and gives them its name. */
static bool is_foreign_thread(const char *id)
{
    char *path = ks_format("/proc/self/task/%s/comm", id);
    ks_buf name = read_small(path);
    bool is_foreign = strncmp(ks_buf_text(&name), "cuda", strlen("cuda")) != 0;
    ks_buf_free(&name);
    free(path);
    return is_foreign;
}

/* With `counts`, only the entries that it accepts. */
static int64_t count_entries(const char *path, bool (*counts)(const char *name))
{
    DIR *folder = opendir(path);
    if (!folder)
        return INT32_MAX; /* there is not even a descriptor left */
    int64_t count = 0;
    for (const struct dirent *entry; (entry = readdir(folder));)
        count += entry->d_name[0] != '.' && (!counts || counts(entry->d_name));
    closedir(folder);
    return count;
}

/* Resident memory, less the pages of files such as libraries. */
static int64_t own_host_bytes(void)
{
    ks_buf text = read_small("/proc/self/statm");
    char *at = (char *)ks_buf_text(&text);
    int64_t pages[3]; /* mapped, resident, and of files */
    for (size_t i = 0; i < KS_COUNT(pages); i++)
        pages[i] = strtoll(at, &at, 10);
    ks_buf_free(&text);
    return (pages[1] - pages[2]) * sysconf(_SC_PAGESIZE);
}

/* What the driver will not say stays 0. At worst that costs a new process. */
static census take_census(void)
{
    size_t free_bytes = 0;
    size_t total_bytes = 0;
    ks_cu.cuMemGetInfo(&free_bytes, &total_bytes);
    census now = {.held = {[DEVICE_BYTES] = -(int64_t)free_bytes,
                           [HOST_BYTES] = own_host_bytes(),
                           [THREADS] = count_entries("/proc/self/task", is_foreign_thread),
                           [DESCRIPTORS] = count_entries("/proc/self/fd", NULL)}};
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
