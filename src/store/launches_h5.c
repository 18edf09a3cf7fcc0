#include "store/launches_h5.h"

#include "store/variants_h5.h"

#define GROUP "/launches"

/* After a launch's own numbers come these. The last two have an item for each variant. */
enum { ROW = KS_LAUNCH_COLUMN_COUNT, KERNEL, OFFSET, COUNT, ALL };

struct ks_launch_reader {
    ks_h5 *file;
    ks_h5_column *columns[ALL]; /* NULL where the file lacks one */
    size_t name_bytes;
};

struct ks_launch_writer {
    ks_h5_stream *columns[ALL];
    char *name;
    size_t name_bytes;
};

static const char *path_of(size_t index, ks_arena *arena)
{
    static const char *const others[] = {GROUP "/row", GROUP "/kernel", "/variants/launch_offset",
                                         "/variants/launch_count"};
    return index < ROW ? ks_h5_path(arena, GROUP, ks_launch_columns[index].name)
                       : others[index - ROW];
}

static ks_h5_spec spec_of(size_t index, size_t name_bytes)
{
    static const char *const meanings[] = {"row of /variants",
                                           "the kernel or host function that it calls",
                                           ("its first row in " GROUP), "number of its launches"};
    if (index < ROW)
        return ks_spec_of_column(&ks_launch_columns[index]);
    return (ks_h5_spec){index == KERNEL ? KS_H5_CHARS : KS_H5_I64, index == KERNEL ? name_bytes : 0,
                        .meaning = meanings[index - ROW]};
}

ks_launch_reader *ks_launch_reader_open(ks_h5 *file, const ks_schema *schema, ks_arena *arena)
{
    if (schema->launches.count == 0)
        return NULL;
    ks_launch_reader *reader = ks_arena_alloc(arena, 1, sizeof *reader);
    reader->file = file;
    reader->name_bytes = KS_MAX(ks_h5_spec_of(file, path_of(KERNEL, arena)).width, 1);
    for (size_t i = 0; i < ALL; i++)
        if (i >= ROW || ks_slots_have(schema->launches, i))
            reader->columns[i] = ks_h5_column_open(file, path_of(i, arena),
                                                   spec_of(i, reader->name_bytes), KS_RUN_BLOCKS);
    uint64_t rows = ks_h5_column_length(reader->columns[COUNT]);
    uint64_t total = ks_h5_column_length(reader->columns[ROW]);
    for (size_t i = 0; i < ALL; i++)
        if (reader->columns[i] &&
            ks_h5_column_length(reader->columns[i]) != (i < OFFSET ? total : rows))
            ks_h5_reject(file, "%s has the wrong length", path_of(i, arena));
    return reader;
}

size_t ks_launch_reader_longest(const ks_launch_reader *reader)
{
    return reader->name_bytes - 1;
}

static ks_row_launch launch_at(ks_launch_reader *reader, uint64_t at, ks_arena *arena)
{
    ks_row_launch launch = ks_row_launch_empty();
    for (size_t i = 0; i < ROW; i++)
        if (reader->columns[i])
            ks_column_store(&ks_launch_columns[i], ks_h5_column_at(reader->columns[i], at),
                            ks_column_bytes(&ks_launch_columns[i]), &launch);
    const char *name = ks_h5_column_at(reader->columns[KERNEL], at);
    launch.kernel = ks_arena_copy(arena, name, strnlen(name, reader->name_bytes - 1));
    return launch;
}

static ks_h5_span launches_at(ks_launch_reader *reader, size_t start, size_t most)
{
    return ks_h5_column_span(reader->columns[OFFSET], reader->columns[COUNT], start, most,
                             reader->columns[ROW], "launches lie outside " GROUP);
}

void ks_launch_reader_get(ks_launch_reader *reader, size_t index, ks_arena *arena, ks_row *row)
{
    ks_h5_span span = launches_at(reader, index, 1);
    ks_row_launch *launches = ks_arena_alloc(arena, span.items, sizeof *launches);
    for (size_t i = 0; i < span.items; i++)
        launches[i] = launch_at(reader, span.first + i, arena);
    row->launches = launches;
    row->launch_count = span.items;
}

void ks_launches_drop(ks_h5 *file)
{
    ks_h5_drop(file, GROUP);
}

ks_launch_writer *ks_launch_writer_create(ks_h5 *file, ks_h5_size rows, size_t longest,
                                          ks_arena *arena)
{
    ks_launch_writer *writer = ks_arena_alloc(arena, 1, sizeof *writer);
    writer->name_bytes = longest + 1;
    writer->name = ks_arena_alloc(arena, writer->name_bytes, 1);
    ks_h5_group(file, GROUP);
    for (size_t n = 0; n < ALL; n++) {
        size_t i = (n + ROW) % ALL; /* so that `row` and `kernel` are listed first */
        writer->columns[i] =
            ks_h5_stream_create(file, path_of(i, arena), spec_of(i, writer->name_bytes), rows);
    }
    if (rows.goes_on)
        ks_h5_expect_members(file, GROUP, OFFSET);
    return writer;
}

static void add_name(ks_launch_writer *writer, const char *name, size_t most_bytes)
{
    memset(writer->name, 0, writer->name_bytes);
    memcpy(writer->name, name, strnlen(name, KS_MIN(most_bytes, writer->name_bytes - 1)));
    ks_h5_stream_add(writer->columns[KERNEL], writer->name, 1);
}

static void copy_span(ks_launch_writer *writer, ks_launch_reader *old, size_t start,
                      ks_h5_span span)
{
    const ks_row_launch empty = ks_row_launch_empty();
    ks_h5_stream **columns = writer->columns;
    uint64_t first_row = ks_h5_stream_length(columns[COUNT]);
    ks_h5_stream_shift(columns[OFFSET], old->columns[OFFSET], start, span.rows,
                       ks_h5_stream_length(columns[ROW]) - span.first);
    ks_h5_stream_copy(columns[COUNT], old->columns[COUNT], start, span.rows, NULL);
    ks_h5_stream_shift(columns[ROW], old->columns[ROW], span.first, span.items, first_row - start);
    for (size_t i = 0; i < ROW; i++)
        ks_h5_stream_copy(columns[i], old->columns[i], span.first, span.items,
                          (const char *)&empty + ks_launch_columns[i].offset);
    for (uint64_t i = span.first; i < span.first + span.items; i++)
        add_name(writer, ks_h5_column_at(old->columns[KERNEL], i), old->name_bytes);
}

void ks_launch_writer_copy(ks_launch_writer *writer, ks_launch_reader *old, size_t start,
                           size_t count)
{
    for (size_t end = start + count; start < end && ks_h5_ok(old->file, NULL);) {
        ks_h5_span span = launches_at(old, start, end - start);
        copy_span(writer, old, start, span);
        start += span.rows;
    }
}

void ks_launch_writer_add(ks_launch_writer *writer, const ks_row *row)
{
    ks_h5_stream **columns = writer->columns;
    ks_h5_stream_add_number(columns[OFFSET], (int64_t)ks_h5_stream_length(columns[ROW]));
    for (size_t n = 0; n < row->launch_count; n++) {
        const ks_row_launch *launch = &row->launches[n];
        for (size_t i = 0; i < ROW; i++)
            ks_h5_stream_add(columns[i], (const char *)launch + ks_launch_columns[i].offset, 1);
        ks_h5_stream_add_number(columns[ROW], (int64_t)ks_h5_stream_length(columns[COUNT]));
        add_name(writer, launch->kernel, SIZE_MAX);
    }
    ks_h5_stream_add(columns[COUNT], &row->launch_count, 1);
}
