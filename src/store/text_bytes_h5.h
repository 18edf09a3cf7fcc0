/* /texts/bytes of a results file. It is written in a thread of its own, and never inflated or
 * deflated on the way, but for chunks that another program has written. */
#ifndef KS_STORE_TEXT_BYTES_H5_H
#define KS_STORE_TEXT_BYTES_H5_H

#include "store/h5_write.h"

ks_h5_column *ks_text_bytes_open(ks_h5 *file, size_t blocks);

typedef struct ks_byte_writer ks_byte_writer;

ks_byte_writer *ks_byte_writer_create(ks_h5 *file, ks_h5_size texts);
void ks_byte_writer_close(ks_byte_writer *writer);

/* Takes a deflated text, and returns where it starts. */
uint64_t ks_byte_writer_add(ks_byte_writer *writer, ks_text text);

/* Copying from another file. The first is called for each text, best in the order in which they
 * lie, and returns where it will start. The second starts copying their chunks. Until the third,
 * `from` must stay open, and may fail at any moment. */
uint64_t ks_byte_writer_plan(ks_byte_writer *writer, uint64_t offset, uint64_t length);
void ks_byte_writer_copy(ks_byte_writer *writer, ks_h5 *from);
void ks_byte_writer_wait(ks_byte_writer *writer);

#endif
