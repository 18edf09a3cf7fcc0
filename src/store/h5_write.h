/* Writes attributes, groups and datasets. h5.h says how failures are told. */
#ifndef KS_STORE_H5_WRITE_H
#define KS_STORE_H5_WRITE_H

#include "base/value.h"
#include "store/h5_read.h"

/* Of the root. The value is an integer or a string. */
void ks_h5_set_attribute(ks_h5 *file, const char *name, ks_value value);

void ks_h5_group(ks_h5 *file, const char *path); /* unless it is there */

/* A small dataset, whole. */
void ks_h5_write(ks_h5 *file, const char *path, ks_h5_spec spec, const void *items, size_t count);

typedef struct ks_h5_stream ks_h5_stream; /* a large one */

/* `expected` is a guess of the number of items, which keeps small files small. */
ks_h5_stream *ks_h5_stream_create(ks_h5 *file, const char *path, ks_h5_spec spec, size_t expected);
void ks_h5_stream_add(ks_h5_stream *stream, const void *items, size_t count);
void ks_h5_stream_add_column(ks_h5_stream *stream, ks_h5_column *column); /* of the same type */

/* Bytes whose chunks the caller deflates. Workers have done that already, and HDF5's filter would
 * do it again on one core, at under 100 MB/s. `length` is the dataset's, up to this chunk's end. */
ks_h5_stream *ks_h5_chunks_create(ks_h5 *file, const char *path, ks_h5_spec spec,
                                  size_t chunk_bytes);
void ks_h5_chunks_put(ks_h5_stream *stream, ks_bytes zlib_stream, uint64_t length);

#endif
