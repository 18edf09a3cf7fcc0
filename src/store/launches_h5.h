/* /launches of a results file, and the two columns of /variants that point into it. Readers and
 * writers live in the given arena. */
#ifndef KS_STORE_LAUNCHES_H5_H
#define KS_STORE_LAUNCHES_H5_H

#include "store/h5_write.h"
#include "store/schema.h"

typedef struct ks_launch_reader ks_launch_reader;

/* NULL for a file from before there was such a table. */
ks_launch_reader *ks_launch_reader_open(ks_h5 *file, const ks_schema *schema, ks_arena *arena);
size_t ks_launch_reader_longest(const ks_launch_reader *reader); /* of the kernels' names */
void ks_launch_reader_get(ks_launch_reader *reader, size_t index, ks_arena *arena, ks_row *row);

typedef struct ks_launch_writer ks_launch_writer;

void ks_launches_drop(ks_h5 *file); /* but for the two columns of /variants */

/* For variants none of which has a kernel's name of more than `longest` bytes. */
ks_launch_writer *ks_launch_writer_create(ks_h5 *file, ks_h5_size rows, size_t longest,
                                          ks_arena *arena);

/* Adds the launches of `count` variants of another file. */
void ks_launch_writer_copy(ks_launch_writer *writer, ks_launch_reader *old, size_t start,
                           size_t count);
void ks_launch_writer_add(ks_launch_writer *writer, const ks_row *row); /* the next variant */

#endif
