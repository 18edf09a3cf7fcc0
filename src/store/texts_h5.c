#include "store/texts_h5.h"

#include "base/map.h"
#include "store/recent_texts.h"
#include "store/text_bytes_h5.h"

#include <stdlib.h>

enum { CACHED_BLOCKS = 16, LAST_TEXTS = 1 << 17, TEXTS_AHEAD = 8 };
enum { MOST_TWINS = 3 << 17, MOST_RECALLED = 3 << 20 }; /* what a ks_map holds before it doubles */

static const ks_h5_spec offset_spec = {KS_H5_I64, 0, "bytes", "where a text starts in bytes", NULL};
static const ks_h5_spec length_spec = {KS_H5_I64, 0, "bytes", "its length", NULL};
static const ks_h5_spec digest_spec = {KS_H5_U8, sizeof(ks_digest), "", "its SHA-256", NULL};

struct ks_text_writer {
    ks_h5 *file;
    ks_h5_stream *offsets, *lengths, *digests;
    ks_byte_writer *bytes;
    ks_recent_texts *recent;
    ks_map recalled; /* digests, to indexes */

    /* Of the copy under way. */
    ks_index_set copied;
    uint64_t first_copy;
    ks_map twins; /* from the old index of a text that was there already, to its index */
};

ks_text_reader ks_text_reader_open(ks_h5 *file)
{
    ks_text_reader reader = {.file = file};
    reader.offsets = ks_h5_column_open(file, "/texts/offset", offset_spec, CACHED_BLOCKS);
    reader.lengths = ks_h5_column_open(file, "/texts/length", length_spec, CACHED_BLOCKS);
    reader.digests = ks_h5_column_open(file, "/texts/sha256", digest_spec, CACHED_BLOCKS);
    reader.bytes = ks_text_bytes_open(file, CACHED_BLOCKS);
    return reader;
}

/* Gives its length, which is 0 on failure. */
static uint64_t locate(const ks_text_reader *reader, uint64_t index, uint64_t *offset)
{
    *offset = (uint64_t)ks_h5_column_number(reader->offsets, index);
    uint64_t length = (uint64_t)ks_h5_column_number(reader->lengths, index);
    uint64_t total = ks_h5_column_length(reader->bytes);
    if (*offset <= total && length <= total - *offset)
        return length;
    ks_h5_reject(reader->file, "a text lies outside /texts/bytes");
    return 0;
}

void ks_text_reader_get(const ks_text_reader *reader, int64_t index, ks_buf *out)
{
    uint64_t offset = 0;
    uint64_t length = locate(reader, (uint64_t)index, &offset);
    const ks_digest *digest = ks_h5_column_at(reader->digests, (uint64_t)index);
    if (length > 0)
        ks_h5_column_copy(reader->bytes, offset, length, ks_text_wrap(out, digest, length));
}

ks_text_writer *ks_text_writer_create(ks_h5 *file, ks_h5_size texts)
{
    ks_text_writer *writer = ks_alloc(1, sizeof *writer);
    writer->file = file;
    writer->recent = ks_recent_texts_create();
    ks_h5_group(file, "/texts");
    writer->offsets = ks_h5_stream_create(file, "/texts/offset", offset_spec, texts);
    writer->lengths = ks_h5_stream_create(file, "/texts/length", length_spec, texts);
    writer->digests = ks_h5_stream_create(file, "/texts/sha256", digest_spec, texts);
    writer->bytes = ks_byte_writer_create(file, texts);
    return writer;
}

/* The index of an equal text; or else `fresh`, which it has from now on. */
static uint64_t meet(ks_text_writer *writer, const ks_digest *digest, uint64_t fresh)
{
    ks_key key = ks_digest_key(digest);
    uint64_t index = ks_map_get(&writer->recalled, key);
    return index != KS_ABSENT ? index : ks_recent_texts_meet(writer->recent, key, fresh);
}

static void put_entry(ks_text_writer *writer, uint64_t offset, uint64_t length,
                      const ks_digest *digest)
{
    ks_h5_stream_add(writer->offsets, &offset, 1);
    ks_h5_stream_add(writer->lengths, &length, 1);
    ks_h5_stream_add(writer->digests, digest, 1);
}

