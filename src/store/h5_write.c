#include "store/h5_write.h"

#include <math.h>
#include <string.h>

enum { BLOCK_BYTES = 1 << 16, BLOCK_ITEMS = 8192, MOST_SHORTFALL = 4, AHEAD_BYTES = 128 };

struct ks_h5_stream {
    ks_h5_dataset dataset;
    bool of_doubles;
    char *block;
    ks_h5_filter filter;
    size_t block_items, used;
    uint64_t start; /* of the block */
};

static void put_attribute(hid_t object, const char *name, ks_value value)
{
    ks_h5_spec spec = {.type = value.kind == KS_STRING ? KS_H5_TEXT : KS_H5_I64};
    hid_t type = ks_h5_temporary(ks_h5_make_type(spec));
    hid_t space = ks_h5_make_space(KS_H5_SCALAR, 0, false);
    hid_t attribute = H5Acreate2(object, name, type, space, H5P_DEFAULT, H5P_DEFAULT);
    H5Awrite(ks_h5_temporary(attribute), type, &value.i);
}

static void put_text_attribute(hid_t object, const char *name, const char *text)
{
    if (text && text[0])
        put_attribute(object, name, ks_string(text));
}

void ks_h5_set_attribute(ks_h5 *file, const char *name, ks_value value)
{
    if (!ks_h5_enter(file))
        return;
    if (H5Aexists(ks_h5_id(file), name) > 0)
        H5Adelete(ks_h5_id(file), name);
    put_attribute(ks_h5_id(file), name, value);
    ks_h5_leave(file, name);
}

void ks_h5_group(ks_h5 *file, const char *path)
{
    if (ks_h5_has(file, path) || !ks_h5_enter(file))
        return;
    hid_t creation = ks_h5_temporary(H5Pcreate(H5P_GROUP_CREATE));
    H5Pset_link_creation_order(creation, H5P_CRT_ORDER_TRACKED | H5P_CRT_ORDER_INDEXED);
    ks_h5_temporary(H5Gcreate2(ks_h5_id(file), path, H5P_DEFAULT, creation, H5P_DEFAULT));
    ks_h5_leave(file, path);
}

void ks_h5_expect_members(ks_h5 *file, const char *path, size_t count)
{
    if (!ks_h5_enter(file))
        return;
    H5G_info_t group;
    if (H5Gget_info_by_name(ks_h5_id(file), path, &group, H5P_DEFAULT) < 0 || group.nlinks != count)
        ks_h5_decline(file);
    ks_h5_leave(file, path);
}

void ks_h5_drop(ks_h5 *file, const char *path)
{
    if (!ks_h5_has(file, path) || !ks_h5_enter(file))
        return;
    /* If its room were freed, what took its place would have to be held in memory. */
    H5Oincr_refcount(ks_h5_temporary(H5Oopen(ks_h5_id(file), path, H5P_DEFAULT)));
    H5Ldelete(ks_h5_id(file), path, H5P_DEFAULT);
    ks_h5_leave(file, path);
}

static hid_t create_dataset(ks_h5 *file, const char *path, ks_h5_spec spec, hid_t type, hid_t space,
                            hid_t creation)
{
    hid_t link = ks_h5_temporary(H5Pcreate(H5P_LINK_CREATE));
    H5Pset_char_encoding(link, H5T_CSET_UTF8);
    H5Pset_obj_track_times(creation, false);
    hid_t id = H5Dcreate2(ks_h5_id(file), path, type, space, link, creation, ks_h5_make_access());
    put_text_attribute(id, "description", spec.meaning);
    put_text_attribute(id, "unit", spec.unit);
    put_text_attribute(id, "name", spec.name);
    return id;
}

void ks_h5_write(ks_h5 *file, const char *path, ks_h5_spec spec, const void *items, size_t count)
{
    enum { COMPACT_ITEMS = 2048 }; /* of 16 bytes at most, within HDF5's limit of 64 KB */
    if (!ks_h5_enter(file))
        return;
    if (ks_h5_is_appended_to(file) && H5Lexists(ks_h5_id(file), path, H5P_DEFAULT) > 0)
        H5Ldelete(ks_h5_id(file), path, H5P_DEFAULT);
    hid_t type = ks_h5_temporary(ks_h5_make_type(spec));
    hid_t creation = ks_h5_temporary(H5Pcreate(H5P_DATASET_CREATE));
    /* Both layouts put the data under a checksum. */
    if (count == KS_H5_SCALAR || (count > 0 && count <= COMPACT_ITEMS)) {
        H5Pset_layout(creation, H5D_COMPACT);
    } else if (count > 0 && spec.type != KS_H5_TEXT) {
        H5Pset_chunk(creation, 1, &(hsize_t){COMPACT_ITEMS});
        H5Pset_fletcher32(creation);
    }
    hid_t space = ks_h5_make_space(count, 0, false);
    hid_t id = ks_h5_temporary(create_dataset(file, path, spec, type, space, creation));
    if (count > 0)
        H5Dwrite(id, type, H5S_ALL, H5S_ALL, H5P_DEFAULT, items);
    ks_h5_leave(file, path);
}

