/* Private to search/: every candidate of a space, in an order that no result changes. */
#ifndef KS_SEARCH_SEQUENCE_H
#define KS_SEARCH_SEQUENCE_H

#include "search/search.h"

typedef struct ks_sequence {
    /* False at the end. Repeats are possible only past KS_MAX_RANK candidates, and there rare. */
    bool (*next)(struct ks_sequence *self, uint32_t *candidate);
    void (*destroy)(struct ks_sequence *self);
} ks_sequence;

#endif
