/* /texts of a results file. */
#ifndef KS_STORE_TEXTS_H5_H
#define KS_STORE_TEXTS_H5_H

#include "store/h5_write.h"
#include "variant/text.h"

typedef struct {
    ks_h5 *file;
    ks_h5_column *offsets, *lengths, *digests, *bytes;
} ks_text_reader;

ks_text_reader ks_text_reader_open(ks_h5 *file);

/* Adds text `index` to out, packed but not deflated. */
void ks_text_reader_get(const ks_text_reader *reader, int64_t index, ks_buf *out);

typedef struct ks_text_writer ks_text_writer;

/* `expected` is a guess of the number of texts. */
ks_text_writer *ks_text_writer_create(ks_h5 *file, size_t expected);

/* Takes over an older file's texts under their old indexes. It must come before any is added, and
 * needs to be told whether any will be. */
void ks_text_writer_inherit(ks_text_writer *writer, const ks_text_reader *old, bool will_add);

/* Takes a deflated text, and returns its index: that of an equal one if there is one. */
int64_t ks_text_writer_add(ks_text_writer *writer, ks_text text);

void ks_text_writer_close(ks_text_writer *writer);

#endif
