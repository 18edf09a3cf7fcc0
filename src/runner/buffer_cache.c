#include "runner/buffer_cache.h"

#include "base/map.h"

#include <stdlib.h>
#include <string.h>
#include <sys/queue.h>

/* Candidates need dozens of blocks for each workload, and a hundred workloads may take turns. */
enum { MAX_IDLE_BLOCKS = 4096 };
enum { GUARD_BYTES = 4096, BEFORE = 0, AFTER = 1, CONTENTS = 2, PARTS = 3 };
static const size_t FALLBACK_ROOM_BYTES = (size_t)2 << 30;

typedef struct entry {
    ks_block block;
    bool is_on_host;
    TAILQ_ENTRY(entry) link;
    ks_key key;
    char *name;
    ks_block_use use;
    uint64_t checksums[PARTS];
    uint64_t plan, exposure; /* when it was last used, and last known to be sound */
    bool damaged;
} entry;

struct ks_buffer_cache {
    TAILQ_HEAD(entry_list, entry) entries; /* least recently used first */
    ks_open_device *device;
    size_t count, bytes, room_bytes;
    ks_map written;     /* the names of inputs that were found changed */
    size_t guard_bytes; /* 0 in a bare one */
    uint64_t plan, exposure, made;
    ks_arena arena; /* lasts for one plan */
};

ks_buffer_cache *ks_buffer_cache_create(ks_open_device *device, size_t memory_bytes)
{
    ks_buffer_cache *cache = ks_alloc(1, sizeof *cache);
    TAILQ_INIT(&cache->entries);
    cache->device = device;
    cache->room_bytes = memory_bytes ? memory_bytes / 4 : FALLBACK_ROOM_BYTES;
    cache->guard_bytes = GUARD_BYTES;
    return cache;
}

ks_buffer_cache *ks_buffer_cache_create_bare(ks_open_device *device)
{
    ks_buffer_cache *cache = ks_buffer_cache_create(device, 0);
    cache->guard_bytes = 0;
    return cache;
}

void ks_buffer_cache_destroy(ks_buffer_cache *cache)
{
    for (entry *item = TAILQ_FIRST(&cache->entries), *next; item; item = next) {
        next = TAILQ_NEXT(item, link);
        free(item->name);
        free(item);
    }
    ks_arena_free(&cache->arena);
    ks_map_free(&cache->written);
    free(cache);
}

static bool discard(ks_buffer_cache *cache, entry *item)
{
    TAILQ_REMOVE(&cache->entries, item, link);
    cache->count--;
    cache->bytes -= item->block.bytes;
    ks_address start = item->block.address - cache->guard_bytes;
    bool is_on_host = item->is_on_host;
    free(item->name);
    free(item);
    return is_on_host ? KS_DEVICE(cache->device, release_on_host, start)
                      : KS_DEVICE(cache->device, release, start);
}

size_t ks_buffer_cache_room_bytes(const ks_buffer_cache *cache)
{
    return cache->room_bytes;
}

void ks_buffer_cache_begin_plan(ks_buffer_cache *cache)
{
    cache->plan++;
    ks_arena_reset(&cache->arena);
}

void ks_buffer_cache_expose(ks_buffer_cache *cache)
{
    cache->exposure++;
}

static void list_regions(const entry *item, ks_region *regions)
{
    const ks_block *block = &item->block;
    regions[BEFORE] = (ks_region){block->address - GUARD_BYTES, GUARD_BYTES};
    regions[AFTER] = (ks_region){block->address + block->bytes, GUARD_BYTES};
    regions[CONTENTS] =
        (ks_region){block->address, item->use == KS_BLOCK_OUTPUT ? 0 : block->bytes};
}

static bool sum_up(ks_buffer_cache *cache, const entry *item, uint64_t *checksums)
{
    ks_region regions[PARTS];
    list_regions(item, regions);
    ks_inspection sums = {.regions = regions, .region_count = PARTS, .checksums = checksums};
    return KS_DEVICE(cache->device, inspect, &sums);
}

bool ks_buffer_cache_find(ks_buffer_cache *cache, ks_key key, ks_block **block)
{
    *block = NULL;
    entry *item = TAILQ_LAST(&cache->entries, entry_list);
    while (item && !ks_key_equal(item->key, key))
        item = TAILQ_PREV(item, entry_list, link);
    if (!item)
        return true;
    if (!item->damaged && item->exposure != cache->exposure) {
        uint64_t checksums[PARTS];
        if (!sum_up(cache, item, checksums))
            return false;
        item->damaged = memcmp(checksums, item->checksums, sizeof checksums) != 0;
    }
    if (item->damaged)
        return discard(cache, item);
    item->plan = cache->plan;
    item->exposure = cache->exposure;
    TAILQ_REMOVE(&cache->entries, item, link);
    TAILQ_INSERT_TAIL(&cache->entries, item, link);
    *block = &item->block;
    return true;
}

static bool try_allocating(ks_buffer_cache *cache, size_t bytes, bool is_on_host, ks_address *start)
{
    return is_on_host ? KS_DEVICE(cache->device, allocate_on_host, bytes, start)
                      : KS_DEVICE(cache->device, allocate, bytes, start);
}

/* Idle blocks get a quarter of the device's memory at most, and none if this one needs it. */
static bool allocate(ks_buffer_cache *cache, size_t bytes, bool is_on_host, ks_address *start)
{
    for (entry *item = TAILQ_FIRST(&cache->entries), *next; item && item->plan != cache->plan;
         item = next) {
        next = TAILQ_NEXT(item, link);
        if (cache->bytes + bytes <= cache->room_bytes && cache->count <= MAX_IDLE_BLOCKS) {
            if (try_allocating(cache, bytes, is_on_host, start))
                return true;
            if (cache->device->fault != KS_FAULT_MEMORY)
                return false;
        }
        if (!discard(cache, item))
            return false;
    }
    return try_allocating(cache, bytes, is_on_host, start);
}

