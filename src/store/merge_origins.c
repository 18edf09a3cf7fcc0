#include "store/merge_origins.h"

#include <string.h>

typedef struct witness {
    const ks_origin *origin;
    const char *path;
    struct witness *next;
} witness;

static ks_key ranking_of(const char *workload, const ks_device_info *device)
{
    ks_buf names = {0};
    ks_put_text(&names, workload);
    ks_put_text(&names, device->kind);
    ks_put_text(&names, device->name);
    ks_key key = ks_key_of(names.data, names.size);
    ks_buf_free(&names);
    return key;
}

static bool are_alike(const ks_origin *a, const ks_origin *b)
{
    return strcmp(a->compiler, b->compiler) == 0 && strcmp(a->arch, b->arch) == 0 &&
           strcmp(a->run_arch, b->run_arch) == 0 && a->run_chose_nvcc == b->run_chose_nvcc &&
           a->is_by_cupti == b->is_by_cupti;
}

static bool admit(ks_merged_origins *self, witness fresh, const char *workload,
                  const ks_device_info *device, ks_error *err)
{
    ks_key key = ranking_of(workload, device);
    fresh.next = ks_map_get_pointer(&self->rankings, key);
    bool is_new = true;
    for (const witness *old = fresh.next; old; old = old->next) {
        if (old->origin->is_by_cupti != fresh.origin->is_by_cupti)
            return ks_fail(err, KS_BAD_INPUT,
                           "cannot merge %s with %s: on %s, one was timed with CUPTI and the other "
                           "with events, which read about 2 us longer. Run one of them again with "
                           "the other's `timing.timer`, or compare them with `ksweep-report`",
                           fresh.path, old->path, device->name);
        if (strcmp(old->path, fresh.path) != 0 && ks_origins_differ(old->origin, fresh.origin))
            return ks_fail(err, KS_BAD_INPUT,
                           "cannot merge %s with %s: on %s, the first has times of variants "
                           "compiled %s, and the second %s. Run one of them again like the other, "
                           "or compare them with `ksweep-report`",
                           fresh.path, old->path, device->name,
                           ks_origin_words(fresh.origin, &self->arena),
                           ks_origin_words(old->origin, &self->arena));
        is_new = is_new && !are_alike(old->origin, fresh.origin);
    }
    if (is_new)
        ks_map_put_pointer(&self->rankings, key, ks_arena_copy(&self->arena, &fresh, sizeof fresh));
    return true;
}

void ks_merged_origins_start(ks_merged_origins *self, const char *path, ks_results *results)
{
    ks_map_free(&self->origins.known);
    ks_map_free(&self->admitted);
    self->path = path;
    self->origins = (ks_origins){.results = results, .arena = &self->arena};
}

bool ks_merged_origins_add(ks_merged_origins *self, size_t index, const ks_row *row, ks_error *err)
{
    if (row->status != KS_STATUS_OK || row->device < 0)
        return true;
    const ks_origin *origin = ks_origin_of(&self->origins, index, row, err);
    if (!origin)
        return false;
    ks_results *results = self->origins.results;
    const ks_contents *contents = ks_results_contents(results);
    uint64_t ranking =
        (uint64_t)row->workload << 32 | (uint32_t)ks_results_model(results, row->device);
    return ks_map_put(&self->admitted, (ks_key){(uintptr_t)origin, ranking}, 0) != KS_ABSENT ||
           admit(self, (witness){origin, self->path, NULL},
                 contents->manifest.workloads[row->workload].name, &contents->devices[row->device],
                 err);
}

void ks_merged_origins_free(ks_merged_origins *self)
{
    ks_map_free(&self->origins.known);
    ks_map_free(&self->admitted);
    ks_map_free(&self->rankings);
    ks_arena_free(&self->arena);
}