static void extend(ks_h5_dataset *dataset, uint64_t length)
{
    const hsize_t size[] = {length, dataset->lanes};
    H5Dset_extent(dataset->id, size);
    dataset->length = length;
}

static bool all_unknown(const ks_h5_stream *stream)
{
    const double *numbers = (const void *)stream->block;
    size_t unknown = 0;
    while (stream->of_doubles && unknown < stream->used && isnan(numbers[unknown]))
        unknown++;
    return unknown == stream->used;
}

static void flush_block(ks_h5_dataset *dataset)
{
    ks_h5_stream *stream = (ks_h5_stream *)dataset;
    size_t size = dataset->item_bytes;
    if (stream->start + stream->used > dataset->length && ks_h5_ok(dataset->file, NULL)) {
        ks_buf chunk = {0};
        memset(stream->block + stream->used * size, 0, (stream->block_items - stream->used) * size);
        if (stream->filter == KS_H5_SHUFFLED)
            ks_h5_encode(&dataset->memory, (ks_bytes){stream->block, stream->block_items * size},
                         dataset->element_bytes, &chunk);
        bool is_fill = all_unknown(stream); /* which stands in, and takes no room */
        if (ks_h5_enter(dataset->file)) {
            extend(dataset, stream->start + stream->used);
            if (chunk.size > 0)
                H5Dwrite_chunk(dataset->id, H5P_DEFAULT, 0, (const hsize_t[]){stream->start, 0},
                               chunk.size, chunk.data);
            else if (!is_fill)
                ks_h5_transfer(dataset, stream->start, stream->used, stream->block, true);
            ks_h5_leave(dataset->file, dataset->path);
        }
        ks_buf_free(&chunk);
    }
    stream->start += stream->used;
    stream->used = 0;
}

static void create_dataset_of(ks_h5_stream *stream, ks_h5_spec spec)
{
    ks_h5_dataset *dataset = &stream->dataset;
    hid_t creation = ks_h5_temporary(H5Pcreate(H5P_DATASET_CREATE));
    const hsize_t size[] = {stream->block_items, dataset->lanes};
    H5Pset_chunk(creation, dataset->lanes ? 2 : 1, size);
    if (stream->of_doubles)
        H5Pset_fill_value(creation, H5T_NATIVE_DOUBLE, &(double){NAN});
    if (stream->filter == KS_H5_SHUFFLED)
        H5Pset_shuffle(creation);
    if (stream->filter == KS_H5_SUMMED)
        H5Pset_fletcher32(creation);
    else
        H5Pset_deflate(creation, stream->filter == KS_H5_SHUFFLED ? 1 : 4);
    dataset->id = create_dataset(dataset->file, dataset->path, spec, dataset->type,
                                 ks_h5_make_space(0, dataset->lanes, true), creation);
}

/* False unless the dataset is as one that was created now would be, or has somewhat smaller chunks.
 */
static bool open_dataset_of(ks_h5_stream *stream)
{
    ks_h5_dataset *dataset = &stream->dataset;
    dataset->id = H5Dopen2(ks_h5_id(dataset->file), dataset->path, ks_h5_make_access());
    int64_t length = ks_h5_length_of(dataset->id, dataset->lanes);
    ks_h5_layout layout = ks_h5_layout_of(dataset);
    hsize_t most[2] = {0};
    if (length < 0 || layout.filter != stream->filter ||
        H5Sget_simple_extent_dims(ks_h5_temporary(H5Dget_space(dataset->id)), NULL, most) < 0 ||
        most[0] != H5S_UNLIMITED || layout.chunk_items * MOST_SHORTFALL < stream->block_items ||
        layout.chunk_items > KS_MAX(BLOCK_BYTES / dataset->item_bytes, 1))
        return false;
    if (stream->filter == KS_H5_DEFLATED && layout.chunk_items != stream->block_items)
        return false;
    stream->block_items = layout.chunk_items;
    dataset->length = (uint64_t)length;
    stream->used = dataset->length % stream->block_items;
    stream->start = dataset->length - stream->used;
    return true;
}