/* Each 16 bits are a NaN's top in every float type, so reading a guard shows in the answer too.
 * Neighbouring blocks differ, so that copying one guard over another shows. */
static bool write_guards(ks_buffer_cache *cache, const ks_block *block)
{
    uint16_t guard[GUARD_BYTES / sizeof(uint16_t)];
    uint16_t pattern = (uint16_t)(0xfff0 + cache->made++ % 15);
    for (size_t i = 0; i < KS_COUNT(guard); i++)
        guard[i] = pattern;
    ks_bytes bytes = {guard, sizeof guard};
    return KS_DEVICE(cache->device, upload, block->address - GUARD_BYTES, bytes) &&
           KS_DEVICE(cache->device, upload, block->address + block->bytes, bytes);
}

bool ks_buffer_cache_make(ks_buffer_cache *cache, ks_key key, const char *name, ks_block_use use,
                          size_t bytes, const void *contents, ks_block **block)
{
    ks_address start = 0;
    bool is_on_host = use & KS_BLOCK_ON_HOST && cache->device->backend->allocate_on_host;
    if (!allocate(cache, KS_MAX(bytes + 2 * cache->guard_bytes, 1), is_on_host, &start)) {
        ks_error_prefix(&cache->device->err, "no room for the %zu bytes of '%s'", bytes, name);
        return false;
    }
    entry *item = ks_alloc(1, sizeof *item);
    *item = (entry){.block = {.address = start + cache->guard_bytes, .bytes = bytes},
                    .key = key,
                    .name = ks_strdup(name),
                    .use = use & ~KS_BLOCK_ON_HOST,
                    .is_on_host = is_on_host,
                    .plan = cache->plan,
                    .exposure = cache->exposure};
    TAILQ_INSERT_TAIL(&cache->entries, item, link);
    cache->count++;
    cache->bytes += bytes;
    *block = &item->block;
    ks_bytes given = {contents, bytes};
    bool filled =
        bytes == 0 || (contents ? KS_DEVICE(cache->device, upload, item->block.address, given)
                                : KS_DEVICE(cache->device, set, item->block.address, 0, bytes));
    item->damaged = !filled || (cache->guard_bytes > 0 && !(write_guards(cache, &item->block) &&
                                                            sum_up(cache, item, item->checksums)));
    return !item->damaged;
}

static ks_damage judge(ks_buffer_cache *cache, const entry *item, const uint64_t *checksums,
                       const char **what)
{
    if (memcmp(checksums, item->checksums, sizeof item->checksums) == 0)
        return KS_INTACT;
    const char *deed = item->use == KS_BLOCK_HIDDEN
                           ? "wrote far outside its arrays, into ksweep's copy of"
                       : checksums[AFTER] != item->checksums[AFTER]   ? "wrote past the end of"
                       : checksums[BEFORE] != item->checksums[BEFORE] ? "wrote before the start of"
                                                                      : NULL;
    *what = deed ? ks_arena_format(&cache->arena, "%s '%s'", deed, item->name)
                 : ks_arena_format(&cache->arena,
                                   "changed its input '%s'; if it should, give that "
                                   "argument 'access: out' or 'access: inout'",
                                   item->name);
    return deed ? KS_STRAY_WRITE : KS_INPUT_CHANGED;
}

/* Those of this plan, which are the last. */
static entry **list_used(ks_buffer_cache *cache, size_t *count)
{
    entry *first = NULL;
    for (entry *item = TAILQ_LAST(&cache->entries, entry_list); item && item->plan == cache->plan;
         item = TAILQ_PREV(item, entry_list, link), ++*count)
        first = item;
    entry **used = ks_arena_alloc(&cache->arena, *count, sizeof *used);
    for (size_t i = 0; i < *count; i++, first = TAILQ_NEXT(first, link))
        used[i] = first;
    return used;
}

bool ks_buffer_cache_audit(ks_buffer_cache *cache, const ks_comparison *comparisons,
                           size_t comparison_count, ks_difference *differences, ks_damage *damage,
                           const char **what)
{
    size_t count = 0;
    entry **used = list_used(cache, &count);
    ks_region *regions = ks_arena_alloc(&cache->arena, count * PARTS, sizeof *regions);
    uint64_t *checksums = ks_arena_alloc(&cache->arena, count * PARTS, sizeof *checksums);
    for (size_t i = 0; i < count; i++)
        list_regions(used[i], &regions[i * PARTS]);
    ks_inspection all = {regions,     count * PARTS,    checksums,
                         comparisons, comparison_count, differences};
    if (!KS_DEVICE(cache->device, inspect, &all))
        return false;
    *damage = KS_INTACT;
    for (size_t i = 0; i < count; i++) {
        const char *deed = NULL;
        ks_damage found = judge(cache, used[i], &checksums[i * PARTS], &deed);
        used[i]->damaged = found != KS_INTACT;
        used[i]->exposure = cache->exposure;
        if (found == KS_INPUT_CHANGED)
            ks_map_put(&cache->written, ks_key_of(used[i]->name, strlen(used[i]->name)), 1);
        if (found > *damage) {
            *damage = found;
            *what = deed;
        }
    }
    return true;
}

bool ks_buffer_cache_saw_written(const ks_buffer_cache *cache, const char *name)
{
    return ks_map_get(&cache->written, ks_key_of(name, strlen(name))) != KS_ABSENT;
}
