/* /variants and /samples_ms of a results file. Readers and writers live in the given arena. */
#ifndef KS_STORE_VARIANTS_H5_H
#define KS_STORE_VARIANTS_H5_H

#include "store/schema.h"
#include "store/scorer.h"
#include "store/texts_h5.h"
#include "store/value_column.h"

ks_h5_spec ks_spec_of_column(const ks_column *column);

typedef struct ks_variant_reader ks_variant_reader;

/* A column that the file's schema lacks reads as not known. */
ks_variant_reader *ks_variant_reader_open(ks_h5 *file, const ks_schema *schema,
                                          const ks_manifest *manifest, ks_arena *arena);
size_t ks_variant_count(const ks_variant_reader *reader);

/* Each reads one part of a row. The first starts it, with its parameters, status, workload and
 * device, and the columns in the set. */
void ks_variant_row(ks_variant_reader *reader, size_t index, ks_column_set columns, ks_arena *arena,
                    ks_row *row);
void ks_variant_samples(ks_variant_reader *reader, size_t index, ks_arena *arena, ks_row *row);
double ks_variant_metric(ks_variant_reader *reader, size_t index, size_t metric);
int64_t ks_variant_text(ks_variant_reader *reader, size_t index, ks_text_kind kind);

const ks_value_reader *ks_variant_param(const ks_variant_reader *reader, size_t param);

/* Puts the texts of `count` rows into the set. */
void ks_variant_mark_texts(ks_variant_reader *reader, size_t start, size_t count,
                           ks_index_set *texts);

typedef struct ks_variant_writer ks_variant_writer;

void ks_variants_drop(ks_h5 *file); /* all that a writer creates */

/* Borrows scorer, and `params`: one for each parameter, that has been shown all its values. */
ks_variant_writer *ks_variant_writer_create(ks_h5 *file, const ks_manifest *manifest,
                                            ks_h5_size rows, ks_value_writer *params,
                                            ks_scorer *scorer, ks_arena *arena);

void ks_variant_writer_add(ks_variant_writer *writer, const ks_row *row, ks_text_writer *texts);

/* The same for rows of another file, whose texts are being copied. The first adds all but what may
 * change on the way: parameters, metrics, objectives, workload, device and run. The second, those.
 */
void ks_variant_writer_copy(ks_variant_writer *writer, ks_variant_reader *old, size_t start,
                            size_t count, const ks_text_writer *texts);
void ks_variant_writer_complete(ks_variant_writer *writer, const ks_row *row);

#endif
