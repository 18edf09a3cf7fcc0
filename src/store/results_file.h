/* Reads the HDF5 file alone, without its journal. */
#ifndef KS_STORE_RESULTS_FILE_H
#define KS_STORE_RESULTS_FILE_H

#include "store/catalog.h"
#include "store/launches_h5.h"
#include "store/texts_h5.h"
#include "store/variants_h5.h"

#define KS_SCHEMA_PATH "/schema"

/* Starts as {0}, which is a file without rows. Others only read its fields. */
typedef struct ks_results_file {
    ks_h5 *h5; /* NULL where there is no file; the caller closes it, after a failure too */
    const ks_schema *schema;
    ks_contents contents;
    uint64_t journal_id, journal_bytes; /* how much of which journal it holds */
    ks_variant_reader *variants;
    ks_launch_reader *launches; /* NULL where the file has none */
    ks_text_reader texts;
} ks_results_file;

/* Succeeds for a file of ours and of a version that this build knows, and for none. */
bool ks_results_file_open(ks_results_file *file, const char *path, ks_error *err);

/* Reads all but the rows into an empty catalog, which must outlive the file. */
bool ks_results_file_read(ks_results_file *file, ks_catalog *catalog, ks_error *err);

/* As ks_variant_row, and checks the row against the tables. */
bool ks_results_file_row(const ks_results_file *file, size_t index, ks_column_set columns,
                         ks_arena *arena, ks_row *row, ks_error *err);
void ks_results_file_text(const ks_results_file *file, size_t index, ks_text_kind kind,
                          ks_buf *out); /* adds it, packed */

#endif
