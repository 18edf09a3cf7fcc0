/* A set of the numbers below a limit, at a quarter of a byte each, which can number its members. */
#ifndef KS_STORE_INDEX_SET_H
#define KS_STORE_INDEX_SET_H

#include <stdbool.h>
#include <stdint.h>

typedef struct {
    struct ks_index_word *words;
    uint64_t limit;
} ks_index_set;

ks_index_set ks_index_set_empty(uint64_t limit);
void ks_index_set_free(ks_index_set *set); /* accepts {0} */

void ks_index_set_put(ks_index_set *set, uint64_t index, bool is_member); /* below the limit */
bool ks_index_set_has(const ks_index_set *set, uint64_t index);

/* The second gives how many members are less than an index, as they were at the first. */
uint64_t ks_index_set_count(ks_index_set *set);
uint64_t ks_index_set_rank(const ks_index_set *set, uint64_t index);

#endif
