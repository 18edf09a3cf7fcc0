/* A column of parameter or constant values in HDF5. It has the widest type of its values, and where
 * that hides a value's own kind, a second column under /kinds has it. */
#ifndef KS_STORE_VALUE_COLUMN_H
#define KS_STORE_VALUE_COLUMN_H

#include "base/value.h"
#include "store/h5_write.h"

typedef struct {
    const char *group, *kinds_group, *meaning;
} ks_value_place;

extern const ks_value_place ks_param_place, ks_constant_place;

/* Starts as {0}. Show it every value, then create it, then add every value. */
typedef struct {
    unsigned kinds_seen;
    bool needs_text; /* a whole number is too large for a float */
    size_t longest;
    ks_h5_spec spec;
    ks_h5_stream *values, *kinds;
    ks_buf cell;
} ks_value_writer;

bool ks_value_writer_show(ks_value_writer *writer, ks_value value); /* true if it needs more room */
void ks_value_writer_create(ks_value_writer *writer, ks_h5 *file, const ks_value_place *place,
                            const char *name, ks_h5_size size);
void ks_value_writer_add(ks_value_writer *writer, ks_value value);
void ks_value_writer_free(ks_value_writer *writer);

typedef struct {
    ks_h5_spec spec;
    ks_h5_column *values, *kinds;
} ks_value_reader;

ks_value_reader ks_value_reader_open(ks_h5 *file, const ks_value_place *place, const char *name);
ks_value ks_value_reader_at(const ks_value_reader *reader, uint64_t index, ks_arena *arena);

/* Shows all values of a column, mostly without reading them. It comes after all others are shown.
 */
void ks_value_writer_show_column(ks_value_writer *writer, const ks_value_reader *column);

#endif