int64_t ks_text_writer_add(ks_text_writer *writer, ks_text text)
{
    if (text.size == 0)
        return -1;
    ks_digest digest = ks_text_digest(text);
    uint64_t fresh = ks_h5_stream_length(writer->offsets);
    uint64_t index = meet(writer, &digest, fresh);
    if (index == fresh)
        put_entry(writer, ks_byte_writer_add(writer->bytes, text), ks_text_length(text), &digest);
    return (int64_t)index;
}

void ks_text_writer_prefetch(const ks_text_writer *writer, ks_text text)
{
    if (text.size == 0)
        return;
    ks_digest digest = ks_text_digest(text);
    ks_recent_texts_prefetch(writer->recent, ks_digest_key(&digest));
}

static void copy_entry(ks_text_writer *writer, const ks_text_reader *old, uint64_t old_index)
{
    uint64_t offset = 0;
    uint64_t length = locate(old, old_index, &offset);
    if (old_index + TEXTS_AHEAD < writer->copied.limit)
        ks_recent_texts_prefetch(
            writer->recent, ks_digest_key(ks_h5_column_at(old->digests, old_index + TEXTS_AHEAD)));
    const ks_digest *digest = ks_h5_column_at(old->digests, old_index);
    uint64_t fresh = ks_h5_stream_length(writer->offsets);
    uint64_t index = meet(writer, digest, fresh);
    if (index != fresh && writer->twins.count < MOST_TWINS) {
        ks_map_put(&writer->twins, (ks_key){0, old_index}, index);
        ks_index_set_put(&writer->copied, old_index, false);
    } else {
        put_entry(writer, length > 0 ? ks_byte_writer_plan(writer->bytes, offset, length) : 0,
                  length, digest);
    }
}

static bool both_are_well(const ks_text_writer *writer, const ks_text_reader *old)
{
    return ks_h5_ok(writer->file, NULL) && ks_h5_ok(old->file, NULL);
}

void ks_text_writer_copy(ks_text_writer *writer, const ks_text_reader *old, ks_index_set used)
{
    writer->copied = used;
    writer->first_copy = ks_h5_stream_length(writer->offsets);
    for (uint64_t i = 0; i < used.limit && both_are_well(writer, old); i++)
        if (ks_index_set_has(&writer->copied, i))
            copy_entry(writer, old, i);
    ks_index_set_count(&writer->copied);
    ks_byte_writer_copy(writer->bytes, old->file);
}

int64_t ks_text_writer_index(const ks_text_writer *writer, int64_t old_index)
{
    uint64_t index = (uint64_t)old_index;
    if (old_index < 0 || !writer->copied.words)
        return old_index;
    if (ks_index_set_has(&writer->copied, index))
        return (int64_t)(writer->first_copy + ks_index_set_rank(&writer->copied, index));
    return (int64_t)ks_map_get(&writer->twins, (ks_key){0, index});
}

void ks_text_writer_end_copy(ks_text_writer *writer)
{
    ks_byte_writer_wait(writer->bytes);
    ks_index_set_free(&writer->copied);
    ks_map_free(&writer->twins);
}

void ks_text_writer_recall(ks_text_writer *writer, const ks_text_reader *old,
                           const ks_index_set *wanted)
{
    for (uint64_t i = 0; i < wanted->limit && both_are_well(writer, old); i++)
        if (ks_index_set_has(wanted, i) && writer->recalled.count < MOST_RECALLED)
            ks_map_put(&writer->recalled, ks_digest_key(ks_h5_column_at(old->digests, i)), i);
    uint64_t count = ks_h5_column_length(old->digests);
    for (uint64_t i = count - KS_MIN(count, (uint64_t)LAST_TEXTS); i < count; i++)
        meet(writer, ks_h5_column_at(old->digests, i), i);
}

void ks_text_writer_close(ks_text_writer *writer)
{
    ks_byte_writer_close(writer->bytes);
    free(writer->recent);
    ks_map_free(&writer->recalled);
    free(writer);
}