static void start_stream(ks_h5_stream *stream, ks_h5_spec spec, bool goes_on)
{
    ks_h5_dataset *dataset = &stream->dataset;
    bool has_entered = ks_h5_enter(dataset->file);
    if (has_entered) {
        dataset->type = ks_h5_make_type(spec);
        if (!goes_on)
            create_dataset_of(stream, spec);
        else if (!open_dataset_of(stream))
            ks_h5_decline(dataset->file);
    }
    stream->block =
        ks_h5_alloc(dataset->file, stream->block_items * dataset->item_bytes + AHEAD_BYTES, 1);
    if (stream->used > 0)
        ks_h5_transfer(dataset, stream->start, stream->used, stream->block, false);
    if (has_entered)
        ks_h5_leave(dataset->file, dataset->path);
}

ks_h5_stream *ks_h5_stream_create(ks_h5 *file, const char *path, ks_h5_spec spec, ks_h5_size size)
{
    ks_h5_stream *stream = ks_h5_adopt(file, sizeof *stream, path, spec);
    size_t fitting = KS_MIN(BLOCK_BYTES / stream->dataset.item_bytes, (size_t)BLOCK_ITEMS);
    stream->block_items = KS_MAX(KS_MIN(fitting, size.expected), 1);
    stream->of_doubles = spec.type == KS_H5_F64;
    /* Measurements and hashes would deflate slowly, and hardly shrink. */
    bool is_noise = stream->of_doubles || (spec.type == KS_H5_U8 && spec.width > 0);
    stream->filter = is_noise ? KS_H5_SUMMED : KS_H5_SHUFFLED;
    stream->dataset.flush = flush_block;
    start_stream(stream, spec, size.goes_on);
    return stream;
}

uint64_t ks_h5_stream_length(const ks_h5_stream *stream)
{
    return stream->start + stream->used;
}

void ks_h5_stream_add(ks_h5_stream *stream, const void *items, size_t count)
{
    size_t size = stream->dataset.item_bytes;
    /* A row touches more streams than the CPU follows by itself. */
    __builtin_prefetch(stream->block + stream->used * size + AHEAD_BYTES, 1);
    /* Every cell of a journal passes here, so the usual case avoids a call. */
    if (count == 1 && size == sizeof(double) && stream->used + 1 < stream->block_items) {
        memcpy(stream->block + stream->used++ * sizeof(double), items, sizeof(double));
        return;
    }
    for (size_t done = 0; done < count;) {
        size_t part = KS_MIN(count - done, stream->block_items - stream->used);
        memcpy(stream->block + stream->used * size, (const char *)items + done * size, part * size);
        stream->used += part;
        done += part;
        if (stream->used == stream->block_items)
            flush_block(&stream->dataset);
    }
}

void ks_h5_stream_add_number(ks_h5_stream *stream, int64_t number)
{
    ks_h5_stream_add(stream, &number, 1);
}

void ks_h5_stream_copy(ks_h5_stream *stream, ks_h5_column *column, uint64_t start, uint64_t count,
                       const void *unknown)
{
    for (uint64_t done = 0, part = 1; part > 0 && done < count; done += part) {
        const void *items = unknown;
        if (column)
            part = ks_h5_column_stretch(column, start + done, &items);
        part = KS_MIN(part, count - done);
        ks_h5_stream_add(stream, items, part);
    }
}

void ks_h5_stream_shift(ks_h5_stream *stream, ks_h5_column *column, uint64_t start, uint64_t count,
                        uint64_t by)
{
    for (uint64_t i = start; i < start + count; i++)
        ks_h5_stream_add_number(stream, (int64_t)((uint64_t)ks_h5_column_number(column, i) + by));
}

ks_h5_stream *ks_h5_chunks_create(ks_h5 *file, const char *path, ks_h5_spec spec,
                                  size_t chunk_bytes, bool goes_on)
{
    ks_h5_stream *stream = ks_h5_adopt(file, sizeof *stream, path, spec);
    stream->block_items = chunk_bytes;
    stream->filter = KS_H5_DEFLATED;
    start_stream(stream, spec, goes_on);
    return stream;
}

void ks_h5_chunks_put(ks_h5_stream *stream, const ks_bytes *chunks, size_t count, ks_bytes buffer,
                      uint64_t length)
{
    ks_h5_dataset *dataset = &stream->dataset;
    if (!ks_h5_enter(dataset->file))
        return;
    extend(dataset, length);
    ks_buf transfers = {0};
    ks_h5_postpone(dataset->file, buffer, &transfers);
    uint64_t first = (length - 1) / stream->block_items + 1 - count;
    for (size_t i = 0; i < count; i++)
        H5Dwrite_chunk(dataset->id, H5P_DEFAULT, 0, &(hsize_t){(first + i) * stream->block_items},
                       chunks[i].size, chunks[i].data);
    ks_h5_leave_and_transfer(dataset->file, dataset->path, &transfers);
}
