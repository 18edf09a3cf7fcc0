#include "store/h5_read.h"

#include <string.h>

enum { USUAL_BLOCK_BYTES = 1 << 16, MAX_BLOCK_BYTES = 1 << 24, MAX_SMALL_ITEMS = 1 << 24 };

typedef struct {
    uint64_t start, count, last_use;
    char *items;
} block;

struct ks_h5_column {
    ks_h5_dataset dataset;
    size_t block_items, block_count;
    block *blocks, *current;
    uint64_t uses;
    ks_h5_filter filter; /* of its chunks, where those are its blocks */
    char *zeros;         /* one item */
};

bool ks_h5_has(ks_h5 *file, const char *path)
{
    if (!ks_h5_enter(file))
        return false;
    bool found = H5Lexists(ks_h5_id(file), path, H5P_DEFAULT) > 0;
    ks_h5_leave(file, path);
    return found;
}

/* Reads an attribute of the root if it is one value of the wanted class. */
static bool get_attribute(ks_h5 *file, const char *name, ks_h5_type kind, void *value)
{
    if (H5Aexists(ks_h5_id(file), name) <= 0)
        return false;
    hid_t attribute = ks_h5_temporary(H5Aopen(ks_h5_id(file), name, H5P_DEFAULT));
    hid_t stored = ks_h5_temporary(H5Aget_type(attribute));
    if (H5Sget_simple_extent_npoints(ks_h5_temporary(H5Aget_space(attribute))) != 1)
        return false;
    if (kind == KS_H5_TEXT)
        return H5Tis_variable_str(stored) > 0 && H5Aread(attribute, stored, value) >= 0;
    return H5Tget_class(stored) == H5T_INTEGER && H5Aread(attribute, H5T_STD_I64LE, value) >= 0;
}

int64_t ks_h5_number(ks_h5 *file, const char *name)
{
    int64_t number = 0;
    if (!ks_h5_enter(file))
        return 0;
    bool found = get_attribute(file, name, KS_H5_I64, &number);
    ks_h5_leave(file, name);
    if (!found)
        ks_h5_reject(file, "it lacks the attribute %s", name);
    return number;
}

bool ks_h5_text_is(ks_h5 *file, const char *name, const char *text)
{
    if (!ks_h5_enter(file))
        return false;
    char *found = NULL;
    bool same =
        get_attribute(file, name, KS_H5_TEXT, (void *)&found) && found && strcmp(found, text) == 0;
    H5free_memory(found);
    ks_h5_leave(file, name);
    return same;
}

const void *ks_h5_read(ks_h5 *file, const char *path, ks_h5_spec spec, ks_arena *arena,
                       size_t *count)
{
    *count = 0;
    if (!ks_h5_enter(file))
        return NULL;
    hid_t id = ks_h5_temporary(H5Dopen2(ks_h5_id(file), path, H5P_DEFAULT));
    int64_t length = ks_h5_length_of(id, 0);
    bool fits = length >= 0 && length <= (spec.type == KS_H5_CHARS ? 1 : MAX_SMALL_ITEMS);
    size_t found = fits ? (size_t)length : 0;
    char **items = (char **)ks_arena_alloc(arena, found + 1, KS_MAX(spec.width, sizeof(int64_t)));
    hid_t memory = ks_h5_temporary(ks_h5_make_type(spec));
    if (found > 0 && H5Dread(id, memory, H5S_ALL, H5S_ALL, H5P_DEFAULT, (void *)items) < 0)
        found = 0;
    for (size_t i = 0; spec.type == KS_H5_TEXT && i < found; i++) {
        char *text = items[i];
        items[i] = ks_arena_strdup(arena, text ? text : "");
        H5free_memory(text);
    }
    ks_h5_leave(file, path);
    if (!fits)
        ks_h5_reject(file, "%s has the wrong shape", path);
    *count = found;
    return (const void *)items;
}

ks_h5_spec ks_h5_spec_of(ks_h5 *file, const char *path)
{
    ks_h5_spec spec = {.type = KS_H5_I64};
    if (!ks_h5_enter(file))
        return spec;
    hid_t id = ks_h5_temporary(H5Dopen2(ks_h5_id(file), path, H5P_DEFAULT));
    hid_t type = ks_h5_temporary(H5Dget_type(id));
    H5T_class_t class = H5Tget_class(type);
    if (class == H5T_STRING && H5Tget_size(type) <= MAX_BLOCK_BYTES)
        spec = (ks_h5_spec){.type = KS_H5_CHARS, .width = H5Tget_size(type)};
    else if (class == H5T_FLOAT || class == H5T_ENUM)
        spec.type = class == H5T_FLOAT ? KS_H5_F64 : KS_H5_BOOL;
    ks_h5_leave(file, path);
    return spec;
}

