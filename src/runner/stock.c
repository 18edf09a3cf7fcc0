#include "runner/stock.h"

#include <stdlib.h>
#include <string.h>
#include <sys/queue.h>

enum { GUARD_BYTES = 4096, MAX_IDLE_BLOCKS = 256, BEFORE = 0, AFTER = 1, CONTENTS = 2, PARTS = 3 };
static const size_t FALLBACK_ROOM_BYTES = (size_t)2 << 30;

typedef struct entry {
    ks_block block;
    TAILQ_ENTRY(entry) link;
    ks_key key;
    char *name;
    ks_block_use use;
    uint64_t checksums[PARTS];
    uint64_t plan, exposure; /* when it was last used, and last known to be sound */
    bool damaged;
} entry;

struct ks_stock {
    TAILQ_HEAD(, entry) entries; /* least recently used first */
    size_t count, bytes;
    uint64_t plan, exposure, made;
};

ks_stock *ks_stock_create(void)
{
    ks_stock *stock = ks_alloc(1, sizeof *stock);
    TAILQ_INIT(&stock->entries);
    return stock;
}

static bool discard(ks_bench *bench, entry *item)
{
    ks_stock *stock = bench->stock;
    TAILQ_REMOVE(&stock->entries, item, link);
    stock->count--;
    stock->bytes -= item->block.bytes;
    ks_address start = item->block.address - GUARD_BYTES;
    free(item->name);
    free(item);
    return KS_DEVICE(bench, release, start);
}

void ks_stock_begin_plan(ks_stock *stock)
{
    stock->plan++;
}

void ks_stock_expose(ks_stock *stock)
{
    stock->exposure++;
}

static void list_regions(const entry *item, ks_region *regions)
{
    const ks_block *block = &item->block;
    regions[BEFORE] = (ks_region){block->address - GUARD_BYTES, GUARD_BYTES};
    regions[AFTER] = (ks_region){block->address + block->bytes, GUARD_BYTES};
    regions[CONTENTS] =
        (ks_region){block->address, item->use == KS_BLOCK_OUTPUT ? 0 : block->bytes};
}

static bool sum_up(ks_bench *bench, const entry *item, uint64_t *checksums)
{
    ks_region regions[PARTS];
    list_regions(item, regions);
    return KS_DEVICE(bench, inspect, regions, PARTS, checksums, NULL, 0, NULL);
}

bool ks_stock_find(ks_bench *bench, ks_key key, ks_block **block)
{
    ks_stock *stock = bench->stock;
    *block = NULL;
    entry *item = TAILQ_FIRST(&stock->entries);
    while (item && !ks_key_equal(item->key, key))
        item = TAILQ_NEXT(item, link);
    if (!item)
        return true;
    if (!item->damaged && item->exposure != stock->exposure) {
        uint64_t checksums[PARTS];
        if (!sum_up(bench, item, checksums))
            return false;
        item->damaged = memcmp(checksums, item->checksums, sizeof checksums) != 0;
    }
    if (item->damaged)
        return discard(bench, item);
    item->plan = stock->plan;
    item->exposure = stock->exposure;
    TAILQ_REMOVE(&stock->entries, item, link);
    TAILQ_INSERT_TAIL(&stock->entries, item, link);
    *block = &item->block;
    return true;
}

/* Idle blocks get a quarter of the device's memory at most, and none if this one needs it. */
static bool allocate(ks_bench *bench, size_t bytes, ks_address *start)
{
    ks_stock *stock = bench->stock;
    size_t room =
        bench->info.memory_bytes ? (size_t)bench->info.memory_bytes / 4 : FALLBACK_ROOM_BYTES;
    for (entry *item = TAILQ_FIRST(&stock->entries), *next; item && item->plan != stock->plan;
         item = next) {
        next = TAILQ_NEXT(item, link);
        if (stock->bytes + bytes <= room && stock->count <= MAX_IDLE_BLOCKS) {
            if (KS_DEVICE(bench, allocate, bytes, start))
                return true;
            if (bench->fault != KS_FAULT_MEMORY)
                return false;
        }
        if (!discard(bench, item))
            return false;
    }
    return KS_DEVICE(bench, allocate, bytes, start);
}

