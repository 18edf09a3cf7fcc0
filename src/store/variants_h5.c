#include "store/variants_h5.h"

#define GROUP "/variants"
#define METRICS "/variants/metrics"
#define OBJECTIVES "/variants/objectives"
#define SAMPLES "/samples_ms"

enum { USUAL_SAMPLES = 16, OTHER_MEMBERS = 5 /* three groups, and two columns of launches */ };

/* After the row's own columns come the texts, then these. */
enum {
    FIRST_TEXT = KS_COLUMN_COUNT,
    SAMPLE_OFFSET = FIRST_TEXT + KS_TEXT_COUNT,
    SAMPLE_COUNT,
    ALL
};

static const ks_h5_spec sample_spec = {KS_H5_F64, 0, "ms", "every raw sample of every variant",
                                       NULL};

struct ks_variant_reader {
    ks_h5 *file;
    ks_h5_column *columns[ALL]; /* NULL where the file lacks one */
    ks_h5_column *samples, **metrics;
    size_t column_bytes[KS_COLUMN_COUNT];
    ks_column_set always_read;
    ks_value_reader *params;
    size_t param_count;
};

struct ks_variant_writer {
    ks_h5_stream *columns[ALL], *samples, **metrics, **objectives;
    size_t objective_count;
    ks_scorer *scorer;
    ks_value_writer *params;
    size_t renumbered[3], renumbered_count; /* the columns that are rows of other tables */
};

ks_h5_spec ks_spec_of_column(const ks_column *column)
{
    static const ks_h5_type types[] = {
        [KS_COLUMN_STATUS] = KS_H5_STATUS, [KS_COLUMN_TIMER] = KS_H5_TIMER,
        [KS_COLUMN_FLAG] = KS_H5_U8,       [KS_COLUMN_INDEX] = KS_H5_I32,
        [KS_COLUMN_INT32] = KS_H5_I32,     [KS_COLUMN_INT64] = KS_H5_I64,
        [KS_COLUMN_DOUBLE] = KS_H5_F64,
    };
    return (ks_h5_spec){types[column->type], column->lanes > 1 ? column->lanes : 0, column->unit,
                        column->meaning, NULL};
}

static ks_h5_spec spec_of(size_t index, ks_arena *arena, const char **path)
{
    if (index < FIRST_TEXT) {
        *path = ks_h5_path(arena, GROUP, ks_columns[index].name);
        return ks_spec_of_column(&ks_columns[index]);
    }
    if (index < SAMPLE_OFFSET) {
        *path = ks_h5_path(arena, GROUP, ks_text_names[index - FIRST_TEXT]);
        return (ks_h5_spec){KS_H5_I64,
                            .meaning = ks_arena_format(arena, "index into /texts, or -1: %s",
                                                       ks_text_meanings[index - FIRST_TEXT])};
    }
    *path = index == SAMPLE_OFFSET ? GROUP "/sample_offset" : GROUP "/sample_count";
    return (ks_h5_spec){KS_H5_I64, .meaning = index == SAMPLE_OFFSET
                                                  ? "its first sample in " SAMPLES
                                                  : "number of its samples"};
}

/* The first column gives the number of rows, so no file may lack it. */
static bool is_stored(const ks_schema *schema, size_t index)
{
    if (index < FIRST_TEXT)
        return index == 0 || ks_slots_have(schema->numbers, index);
    return index >= SAMPLE_OFFSET || ks_slots_have(schema->texts, index - FIRST_TEXT);
}

ks_variant_reader *ks_variant_reader_open(ks_h5 *file, const ks_schema *schema,
                                          const ks_manifest *manifest, ks_arena *arena)
{
    ks_variant_reader *reader = ks_arena_alloc(arena, 1, sizeof *reader);
    reader->file = file;
    reader->always_read = KS_COLUMN(status) | KS_COLUMN(workload) | KS_COLUMN(device);
    for (size_t i = 0; i < ALL; i++) {
        if (!is_stored(schema, i))
            continue;
        const char *path = NULL;
        ks_h5_spec spec = spec_of(i, arena, &path);
        reader->columns[i] = ks_h5_column_open(file, path, spec, KS_RUN_BLOCKS);
        if (ks_h5_column_length(reader->columns[i]) != ks_variant_count(reader))
            ks_h5_reject(file, "%s has the wrong length", path);
        if (i < KS_COLUMN_COUNT)
            reader->column_bytes[i] = ks_column_bytes(&ks_columns[i]);
    }
    reader->samples = ks_h5_column_open(file, SAMPLES, sample_spec, 1);
    reader->param_count = manifest->param_count;
    reader->params = ks_arena_alloc(arena, manifest->param_count, sizeof *reader->params);
    for (size_t i = 0; i < manifest->param_count; i++)
        reader->params[i] = ks_value_reader_open(file, &ks_param_place, manifest->params[i].name);
    reader->metrics =
        (ks_h5_column **)ks_arena_alloc(arena, manifest->metric_count, sizeof(void *));
    for (size_t i = 0; i < manifest->metric_count; i++)
        reader->metrics[i] =
            ks_h5_column_open(file, ks_h5_path(arena, METRICS, manifest->metrics[i].name),
                              (ks_h5_spec){.type = KS_H5_F64}, 1);
    return reader;
}

