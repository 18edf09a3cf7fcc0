/* What merge.c, which deals with files, shares with merge_rows.c. */
#ifndef KS_STORE_MERGE_PRIVATE_H
#define KS_STORE_MERGE_PRIVATE_H

#include "store/merge.h"
#include "store/store.h"

/* One open input, and how its numbering becomes the output's. */
typedef struct {
    ks_results *results;
    int32_t number;
    bool is_output; /* so its rows are there already */
    ks_renumbering order;
    int32_t *devices, *models, *runs; /* each is -1 at index -1 */
} ks_merge_input;

/* Chooses among rows and finals for the same variant. */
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