static void follow_chunks(ks_h5_column *column)
{
    ks_h5_layout layout = ks_h5_layout_of(&column->dataset);
    if (layout.chunk_items > 0 &&
        layout.chunk_items * column->dataset.item_bytes <= MAX_BLOCK_BYTES) {
        column->block_items = layout.chunk_items;
        column->filter = layout.filter;
    }
}

ks_h5_column *ks_h5_column_open(ks_h5 *file, const char *path, ks_h5_spec spec, size_t blocks)
{
    ks_h5_column *column = ks_h5_adopt(file, sizeof *column, path, spec);
    ks_h5_dataset *dataset = &column->dataset;
    column->block_items = KS_MAX(USUAL_BLOCK_BYTES / dataset->item_bytes, 1);
    column->block_count = blocks;
    column->current = column->blocks = ks_h5_alloc(file, blocks, sizeof(block));
    column->zeros = ks_h5_alloc(file, 1, dataset->item_bytes);
    if (!ks_h5_enter(file))
        return column;
    dataset->id = H5Dopen2(ks_h5_id(file), path, ks_h5_make_access());
    dataset->type = ks_h5_make_type(spec);
    int64_t length = ks_h5_length_of(dataset->id, dataset->lanes);
    dataset->length = (uint64_t)KS_MAX(length, 0);
    follow_chunks(column);
    ks_h5_leave(file, path);
    if (length < 0)
        ks_h5_reject(file, "%s has the wrong shape", path);
    return column;
}

uint64_t ks_h5_column_length(const ks_h5_column *column)
{
    return column->dataset.length;
}

/* Inside. Gives 0 for a chunk that is missing, or of a size that cannot be. */
static size_t stored_size(const ks_h5_column *column, uint64_t chunk)
{
    const hsize_t corner[] = {chunk * column->block_items, 0};
    hsize_t size = 0;
    if (H5Dget_chunk_storage_size(column->dataset.id, corner, &size) < 0)
        size = 0;
    return size <= MAX_BLOCK_BYTES ? size : 0;
}

/* Inside. False too if HDF5 passed over a filter, as it does where that gains nothing. */
static bool read_stored(const ks_h5_column *column, uint64_t chunk, char *out, size_t size)
{
    const hsize_t corner[] = {chunk * column->block_items, 0};
    uint32_t skipped = 0;
#if H5_VERSION_GE(2, 0, 0)
    herr_t result = H5Dread_chunk2(column->dataset.id, H5P_DEFAULT, corner, &skipped, out, &size);
#else
    (void)size;
    herr_t result = H5Dread_chunk(column->dataset.id, H5P_DEFAULT, corner, &skipped, out);
#endif
    return result >= 0 && skipped == 0;
}

static void read_chunks(ks_h5_column *column, uint64_t first, size_t count, ks_buf *out,
                        ks_bytes *chunks)
{
    ks_h5 *file = column->dataset.file;
    memset(chunks, 0, count * sizeof *chunks);
    if (column->filter < KS_H5_DEFLATED || !ks_h5_enter(file))
        return;
    size_t total = 0;
    for (size_t i = 0; i < count; i++)
        total += chunks[i].size = stored_size(column, first + i);
    ks_buf_truncate(out, 0);
    char *at = ks_buf_extend(out, total);
    ks_buf transfers = {0};
    ks_h5_postpone(file, ks_buf_bytes(out), &transfers);
    for (size_t i = 0; i < count; i++) {
        size_t size = chunks[i].size;
        bool found = size > 0 && read_stored(column, first + i, at, size);
        chunks[i] = (ks_bytes){at, found ? size : 0};
        at += size;
    }
    ks_h5_forgive(); /* reading it the usual way will tell what is wrong */
    ks_h5_leave_and_transfer(file, column->dataset.path, &transfers);
}