size_t ks_variant_count(const ks_variant_reader *reader)
{
    return ks_h5_column_length(reader->columns[0]);
}

void ks_variant_row(ks_variant_reader *reader, size_t index, ks_column_set columns, ks_arena *arena,
                    ks_row *row)
{
    *row = ks_row_empty();
    for (columns |= reader->always_read; columns; columns &= columns - 1)
        for (int i = __builtin_ctzll(columns); i < KS_COLUMN_COUNT; i += KS_COLUMN_SET_BITS)
            if (reader->columns[i])
                ks_column_store(&ks_columns[i], ks_h5_column_at(reader->columns[i], index),
                                reader->column_bytes[i], row);
    ks_value *params = ks_arena_alloc(arena, reader->param_count, sizeof *params);
    for (size_t i = 0; i < reader->param_count; i++)
        params[i] = ks_value_reader_at(&reader->params[i], index, arena);
    row->params = params;
    row->param_count = reader->param_count;
}

static ks_h5_span samples_at(ks_variant_reader *reader, size_t start, size_t most)
{
    return ks_h5_column_span(reader->columns[SAMPLE_OFFSET], reader->columns[SAMPLE_COUNT], start,
                             most, reader->samples, "samples lie outside " SAMPLES);
}

void ks_variant_samples(ks_variant_reader *reader, size_t index, ks_arena *arena, ks_row *row)
{
    ks_h5_span span = samples_at(reader, index, 1);
    double *samples_ms = ks_arena_alloc(arena, span.items, sizeof *samples_ms);
    ks_h5_column_copy(reader->samples, span.first, span.items, samples_ms);
    row->samples_ms = samples_ms;
    row->sample_count = span.items;
}

double ks_variant_metric(ks_variant_reader *reader, size_t index, size_t metric)
{
    return *(const double *)ks_h5_column_at(reader->metrics[metric], index);
}

int64_t ks_variant_text(ks_variant_reader *reader, size_t index, ks_text_kind kind)
{
    ks_h5_column *column = reader->columns[FIRST_TEXT + kind];
    return column ? ks_h5_column_number(column, index) : -1;
}

const ks_value_reader *ks_variant_param(const ks_variant_reader *reader, size_t param)
{
    return &reader->params[param];
}

void ks_variant_mark_texts(ks_variant_reader *reader, size_t start, size_t count,
                           ks_index_set *texts)
{
    for (ks_text_kind kind = 0; kind < KS_TEXT_COUNT; kind++) {
        for (size_t i = start; i < start + count; i++) {
            int64_t text = ks_variant_text(reader, i, kind);
            if (text >= (int64_t)texts->limit)
                ks_h5_reject(reader->file, "row %zu points outside /texts", i);
            else if (text >= 0)
                ks_index_set_put(texts, (uint64_t)text, true);
        }
    }
}

void ks_variants_drop(ks_h5 *file)
{
    ks_h5_drop(file, GROUP);
    ks_h5_drop(file, SAMPLES);
    ks_h5_drop(file, ks_param_place.kinds_group);
}

static bool is_renumbered(size_t index)
{
    size_t offset = ks_columns[index].offset;
    return offset == offsetof(ks_row, workload) || offset == offsetof(ks_row, device) ||
           offset == offsetof(ks_row, run);
}

/* So that a reader can find the winner without evaluating expressions. */
static void create_objectives(ks_variant_writer *writer, ks_h5 *file, const ks_manifest *manifest,
                              ks_h5_size rows, ks_arena *arena)
{
    writer->objective_count = manifest->objective_count;
    writer->objectives =
        (ks_h5_stream **)ks_arena_alloc(arena, writer->objective_count, sizeof(void *));
    ks_h5_group(file, OBJECTIVES);
    for (size_t i = 0; i < writer->objective_count; i++) {
        ks_h5_spec spec = {KS_H5_F64,
                           .meaning = "the value of this row of /job/objectives; NaN unless ok",
                           .name = manifest->objectives[i].text};
        writer->objectives[i] =
            ks_h5_stream_create(file, ks_arena_format(arena, OBJECTIVES "/%zu", i), spec, rows);
    }
}

