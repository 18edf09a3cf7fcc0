/* HDF5's shuffle and deflate filters, done here. That keeps them out of HDF5's lock, and spares
 * most of their work: from one chunk to the next, most columns and most bytes of a number stay the
 * same. */
#ifndef KS_STORE_H5_FILTERS_H
#define KS_STORE_H5_FILTERS_H

#include "variant/text.h"

/* The last chunk of one dataset, in both forms. Starts as {0}. */
typedef struct {
    ks_buf plain, stored;
    ks_buf planes, pieces; /* when writing: shuffled, and where each piece lies in `stored` */
} ks_h5_memory;

void ks_h5_memory_free(ks_h5_memory *memory);

/* Replaces out with the stored form of a chunk, which is of the same size as the last one. It is
 * left empty if zlib has no memory. */
void ks_h5_encode(ks_h5_memory *memory, ks_bytes chunk, size_t element_bytes, ks_buf *out);

/* False unless it is sound and has `size` bytes. An element of 1 byte needs no shuffle. */
bool ks_h5_decode(ks_h5_memory *memory, ks_bytes stored, size_t element_bytes, void *out,
                  size_t size);

/* Joins deflated pieces into a zlib stream at the end of `out`. The first returns its Adler-32 so
 * far, which the others keep up. */
uint32_t ks_zlib_begin(ks_buf *out);
void ks_zlib_join(ks_buf *out, uint32_t *adler, const ks_text_piece *piece);
void ks_zlib_end(ks_buf *out, uint32_t adler);

#endif