void ks_h5_column_chunks(ks_h5_column *column, uint64_t first, size_t count, size_t chunk_bytes,
                         ks_buf *out, ks_bytes *chunks)
{
    if (column->filter == KS_H5_DEFLATED && column->block_items == chunk_bytes)
        read_chunks(column, first, count, out, chunks);
    else
        memset(chunks, 0, count * sizeof *chunks);
}

static bool inflate_block(ks_h5_column *column, block *into)
{
    ks_h5_dataset *dataset = &column->dataset;
    ks_buf stored = {0};
    ks_bytes chunk;
    read_chunks(column, into->start / column->block_items, 1, &stored, &chunk);
    bool ok = chunk.size > 0 && ks_h5_ok(dataset->file, NULL) &&
              ks_h5_decode(&dataset->memory, chunk,
                           column->filter == KS_H5_SHUFFLED ? dataset->element_bytes : 1,
                           into->items, column->block_items * dataset->item_bytes);
    ks_buf_free(&stored);
    return ok;
}

static bool read_block(ks_h5_column *column, block *into, uint64_t index)
{
    ks_h5_dataset *dataset = &column->dataset;
    if (index >= dataset->length)
        ks_h5_reject(dataset->file, "%s is too short", dataset->path);
    if (!ks_h5_ok(dataset->file, NULL))
        return false;
    if (!into->items)
        into->items = ks_h5_alloc(dataset->file, column->block_items, dataset->item_bytes);
    into->start = index / column->block_items * column->block_items;
    size_t count = KS_MIN(column->block_items, dataset->length - into->start);
    bool ok = inflate_block(column, into);
    if (!ok && ks_h5_enter(dataset->file)) {
        ok = ks_h5_transfer(dataset, into->start, count, into->items, false);
        ks_h5_leave(dataset->file, dataset->path);
    }
    into->count = ok ? count : 0;
    return ok;
}

static bool holds(const block *candidate, uint64_t index)
{
    return index - candidate->start < candidate->count;
}

/* Makes the block with this index the current one, in place of the one longest unused. */
static bool turn_to(ks_h5_column *column, uint64_t index)
{
    block *chosen = column->blocks;
    for (size_t i = 1; i < column->block_count && !holds(chosen, index); i++)
        if (holds(&column->blocks[i], index) || column->blocks[i].last_use < chosen->last_use)
            chosen = &column->blocks[i];
    chosen->last_use = ++column->uses;
    column->current = chosen;
    return holds(chosen, index) || read_block(column, chosen, index);
}

const void *ks_h5_column_at(ks_h5_column *column, uint64_t index)
{
    if (!holds(column->current, index) && !turn_to(column, index))
        return column->zeros;
    return column->current->items + (index - column->current->start) * column->dataset.item_bytes;
}

size_t ks_h5_column_stretch(ks_h5_column *column, uint64_t index, const void **items)
{
    *items = ks_h5_column_at(column, index);
    return *items == column->zeros ? 0 : column->current->start + column->current->count - index;
}

void ks_h5_column_copy(ks_h5_column *column, uint64_t start, size_t count, void *out)
{
    size_t size = column->dataset.item_bytes;
    for (size_t done = 0, part = 0; done < count; done += part) {
        const void *items = NULL;
        part = ks_h5_column_stretch(column, start + done, &items);
        if (part == 0) {
            memset(out, 0, count * size);
            return;
        }
        part = KS_MIN(part, count - done);
        memcpy((char *)out + done * size, items, part * size);
    }
}

int64_t ks_h5_column_number(ks_h5_column *column, uint64_t index)
{
    return *(const int64_t *)ks_h5_column_at(column, index);
}

ks_h5_span ks_h5_column_span(ks_h5_column *offsets, ks_h5_column *counts, uint64_t start,
                             size_t most, const ks_h5_column *target, const char *complaint)
{
    ks_h5_span span = {.first = (uint64_t)ks_h5_column_number(offsets, start)};
    uint64_t total = target->dataset.length;
    for (; span.rows < most; span.rows++) {
        uint64_t offset = (uint64_t)ks_h5_column_number(offsets, start + span.rows);
        uint64_t count = (uint64_t)ks_h5_column_number(counts, start + span.rows);
        if (offset > total || count > total - offset) {
            ks_h5_reject(target->dataset.file, "%s", complaint);
            return (ks_h5_span){0};
        }
        if (offset != span.first + span.items)
            break;
        span.items += count;
    }
    return span;
}
