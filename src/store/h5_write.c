#include "store/h5_write.h"

#include <math.h>
#include <string.h>

enum { BLOCK_BYTES = 1 << 16, BLOCK_ITEMS = 8192, WRITEBACK_CHUNKS = 1024 };

struct ks_h5_stream {
    ks_h5_dataset dataset;
    bool of_doubles;
    char *block;
    size_t block_items, used;
    uint64_t chunks_put;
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
    if (stream->used > 0 && ks_h5_enter(dataset->file)) {
        uint64_t start = dataset->length;
        extend(dataset, start + stream->used);
        if (!all_unknown(stream)) /* else the fill value stands in, and takes no room */
            ks_h5_transfer(dataset, start, stream->used, stream->block);
        ks_h5_leave(dataset->file, dataset->path);
    }
    stream->used = 0;
}

static void create_stream(ks_h5_stream *stream, ks_h5_spec spec, bool caller_deflates)
{
    ks_h5_dataset *dataset = &stream->dataset;
    if (!ks_h5_enter(dataset->file))
        return;
    hid_t creation = ks_h5_temporary(H5Pcreate(H5P_DATASET_CREATE));
    const hsize_t size[] = {stream->block_items, dataset->lanes};
    H5Pset_chunk(creation, dataset->lanes ? 2 : 1, size);
    if (stream->of_doubles)
        H5Pset_fill_value(creation, H5T_NATIVE_DOUBLE, &(double){NAN});
    if (caller_deflates) {
        H5Pset_deflate(creation, 4);
    } else if (stream->of_doubles || (spec.type == KS_H5_U8 && spec.width > 0)) {
        /* Measurements and hashes would deflate slowly, and hardly shrink. */
        H5Pset_fletcher32(creation);
    } else {
        H5Pset_shuffle(creation);
        H5Pset_deflate(creation, 1);
    }
    dataset->type = ks_h5_make_type(spec);
    dataset->id = create_dataset(dataset->file, dataset->path, spec, dataset->type,
                                 ks_h5_make_space(0, dataset->lanes, true), creation);
    ks_h5_leave(dataset->file, dataset->path);
}

ks_h5_stream *ks_h5_stream_create(ks_h5 *file, const char *path, ks_h5_spec spec, size_t expected)
{
    ks_h5_stream *stream = ks_h5_adopt(file, sizeof *stream, path, spec);
    size_t fitting = KS_MIN(BLOCK_BYTES / stream->dataset.item_bytes, (size_t)BLOCK_ITEMS);
    stream->block_items = KS_MAX(KS_MIN(fitting, expected), 1);
    stream->block =
        ks_arena_alloc(stream->dataset.arena, stream->block_items, stream->dataset.item_bytes);
    stream->of_doubles = spec.type == KS_H5_F64;
    stream->dataset.flush = flush_block;
    create_stream(stream, spec, false);
    return stream;
}

void ks_h5_stream_add(ks_h5_stream *stream, const void *items, size_t count)
{
    size_t size = stream->dataset.item_bytes;
    for (size_t done = 0; done < count;) {
        size_t part = KS_MIN(count - done, stream->block_items - stream->used);
        memcpy(stream->block + stream->used * size, (const char *)items + done * size, part * size);
        stream->used += part;
        done += part;
        if (stream->used == stream->block_items)
            flush_block(&stream->dataset);
    }
}

void ks_h5_stream_add_column(ks_h5_stream *stream, ks_h5_column *column)
{
    const void *items = NULL;
    for (uint64_t at = 0, count = 1;
         count > 0 && at < ks_h5_column_length(column) && ks_h5_ok(stream->dataset.file, NULL);
         at += count) {
        count = ks_h5_column_stretch(column, at, &items);
        ks_h5_stream_add(stream, items, count);
    }
}

ks_h5_stream *ks_h5_chunks_create(ks_h5 *file, const char *path, ks_h5_spec spec,
                                  size_t chunk_bytes)
{
    ks_h5_stream *stream = ks_h5_adopt(file, sizeof *stream, path, spec);
    stream->block_items = chunk_bytes;
    create_stream(stream, spec, true);
    return stream;
}

void ks_h5_chunks_put(ks_h5_stream *stream, ks_bytes zlib_stream, uint64_t length)
{
    ks_h5_dataset *dataset = &stream->dataset;
    if (!ks_h5_enter(dataset->file))
        return;
    extend(dataset, length);
    hsize_t start = (length - 1) / stream->block_items * stream->block_items;
    H5Dwrite_chunk(dataset->id, H5P_DEFAULT, 0, &start, zlib_stream.size, zlib_stream.data);
    ks_h5_leave(dataset->file, dataset->path);
    /* Lets the disk work meanwhile, rather than in one long sync that holds up the journal's. */
    if (++stream->chunks_put % WRITEBACK_CHUNKS == 0)
        ks_h5_start_writeback(dataset->file);
}