/* Each 16 bits are a NaN's top in every float type, so reading a guard shows in the answer too.
 * Neighbouring blocks differ, so that copying one guard over another shows. */
static bool write_guards(ks_bench *bench, const ks_block *block)
{
    uint16_t guard[GUARD_BYTES / sizeof(uint16_t)];
    uint16_t pattern = (uint16_t)(0xfff0 + bench->stock->made++ % 15);
    for (size_t i = 0; i < KS_COUNT(guard); i++)
        guard[i] = pattern;
    ks_bytes bytes = {guard, sizeof guard};
    return KS_DEVICE(bench, upload, block->address - GUARD_BYTES, bytes) &&
           KS_DEVICE(bench, upload, block->address + block->bytes, bytes);
}

bool ks_stock_make(ks_bench *bench, ks_key key, const char *name, ks_block_use use, size_t bytes,
                   const void *contents, ks_block **block)
{
    ks_stock *stock = bench->stock;
    ks_address start = 0;
    if (!allocate(bench, bytes + 2 * GUARD_BYTES, &start)) {
        ks_error_prefix(&bench->err, "no room for the %zu bytes of '%s'", bytes, name);
        return false;
    }
    entry *item = ks_alloc(1, sizeof *item);
    *item = (entry){.block = {.address = start + GUARD_BYTES, .bytes = bytes},
                    .key = key,
                    .name = ks_strdup(name),
                    .use = use,
                    .plan = stock->plan,
                    .exposure = stock->exposure};
    TAILQ_INSERT_TAIL(&stock->entries, item, link);
    stock->count++;
    stock->bytes += bytes;
    *block = &item->block;
    ks_bytes given = {contents, bytes};
    bool filled = bytes == 0 || (contents ? KS_DEVICE(bench, upload, item->block.address, given)
                                          : KS_DEVICE(bench, set, item->block.address, 0, bytes));
    item->damaged =
        !(filled && write_guards(bench, &item->block) && sum_up(bench, item, item->checksums));
    return !item->damaged;
}

static ks_damage judge(ks_bench *bench, const entry *item, const uint64_t *checksums,
                       const char **what)
{
    if (memcmp(checksums, item->checksums, sizeof item->checksums) == 0)
        return KS_INTACT;
    const char *deed = item->use == KS_BLOCK_HIDDEN
                           ? "wrote far outside its arrays, into ksweep's copy of"
                       : checksums[AFTER] != item->checksums[AFTER]   ? "wrote past the end of"
                       : checksums[BEFORE] != item->checksums[BEFORE] ? "wrote before the start of"
                                                                      : NULL;
    *what = deed ? ks_arena_format(&bench->arena, "%s '%s'", deed, item->name)
                 : ks_arena_format(&bench->arena,
                                   "changed its input '%s'; if it should, give that "
                                   "argument 'access: out' or 'access: inout'",
                                   item->name);
    return deed ? KS_STRAY_WRITE : KS_INPUT_CHANGED;
}

bool ks_stock_audit(ks_bench *bench, const ks_comparison *comparisons, size_t comparison_count,
                    ks_difference *differences, ks_damage *damage, const char **what)
{
    ks_stock *stock = bench->stock;
    entry **used = ks_arena_alloc(&bench->arena, stock->count, sizeof *used);
    size_t count = 0;
    for (entry *item = TAILQ_FIRST(&stock->entries); item; item = TAILQ_NEXT(item, link))
        if (item->plan == stock->plan)
            used[count++] = item;
    ks_region *regions = ks_arena_alloc(&bench->arena, count * PARTS, sizeof *regions);
    uint64_t *checksums = ks_arena_alloc(&bench->arena, count * PARTS, sizeof *checksums);
    for (size_t i = 0; i < count; i++)
        list_regions(used[i], &regions[i * PARTS]);
    if (!KS_DEVICE(bench, inspect, regions, count * PARTS, checksums, comparisons, comparison_count,
                   differences))
        return false;
    *damage = KS_INTACT;
    for (size_t i = 0; i < count; i++) {
        const char *deed = NULL;
        ks_damage found = judge(bench, used[i], &checksums[i * PARTS], &deed);
        used[i]->damaged = found != KS_INTACT;
        used[i]->exposure = stock->exposure;
        if (found > *damage) {
            *damage = found;
            *what = deed;
        }
    }
    return true;
}
