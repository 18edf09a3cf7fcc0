/* /texts of a results file. */
#ifndef KS_STORE_TEXTS_H5_H
#define KS_STORE_TEXTS_H5_H

#include "store/h5_write.h"
#include "store/index_set.h"

typedef struct {
    ks_h5 *file;
    ks_h5_column *offsets, *lengths, *digests, *bytes;
} ks_text_reader;

ks_text_reader ks_text_reader_open(ks_h5 *file);

/* Adds text `index` to out, packed but not deflated. */
void ks_text_reader_get(const ks_text_reader *reader, int64_t index, ks_buf *out);

typedef struct ks_text_writer ks_text_writer;

ks_text_writer *ks_text_writer_create(ks_h5 *file, ks_h5_size texts);

/* Takes a deflated text, and returns its index: that of an equal one, if that is a recent one. */
int64_t ks_text_writer_add(ks_text_writer *writer, ks_text text);
void ks_text_writer_prefetch(const ks_text_writer *writer, ks_text text); /* that is added soon */

/* The first takes over `used`, and starts copying those texts of another file. Until the third, the
 * second gives the new index of each; and `old` must stay open, and may fail at any moment. Without
 * a copy under way, an index stays as it is. */
void ks_text_writer_copy(ks_text_writer *writer, const ks_text_reader *old, ks_index_set used);
int64_t ks_text_writer_index(const ks_text_writer *writer, int64_t old_index);
void ks_text_writer_end_copy(ks_text_writer *writer);

/* For a writer that goes on after `old`: learns its last texts and the wanted ones, so that they
 * are not stored again. */
void ks_text_writer_recall(ks_text_writer *writer, const ks_text_reader *old,
                           const ks_index_set *wanted);

void ks_text_writer_close(ks_text_writer *writer);

#endif
