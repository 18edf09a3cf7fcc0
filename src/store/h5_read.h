/* Reads attributes and datasets. h5.h says how failures are told. */
#ifndef KS_STORE_H5_READ_H
#define KS_STORE_H5_READ_H

#include "store/h5.h"

/* Attributes of the root. */
int64_t ks_h5_number(ks_h5 *file, const char *name);
bool ks_h5_text_is(ks_h5 *file, const char *name, const char *text); /* false if it has none */

bool ks_h5_has(ks_h5 *file, const char *path);           /* whose parent must be there */
ks_h5_spec ks_h5_spec_of(ks_h5 *file, const char *path); /* bool, int64, float64 or chars */

/* A small dataset, whole. A scalar reads as one item. A NUL follows the last. */
const void *ks_h5_read(ks_h5 *file, const char *path, ks_h5_spec spec, ks_arena *arena,
                       size_t *count);

typedef struct ks_h5_column ks_h5_column; /* a large one */

enum { KS_RUN_BLOCKS = 2 }; /* to keep, where a short run of items is read more than once */

/* Keeps `blocks` stretches of the dataset in memory. HDF5's own chunk cache costs over 1 us for
 * each cell read, and using it for the texts alone doubles the time of an export or a merge. */
ks_h5_column *ks_h5_column_open(ks_h5 *file, const char *path, ks_h5_spec spec, size_t blocks);
uint64_t ks_h5_column_length(const ks_h5_column *column);
const void *ks_h5_column_at(ks_h5_column *column, uint64_t index); /* good until the next call */
int64_t ks_h5_column_number(ks_h5_column *column, uint64_t index); /* of an int64 column */
void ks_h5_column_copy(ks_h5_column *column, uint64_t start, size_t count, void *out);

/* Gives the items from `index` that lie together in memory, and their number; 0 on failure. */
size_t ks_h5_column_stretch(ks_h5_column *column, uint64_t index, const void **items);

/* Rows whose parts of another column lie back to back there. */
typedef struct {
    size_t rows;
    uint64_t first, items;
} ks_h5_span;

/* Of up to `most` rows from `start`. A part outside the target fails the file, with the complaint.
 */
ks_h5_span ks_h5_column_span(ks_h5_column *offsets, ks_h5_column *counts, uint64_t start,
                             size_t most, const ks_h5_column *target, const char *complaint);

/* Gives `count` chunks of bytes as they are stored, unchecked, in `out`. One is empty unless it is
 * chunk_bytes, deflated. */
void ks_h5_column_chunks(ks_h5_column *column, uint64_t first, size_t count, size_t chunk_bytes,
                         ks_buf *out, ks_bytes *chunks);

#endif
