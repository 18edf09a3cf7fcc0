/* Lists, strings and ranges, and the limits on the work and memory that they take. */
#ifndef KS_EXPR_SEQUENCE_H
#define KS_EXPR_SEQUENCE_H

#include "expr/tree.h"

typedef struct {
    int64_t start, step;
    uint64_t stride, count; /* the stride is the size of the step */
} ks_range;

bool ks_spend(ks_machine *m, uint64_t steps);
bool ks_check_size(ks_machine *m, ks_value value); /* of a deep copy, which shares nothing */
bool ks_check_length(ks_machine *m, uint64_t count);
ks_value *ks_new_items(ks_machine *m, uint64_t count); /* NULL past a limit */
bool ks_items_of(ks_machine *m, ks_value sequence, ks_value *list);
bool ks_join(ks_machine *m, ks_value a, ks_value b, ks_value *out);
bool ks_repeat(ks_machine *m, ks_value sequence, int64_t times, ks_value *out);
bool ks_subscript(ks_machine *m, ks_value sequence, ks_value index, ks_value *out);
bool ks_range_of(ks_machine *m, const ks_value *args, size_t count, ks_range *range);
ks_value ks_range_item(ks_range range, uint64_t index);
bool ks_range_has(ks_range range, ks_value value);

#endif
