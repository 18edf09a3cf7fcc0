/* The files that a merge reads. Each is read several times, and must be the same every time. */
#ifndef KS_STORE_MERGE_INPUT_H
#define KS_STORE_MERGE_INPUT_H

#include "store/rows_h5.h"

typedef struct {
    const char *path;
    int32_t number; /* 0 for what the output has already */

    /* Its results are NULL while it is closed. The rest is filled in as the merge learns it. */
    ks_row_source rows;
    const int32_t *models; /* of the output, for each of its devices; -1 at index -1 */

    bool stays_open;
    ks_key state; /* at the first opening; 0 before that */
} ks_merge_input;

bool ks_merge_input_open(ks_merge_input *input, ks_error *err); /* unless it is open */
void ks_merge_input_rest(ks_merge_input *input); /* closes it, unless it stays open */
void ks_merge_input_close(ks_merge_input *input);

#endif
