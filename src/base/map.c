#include "base/map.h"

#include "base/memory.h"
#include "base/random.h"

#include <stdlib.h>

struct ks_map_slot {
    ks_key key;
    uint64_t value_plus_one; /* 0 marks a free slot */
};

static size_t home_of(const ks_map *map, ks_key key)
{
    return ks_mix(key.low ^ ks_mix(key.high)) & (map->capacity - 1);
}

static struct ks_map_slot *find(const ks_map *map, ks_key key)
{
    size_t at = home_of(map, key);
    while (map->slots[at].value_plus_one && !ks_key_equal(map->slots[at].key, key))
        at = (at + 1) & (map->capacity - 1);
    return &map->slots[at];
}

static void enlarge(ks_map *map)
{
    ks_map old = *map;
    map->capacity = KS_MAX(old.capacity * 2, 16);
    map->slots = ks_alloc(map->capacity, sizeof *map->slots);
    for (size_t i = 0; i < old.capacity; i++)
        if (old.slots[i].value_plus_one)
            *find(map, old.slots[i].key) = old.slots[i];
    free(old.slots);
}

uint64_t ks_map_get(const ks_map *map, ks_key key)
{
    return map->count ? find(map, key)->value_plus_one - 1 : KS_ABSENT;
}

uint64_t ks_map_put(ks_map *map, ks_key key, uint64_t value)
{
    if (map->count * 4 >= map->capacity * 3)
        enlarge(map);
    struct ks_map_slot *slot = find(map, key);
    uint64_t old = slot->value_plus_one - 1;
    map->count += old == KS_ABSENT;
    *slot = (struct ks_map_slot){key, value + 1};
    return old;
}

void ks_map_remove(ks_map *map, ks_key key)
{
    if (ks_map_get(map, key) == KS_ABSENT)
        return;
    size_t mask = map->capacity - 1;
    size_t hole = (size_t)(find(map, key) - map->slots);
    /* Move up each later entry whose search would otherwise stop at the hole. */
    for (size_t at = (hole + 1) & mask; map->slots[at].value_plus_one; at = (at + 1) & mask) {
        if (((at - home_of(map, map->slots[at].key)) & mask) >= ((at - hole) & mask)) {
            map->slots[hole] = map->slots[at];
            hole = at;
        }
    }
    map->slots[hole].value_plus_one = 0;
    map->count--;
}

void ks_map_free(ks_map *map)
{
    free(map->slots);
    *map = (ks_map){0};
}

void *ks_map_get_pointer(const ks_map *map, ks_key key)
{
    uint64_t value = ks_map_get(map, key);
    return value == KS_ABSENT ? NULL : (void *)(uintptr_t)value;
}

void ks_map_put_pointer(ks_map *map, ks_key key, void *pointer)
{
    ks_map_put(map, key, (uintptr_t)pointer);
}
