#include "store/recent_texts.h"

#include "base/memory.h"
#include "base/random.h"

enum { BUCKETS = 1 << 16, WAYS = 8, PLACE_BITS = 19, REMEMBERED = 1 << PLACE_BITS };

struct ks_recent_texts {
    uint32_t buckets[BUCKETS][WAYS]; /* the newest first: bits of a hash, then a place in `ring` */
    struct {
        ks_key key;
        uint64_t index_plus_one;
    } ring[REMEMBERED];
    uint32_t next;
};

ks_recent_texts *ks_recent_texts_create(void)
{
    return ks_alloc(1, sizeof(ks_recent_texts));
}

static uint64_t hash_of(ks_key key)
{
    return ks_mix(key.high ^ key.low);
}

void ks_recent_texts_prefetch(const ks_recent_texts *texts, ks_key key)
{
    __builtin_prefetch(texts->buckets[hash_of(key) % BUCKETS], 1);
}

uint64_t ks_recent_texts_meet(ks_recent_texts *texts, ks_key key, uint64_t fresh)
{
    uint64_t hash = hash_of(key);
    uint32_t *bucket = texts->buckets[hash % BUCKETS];
    uint32_t tag = (uint32_t)(hash >> 32) >> PLACE_BITS;
    for (size_t way = 0; way < WAYS; way++) {
        uint32_t place = bucket[way] % REMEMBERED;
        if (bucket[way] >> PLACE_BITS == tag && texts->ring[place].index_plus_one > 0 &&
            ks_key_equal(texts->ring[place].key, key))
            return texts->ring[place].index_plus_one - 1;
    }
    for (size_t way = WAYS - 1; way > 0; way--)
        bucket[way] = bucket[way - 1];
    bucket[0] = tag << PLACE_BITS | texts->next;
    texts->ring[texts->next].key = key;
    texts->ring[texts->next].index_plus_one = fresh + 1;
    texts->next = (texts->next + 1) % REMEMBERED;
    return fresh;
}
