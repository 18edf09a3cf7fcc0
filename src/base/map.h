/* A hash table from keys to 64-bit numbers, at 24 bytes a slot. Starts as {0}. */
#ifndef KS_BASE_MAP_H
#define KS_BASE_MAP_H

#include "base/hash.h"

#define KS_ABSENT UINT64_MAX /* the one number that cannot be stored */

typedef struct {
    struct ks_map_slot *slots;
    size_t count, capacity;
} ks_map;

uint64_t ks_map_get(const ks_map *map, ks_key key);           /* or KS_ABSENT */
uint64_t ks_map_put(ks_map *map, ks_key key, uint64_t value); /* the old value, or KS_ABSENT */
void ks_map_remove(ks_map *map, ks_key key);
void ks_map_free(ks_map *map);

void *ks_map_get_pointer(const ks_map *map, ks_key key); /* or NULL */
void ks_map_put_pointer(ks_map *map, ks_key key, void *pointer);

#endif
