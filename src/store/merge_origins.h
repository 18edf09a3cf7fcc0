/* Keeps a merge from ranking rows together that were built in different ways. */
#ifndef KS_STORE_MERGE_ORIGINS_H
#define KS_STORE_MERGE_ORIGINS_H

#include "store/origin.h"

/* How the timed rows of each workload and model were built, in the files so far. Starts as {0}. */
typedef struct {
    ks_map rankings;
    ks_arena arena;
} ks_merged_origins;

/* Borrows path. Fails with KS_BAD_INPUT if the file differs from an earlier one. */
bool ks_merged_origins_add(ks_merged_origins *merged, const char *path, ks_results *results,
                           ks_error *err);
void ks_merged_origins_free(ks_merged_origins *merged);

#endif
