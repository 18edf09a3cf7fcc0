/* Finds the best row of each workload on each device model. */
#ifndef KS_STORE_WINNERS_H
#define KS_STORE_WINNERS_H

#include "store/contents.h"

/* The row that stands for the best of one workload on one device model. */
typedef struct {
    int32_t workload, device; /* device stands for the model; it is -1 if the rows have none */
    int64_t row; /* the finals' winner, else the best by the first objective; -1 if none is ok */
    const ks_final *final; /* or NULL */
} ks_winner;

typedef struct ks_winner_table ks_winner_table;

/* `models` has the first device of each device's model. The table borrows all, and lives in the
 * arena. Show it every row, in order, with its cost or NaN. */
ks_winner_table *ks_winner_table_create(const ks_contents *contents, const int32_t *models,
                                        ks_arena *arena);
void ks_winner_table_show(ks_winner_table *table, size_t index, const ks_row *row, double cost);

/* By workload, then by model, with rows that have no device last. */
const ks_winner *ks_winner_table_finish(ks_winner_table *table, size_t *count);

#endif
