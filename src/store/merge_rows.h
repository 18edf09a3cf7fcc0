/* Chooses among the rows and finals that several files have for the same variant. */
#ifndef KS_STORE_MERGE_ROWS_H
#define KS_STORE_MERGE_ROWS_H

#include "store/store.h"

/* Starts as {0}. The caller frees its buffers. */
typedef struct {
    size_t rows, rows_before; /* in the output; and that it had already */
    /* Rows left out because another has the same workload, parameters and device model: */
    size_t copies;        /* the very same measurement */
    size_t superseded;    /* an older measurement, or a row that never reached a device */
    size_t disagreements; /* those of the superseded whose verdict was another */
    size_t finals_kept, finals_dropped; /* workloads and models */
    ks_buf unfinished;                  /* inputs and shards, as a list in words */
    ks_buf dropped_metrics;             /* likewise */
} ks_merge_report;

/* One open input, and how its numbering becomes the output's. */
typedef struct {
    ks_results *results;
    int32_t number;
    bool is_output; /* so its rows are there already */
    ks_renumbering order;
    int32_t *devices, *models, *runs; /* each is -1 at index -1 */
} ks_merge_input;

typedef struct ks_merger ks_merger;

/* Borrows all three. The manifest is the one that the store was opened with. */
ks_merger *ks_merger_create(ks_store *store, const ks_manifest *manifest, ks_merge_report *report,
                            ks_error *err);
void ks_merger_destroy(ks_merger *merger); /* accepts NULL */

int32_t ks_merger_model(ks_merger *merger, const ks_device_info *device);
bool ks_merger_add(ks_merger *merger, const ks_merge_input *input, ks_error *err);

/* After the last input: writes the finals that still hold. */
bool ks_merger_finish(ks_merger *merger, ks_error *err);

#endif
