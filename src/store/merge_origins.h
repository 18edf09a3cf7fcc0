/* Keeps a merge from ranking rows together that were built in different ways. */
#ifndef KS_STORE_MERGE_ORIGINS_H
#define KS_STORE_MERGE_ORIGINS_H

#include "store/origin.h"

/* How the timed rows of each workload and model were built, in the files so far. Starts as {0}. */
typedef struct {
    ks_map rankings;
    ks_arena arena;

    /* Of the file at hand. */
    const char *path;
    ks_origins origins;
    ks_map admitted;
} ks_merged_origins;

/* The first borrows path. The second takes each of that file's rows, read with its `run`, `arch`
 * and `timer`, and fails with KS_BAD_INPUT if it differs from those of an earlier file. */
void ks_merged_origins_start(ks_merged_origins *merged, const char *path, ks_results *results);
bool ks_merged_origins_add(ks_merged_origins *merged, size_t index, const ks_row *row,
                           ks_error *err);
void ks_merged_origins_free(ks_merged_origins *merged);

#endif
