/* Chooses among the rows that several files have for the same variant.
 *
 * A survey of all rows finds, in 4 bytes a row, the points that may occur more than once. Only
 * their rows are then held in memory and compared; and if they are many, a share of them in each
 * round. */
#ifndef KS_STORE_MERGE_ROWS_H
#define KS_STORE_MERGE_ROWS_H

#include "store/merge_input.h"
#include "store/merge_report.h"

typedef struct ks_merger ks_merger;

/* Borrows both. The scorer is the output's, and the inputs have `rows` between them. */
ks_merger *ks_merger_create(ks_scorer *scorer, uint64_t rows, ks_merge_report *report);
void ks_merger_destroy(ks_merger *merger); /* accepts NULL */

/* First every row, with the output's workload and parameters, and every input's finals. */
void ks_merger_survey_row(ks_merger *merger, const ks_row *row);
bool ks_merger_survey_finals(ks_merger *merger, const ks_merge_input *input, ks_error *err);

/* Then, while the first is true, the second for each input in order. */
bool ks_merger_next_round(ks_merger *merger);
bool ks_merger_compare(ks_merger *merger, const ks_merge_input *input, ks_error *err);

/* Last. Sets the number of rows and the finals, and returns the rows that stand. All live as long
 * as the merger. */
const ks_index_set *ks_merger_finish(ks_merger *merger, ks_contents *contents);

#endif