ks_variant_writer *ks_variant_writer_create(ks_h5 *file, const ks_manifest *manifest,
                                            ks_h5_size rows, ks_value_writer *params,
                                            ks_scorer *scorer, ks_arena *arena)
{
    ks_variant_writer *writer = ks_arena_alloc(arena, 1, sizeof *writer);
    ks_h5_group(file, GROUP);
    ks_h5_group(file, ks_param_place.group);
    ks_h5_group(file, ks_param_place.kinds_group);
    ks_h5_group(file, METRICS);
    for (size_t i = 0; i < ALL; i++) {
        const char *path = NULL;
        ks_h5_spec spec = spec_of(i, arena, &path);
        writer->columns[i] = ks_h5_stream_create(file, path, spec, rows);
        if (i < KS_COLUMN_COUNT && is_renumbered(i))
            writer->renumbered[writer->renumbered_count++] = i;
    }
    writer->samples = ks_h5_stream_create(
        file, SAMPLES, sample_spec, (ks_h5_size){rows.expected * USUAL_SAMPLES, rows.goes_on});
    writer->params = params;
    for (size_t i = 0; i < manifest->param_count; i++)
        ks_value_writer_create(&params[i], file, &ks_param_place, manifest->params[i].name, rows);
    writer->metrics =
        (ks_h5_stream **)ks_arena_alloc(arena, manifest->metric_count, sizeof(void *));
    for (size_t i = 0; i < manifest->metric_count; i++) {
        const ks_metric *metric = &manifest->metrics[i];
        const char *meaning = metric->text[0] ? metric->text : "an imported metric";
        writer->metrics[i] = ks_h5_stream_create(
            file, ks_h5_path(arena, METRICS, metric->name),
            (ks_h5_spec){KS_H5_F64, .meaning = meaning, .name = metric->name}, rows);
    }
    writer->scorer = scorer;
    create_objectives(writer, file, manifest, rows, arena);
    if (rows.goes_on) {
        ks_h5_expect_members(file, GROUP, ALL + OTHER_MEMBERS);
        ks_h5_expect_members(file, ks_param_place.group, manifest->param_count);
        ks_h5_expect_members(file, METRICS, manifest->metric_count);
    }
    return writer;
}

static void copy_samples(ks_variant_writer *writer, ks_variant_reader *old, size_t start,
                         size_t count)
{
    ks_h5_column *offsets = old->columns[SAMPLE_OFFSET];
    ks_h5_stream_copy(writer->columns[SAMPLE_COUNT], old->columns[SAMPLE_COUNT], start, count,
                      NULL);
    for (size_t end = start + count; start < end && ks_h5_ok(old->file, NULL);) {
        ks_h5_span span = samples_at(old, start, end - start);
        ks_h5_stream_shift(writer->columns[SAMPLE_OFFSET], offsets, start, span.rows,
                           ks_h5_stream_length(writer->samples) - span.first);
        ks_h5_stream_copy(writer->samples, old->samples, span.first, span.items, NULL);
        start += span.rows;
    }
}

void ks_variant_writer_copy(ks_variant_writer *writer, ks_variant_reader *old, size_t start,
                            size_t count, const ks_text_writer *texts)
{
    const ks_row empty = ks_row_empty();
    for (size_t i = 0; i < KS_COLUMN_COUNT; i++)
        if (!is_renumbered(i))
            ks_h5_stream_copy(writer->columns[i], old->columns[i], start, count,
                              (const char *)&empty + ks_columns[i].offset);
    for (ks_text_kind kind = 0; kind < KS_TEXT_COUNT; kind++)
        for (size_t i = start; i < start + count; i++)
            ks_h5_stream_add_number(writer->columns[FIRST_TEXT + kind],
                                    ks_text_writer_index(texts, ks_variant_text(old, i, kind)));
    copy_samples(writer, old, start, count);
}

static void add_cell(ks_variant_writer *writer, const ks_row *row, size_t column)
{
    ks_h5_stream_add(writer->columns[column], (const char *)row + ks_columns[column].offset, 1);
}

void ks_variant_writer_complete(ks_variant_writer *writer, const ks_row *row)
{
    for (size_t i = 0; i < writer->renumbered_count; i++)
        add_cell(writer, row, writer->renumbered[i]);
    for (size_t i = 0; i < row->param_count; i++)
        ks_value_writer_add(&writer->params[i], row->params[i]);
    for (size_t i = 0; i < row->metric_count; i++)
        ks_h5_stream_add(writer->metrics[i], &row->metrics[i], 1);
    for (size_t i = 0; i < writer->objective_count; i++)
        ks_h5_stream_add(writer->objectives[i],
                         &(double){ks_scorer_objective(writer->scorer, row, i)}, 1);
}

void ks_variant_writer_add(ks_variant_writer *writer, const ks_row *row, ks_text_writer *texts)
{
    for (size_t kind = 0; kind < KS_TEXT_COUNT; kind++)
        ks_text_writer_prefetch(texts, row->texts[kind]);
    for (size_t i = 0; i < KS_COLUMN_COUNT; i++)
        if (!is_renumbered(i))
            add_cell(writer, row, i);
    for (size_t kind = 0; kind < KS_TEXT_COUNT; kind++)
        ks_h5_stream_add_number(writer->columns[FIRST_TEXT + kind],
                                ks_text_writer_add(texts, row->texts[kind]));
    ks_h5_stream_add_number(writer->columns[SAMPLE_OFFSET],
                            (int64_t)ks_h5_stream_length(writer->samples));
    ks_h5_stream_add(writer->columns[SAMPLE_COUNT], &row->sample_count, 1);
    ks_h5_stream_add(writer->samples, row->samples_ms, row->sample_count);
    ks_variant_writer_complete(writer, row);
}
