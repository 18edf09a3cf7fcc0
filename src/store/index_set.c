#include "store/index_set.h"

#include "base/memory.h"

#include <stdlib.h>

enum { WORD_BITS = 64 };

struct ks_index_word {
    uint64_t members, members_before;
};

static uint64_t bit_of(uint64_t index)
{
    return (uint64_t)1 << index % WORD_BITS;
}

ks_index_set ks_index_set_empty(uint64_t limit)
{
    return (ks_index_set){ks_alloc(limit / WORD_BITS + 1, sizeof(struct ks_index_word)), limit};
}

void ks_index_set_free(ks_index_set *set)
{
    free(set->words);
    *set = (ks_index_set){0};
}

void ks_index_set_put(ks_index_set *set, uint64_t index, bool is_member)
{
    uint64_t *members = &set->words[index / WORD_BITS].members;
    *members = is_member ? *members | bit_of(index) : *members & ~bit_of(index);
}

bool ks_index_set_has(const ks_index_set *set, uint64_t index)
{
    return index < set->limit && set->words[index / WORD_BITS].members & bit_of(index);
}

uint64_t ks_index_set_count(ks_index_set *set)
{
    uint64_t count = 0;
    for (uint64_t i = 0; i <= set->limit / WORD_BITS; i++) {
        set->words[i].members_before = count;
        count += (uint64_t)__builtin_popcountll(set->words[i].members);
    }
    return count;
}

uint64_t ks_index_set_rank(const ks_index_set *set, uint64_t index)
{
    const struct ks_index_word *word = &set->words[index / WORD_BITS];
    return word->members_before +
           (uint64_t)__builtin_popcountll(word->members & (bit_of(index) - 1));
}
