/* Which rows of some results files go into an export, and on which side of a split. Files are read
 * one at a time, and memory does not grow with their rows. */
#ifndef KS_FORMATS_EXPORT_ROW_FILTER_H
#define KS_FORMATS_EXPORT_ROW_FILTER_H

#include "formats/export/export_row.h"

typedef struct {
    const char *const *paths, *const *workloads, *const *conditions;
    size_t path_count, workload_count, condition_count;
    uint32_t statuses;    /* a bit for each ks_status; 0 for all */
    uint64_t top;         /* only this many best rows of each workload and model; 0 for all */
    double test_fraction; /* of the groups; 0 for no split */
    const char *split_by; /* as in split_group.h */
    uint64_t seed;
    /* A row that is known to lack one of these is unfit. */
    bool needs_robust, needs_own_kernel, needs_sound_problem;
    /* Why a row is of no use, or NULL; itself may be NULL. Such a row takes no place in the top. */
    const char *(*unfit)(const ks_export_row *item);
} ks_filter_options;

typedef struct ks_row_filter ks_row_filter;

/* Borrows options. Checks them against every file, and ranks and splits if they ask for that. */
ks_row_filter *ks_row_filter_create(const ks_filter_options *options, ks_error *err);
void ks_row_filter_destroy(ks_row_filter *filter); /* accepts NULL */

typedef enum { KS_SIDE_TRAIN, KS_SIDE_TEST } ks_side; /* without a split, all is on the first */

typedef struct {
    bool (*visit)(void *context, ks_export_row *item, ks_error *err);
    void *context;
    int parts;                                      /* for ks_results_row */
    bool (*end_file)(void *context, ks_error *err); /* before each is closed; may be NULL */
} ks_visitor;

/* Unfit rows that pass the other filters are visited too, on the first side, to be counted. */
bool ks_row_filter_walk(ks_row_filter *filter, ks_side side, ks_visitor visitor, ks_error *err);

/* Shuffles the keys, in a way that depends only on the seed and on which they are. Gives how many
 * make up that fraction of them. */
size_t ks_draw_lots(ks_key *keys, size_t count, double fraction, uint64_t seed);

#endif
