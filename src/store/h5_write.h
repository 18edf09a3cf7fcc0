/* Writes attributes, groups and datasets. h5.h says how failures are told. */
#ifndef KS_STORE_H5_WRITE_H
#define KS_STORE_H5_WRITE_H

#include "base/value.h"
#include "store/h5_read.h"

/* Of the root. The value is an integer or a string. */
void ks_h5_set_attribute(ks_h5 *file, const char *name, ks_value value);

void ks_h5_group(ks_h5 *file, const char *path); /* unless it is there */

/* Declines unless the group has that many members. A column of the user's would not grow. */
void ks_h5_expect_members(ks_h5 *file, const char *path, size_t count);

/* Takes a large dataset or group out of a file that is appended to. Its room is not used again. */
void ks_h5_drop(ks_h5 *file, const char *path);

/* A small dataset, whole, in place of any that is there. */
void ks_h5_write(ks_h5 *file, const char *path, ks_h5_spec spec, const void *items, size_t count);

typedef struct ks_h5_stream ks_h5_stream; /* a large one */

typedef struct {
    size_t expected; /* a guess of the number of items in the end, which keeps small files small */
    bool goes_on; /* after those of the dataset that is there. The file declines unless it suits */
} ks_h5_size;

ks_h5_stream *ks_h5_stream_create(ks_h5 *file, const char *path, ks_h5_spec spec, ks_h5_size size);
uint64_t ks_h5_stream_length(const ks_h5_stream *stream);
void ks_h5_stream_add(ks_h5_stream *stream, const void *items, size_t count);
void ks_h5_stream_add_number(ks_h5_stream *stream, int64_t number);

/* Adds items of a column of the same type; or, if that is NULL, `unknown` as many times. */
void ks_h5_stream_copy(ks_h5_stream *stream, ks_h5_column *column, uint64_t start, uint64_t count,
                       const void *unknown);

/* Adds numbers of a column, each raised by `by` modulo 2^64. */
void ks_h5_stream_shift(ks_h5_stream *stream, ks_h5_column *column, uint64_t start, uint64_t count,
                        uint64_t by);

/* Bytes whose chunks the caller deflates. Workers have done that already, and HDF5's filter would
 * do it again on one core, at under 100 MB/s. */
ks_h5_stream *ks_h5_chunks_create(ks_h5 *file, const char *path, ks_h5_spec spec,
                                  size_t chunk_bytes, bool goes_on);

/* Each chunk is a zlib stream, and is written fastest if it lies in `buffer`. `length` is the
 * dataset's, up to the last one's end. */
void ks_h5_chunks_put(ks_h5_stream *stream, const ks_bytes *chunks, size_t count, ks_bytes buffer,
                      uint64_t length);

#endif
