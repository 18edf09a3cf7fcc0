/* The little of HDF5 that the store needs. Safe in any thread, whether the library is or not, while
 * each file stays with one. After a failure every call does nothing and gives zeros, so a caller
 * checks once, with ks_h5_ok. Columns and streams live as long as their file. */
#ifndef KS_STORE_H5_H
#define KS_STORE_H5_H

#include "base/buffer.h"
#include "base/memory.h"

typedef struct ks_h5 ks_h5;
typedef struct ks_h5_column ks_h5_column; /* a dataset being read */
typedef struct ks_h5_stream ks_h5_stream; /* a dataset being written */

typedef enum {
    KS_H5_U8,
    KS_H5_I32,
    KS_H5_I64,
    KS_H5_F64,
    KS_H5_BOOL,   /* one byte; the enum that h5py takes for bool */
    KS_H5_STATUS, /* one byte, a ks_status */
    KS_H5_KIND,   /* one byte, a ks_kind */
    KS_H5_CHARS,  /* `width` bytes, padded with NULs */
    KS_H5_TEXT,   /* a const char *; not for columns and streams */
} ks_h5_type;

typedef struct {
    ks_h5_type type;
    size_t width; /* the second dimension, or 0 for none; of KS_H5_CHARS, the bytes */
    const char *unit, *meaning, *name; /* attributes; NULL or "" for none */
} ks_h5_spec;

#define KS_H5_SCALAR SIZE_MAX /* as a count */

/* Never NULL. Errors name the file as `label`. */
ks_h5 *ks_h5_create(const char *path, const char *label);
ks_h5 *ks_h5_open(const char *path);
bool ks_h5_ok(const ks_h5 *file, ks_error *err);
void ks_h5_reject(ks_h5 *file, const char *format, ...) KS_PRINTF(2); /* the content is wrong */
bool ks_h5_finish(ks_h5 *file, ks_error *err); /* of a new file: writes all out, and syncs */
void ks_h5_close(ks_h5 *file);                 /* accepts NULL */

/* Attributes of the root. */
void ks_h5_set_number(ks_h5 *file, const char *name, int64_t number);
void ks_h5_set_text(ks_h5 *file, const char *name, const char *text);
int64_t ks_h5_number(ks_h5 *file, const char *name);
bool ks_h5_text_is(ks_h5 *file, const char *name, const char *text); /* false if it has none */

void ks_h5_group(ks_h5 *file, const char *path); /* unless it is there */
bool ks_h5_has(ks_h5 *file, const char *path);   /* whose parent must be there */
const char *ks_h5_path(ks_arena *arena, const char *group, const char *name); /* escapes name */

/* Small datasets, whole. A scalar reads as one item. */
void ks_h5_write(ks_h5 *file, const char *path, ks_h5_spec spec, const void *items, size_t count);
const void *ks_h5_read(ks_h5 *file, const char *path, ks_h5_type type, ks_arena *arena,
                       size_t *count);

/* `expected` is a guess of the number of items, which keeps small files small. */
ks_h5_stream *ks_h5_stream_create(ks_h5 *file, const char *path, ks_h5_spec spec, size_t expected);
void ks_h5_stream_add(ks_h5_stream *stream, const void *items, size_t count);

/* Bytes whose chunks the caller deflates. `length` is the dataset's, with this chunk as its last.
 */
ks_h5_stream *ks_h5_chunks_create(ks_h5 *file, const char *path, ks_h5_spec spec,
                                  size_t chunk_bytes);
void ks_h5_chunks_put(ks_h5_stream *stream, ks_bytes zlib_stream, uint64_t length);

ks_h5_spec ks_h5_spec_of(ks_h5 *file, const char *path); /* bool, int64, float64 or chars */

/* Keeps `blocks` stretches of the dataset in memory. */
ks_h5_column *ks_h5_column_open(ks_h5 *file, const char *path, ks_h5_spec spec, size_t blocks);
uint64_t ks_h5_column_length(const ks_h5_column *column);
const void *ks_h5_column_at(ks_h5_column *column, uint64_t index); /* good until the next call */
void ks_h5_column_copy(ks_h5_column *column, uint64_t start, size_t count, void *out);

/* Adds a whole column to a stream of the same type. */
void ks_h5_column_pour(ks_h5_column *column, ks_h5_stream *stream);

/* Replaces out with a chunk as it is stored. False unless that is chunk_bytes, deflated. */
bool ks_h5_column_chunk(ks_h5_column *column, uint64_t index, size_t chunk_bytes, ks_buf *out);

#endif
