/* Reads a results file, together with the rows that are only in its journal. It takes no lock, so
 * it works during a run. Either of the two files may be missing. */
#ifndef KS_STORE_RESULTS_H
#define KS_STORE_RESULTS_H

#include "backend/info.h"
#include "store/manifest.h"
#include "variant/columns.h"

typedef struct ks_results ks_results;

typedef struct {
    ks_manifest manifest;
    bool complete;
    size_t row_count;
    const ks_device_info *devices;
    size_t device_count;
    const ks_run_info *runs;
    size_t run_count;
    const ks_rank_info *ranks;
    size_t rank_count;
    const ks_final *finals;
    size_t final_count;
} ks_contents;

/* Whether two devices, either of which may be -1, are of one model. */
bool ks_same_model(const ks_contents *contents, int32_t a, int32_t b);

/* A file that is missing, not ours, of a newer format or damaged is KS_BAD_INPUT. */
ks_results *ks_results_open(const char *path, ks_error *err);
void ks_results_close(ks_results *results); /* accepts NULL */

const ks_contents *ks_results_contents(const ks_results *results);

/* The first device of a device's model; -1 for -1. */
int32_t ks_results_model(const ks_results *results, int32_t device);

/* What to read besides the numbers, parameters and metrics. */
enum { KS_READ_SAMPLES = 1, KS_READ_TEXTS = 2 };

/* The row's pointers are good until the next call. Reading in order is fast, and takes memory that
 * does not grow with the file. */
bool ks_results_row(ks_results *results, size_t index, int parts, ks_row *row, ks_error *err);

/* The same, and faster: it may leave unknown the columns that are not in the set, but for status,
 * workload and device. */
bool ks_results_columns(ks_results *results, size_t index, ks_column_set columns, int parts,
                        ks_row *row, ks_error *err);

/* What identifies a row but for its device: equal for equal workload indexes and parameters. */
ks_key ks_point_key(int32_t workload, const ks_value *params, size_t count, ks_buf *scratch);
ks_key ks_key_on_model(ks_key point, int32_t model);

/* Adds one of a row's texts, plain, to out; nothing when it has none. Leaves the last row good. */
bool ks_results_text(ks_results *results, size_t index, ks_text_kind kind, ks_buf *out,
                     ks_error *err);

/* The row that stands for the best of one workload on one device model. */
typedef struct {
    int32_t workload, device; /* device stands for the model; it is -1 if the rows have none */
    int64_t row; /* the finals' winner, else the best by the first objective; -1 if none is ok */
    const ks_final *final; /* or NULL */
} ks_winner;

/* One for each workload and model that has rows. They live as long as results. */
bool ks_results_winners(ks_results *results, const ks_winner **winners, size_t *count,
                        ks_error *err);

#endif
