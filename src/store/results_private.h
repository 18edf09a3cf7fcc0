/* The inside of ks_results, for the store's own files. */
#ifndef KS_STORE_RESULTS_PRIVATE_H
#define KS_STORE_RESULTS_PRIVATE_H

#include "store/catalog.h"
#include "store/journal.h"
#include "store/scorer.h"
#include "store/texts.h"
#include "store/variants.h"

struct ks_results {
    const char *path;
    ks_catalog catalog;
    ks_scorer *scorer;
    int32_t *models; /* for each device */
    size_t model_count, model_capacity;
    ks_column_set always_read;

    ks_h5 *file; /* or NULL */
    ks_contents in_file;
    ks_variant_reader *variants;
    ks_text_reader texts;
    const int32_t *file_metrics;  /* for each metric, its index in the file or -1 */
    uint64_t file_id, file_bytes; /* of the journal that it was built from */

    ks_journal *journal; /* NULL unless it adds to the file */
    bool has_news;
    uint64_t journal_id, journal_end; /* also of one that adds nothing */
    uint64_t *offsets;                /* of its rows */
    size_t offset_count, offset_capacity;

    /* A row's place counts the file's rows, then the journal's. NULL when none was replaced. */
    size_t *places;

    ks_winner *winners;
    size_t winner_count;
    ks_arena arena, row_arena;
    ks_buf row_texts[KS_TEXT_COUNT];
};

/* Reads no further than `limit` in the journal. *results is NULL where there is nothing yet. */
bool ks_results_load(const char *path, uint64_t limit, ks_results **results, ks_error *err);

/* Succeeds for an HDF5 file of ours and of our version, and for none (*file is then NULL). */
bool ks_results_open_file(const char *path, ks_h5 **file, ks_error *err);

char *ks_follow_links(const char *path); /* the caller frees it */

/* Applies the journal's records from `start`. */
bool ks_results_replay(ks_results *results, uint64_t start, ks_error *err);
void ks_results_find_models(ks_results *results);

size_t ks_results_place(const ks_results *results, size_t index);

/* Reads the numbers and parameters at a place in the file. */
bool ks_results_file_row(ks_results *results, size_t place, ks_column_set columns, ks_row *row,
                         ks_error *err);

/* Leaves `in` at the row's imported metrics. False if it is not a row of these contents. */
bool ks_results_decode_row(const ks_contents *contents, ks_reader *in, ks_arena *arena,
                           ks_row *row);

#endif
