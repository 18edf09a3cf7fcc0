/* Writes a results file, so that it changes all at once or not at all. For the holder of its lock.
 */
#ifndef KS_STORE_FILE_WRITER_H
#define KS_STORE_FILE_WRITER_H

#include "store/rows_h5.h"

#define KS_BUILDING_SUFFIX ".building"

/* All is borrowed until the rows end; the first two, to the last. */
typedef struct {
    const char *path;
    ks_write_guard guard;
    ks_keep keep; /* with nothing to keep, the file is built beside its name and renamed */
    const ks_contents *contents;
    const ks_contents *old; /* what the file has, unless nothing is kept */
    ks_row_shapes *shapes;
    ks_scorer *scorer;
    uint64_t journal_id, journal_bytes; /* it will hold this journal up to here */
    bool complete;
} ks_file_plan;

typedef struct ks_file_writer ks_file_writer;

ks_file_writer *ks_file_writer_create(const ks_file_plan *plan); /* never NULL */
void ks_file_writer_destroy(ks_file_writer *writer);             /* undoes what was not committed */

/* In this order. */
bool ks_file_writer_add(ks_file_writer *writer, const ks_row_source *source, ks_error *err);
void ks_file_writer_end_rows(ks_file_writer *writer);
bool ks_file_writer_commit(ks_file_writer *writer, ks_error *err);

/* Whether it failed only because the file cannot be written in this way, or just now. */
bool ks_file_writer_has_declined(const ks_file_writer *writer);

#endif
