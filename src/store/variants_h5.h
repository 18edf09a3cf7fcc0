/* /variants and /samples_ms of a results file. Readers and writers live in the given arena. */
#ifndef KS_STORE_VARIANTS_H5_H
#define KS_STORE_VARIANTS_H5_H

#include "store/schema.h"
#include "store/scorer.h"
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

typedef struct ks_variant_writer ks_variant_writer;

/* Borrows scorer, and `params`: one for each parameter, that has been shown all its values. */
ks_variant_writer *ks_variant_writer_create(ks_h5 *file, const ks_contents *contents,
                                            ks_value_writer *params, ks_scorer *scorer,
                                            ks_arena *arena);

/* Takes over all of an older file's rows but for their parameters, metrics and objectives. This
 * comes before any row is added. */
void ks_variant_writer_inherit(ks_variant_writer *writer, ks_variant_reader *old);
void ks_variant_writer_complete(ks_variant_writer *writer, const ks_row *row); /* adds those */

void ks_variant_writer_add(ks_variant_writer *writer, const ks_row *row,
                           const int64_t texts[KS_TEXT_COUNT]);

#endif
