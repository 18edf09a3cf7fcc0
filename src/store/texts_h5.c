/* A chunk of /texts/bytes is one zlib stream. It is made by joining deflated pieces, so a piece
 * never straddles two chunks, and zeros fill what is left of one. */
#include "store/texts_h5.h"

#include "base/map.h"

#include <stdlib.h>
#include <zlib.h>

enum { CHUNK_BYTES = KS_TEXT_PIECE_BYTES, CHUNK_BITS = 16, CACHED_BLOCKS = 16 };

static const ks_h5_spec offset_spec = {KS_H5_I64, 0, "bytes", "where a text starts in bytes", NULL};
static const ks_h5_spec length_spec = {KS_H5_I64, 0, "bytes", "its length", NULL};
static const ks_h5_spec digest_spec = {KS_H5_U8, sizeof(ks_digest), "", "its SHA-256", NULL};
static const ks_h5_spec bytes_spec = {KS_H5_U8, 0, "", "all texts, with zeros between some", NULL};

struct ks_text_writer {
    ks_h5 *file;
    ks_h5_stream *offsets, *lengths, *digests, *bytes;
    ks_map known;
    uint64_t count;
    uint64_t chunk_start; /* in plain bytes */
    size_t used;          /* of this chunk */
    uLong adler;
    ks_buf chunk, scratch;
    ks_buf zeros[CHUNK_BITS]; /* packed runs of 1, 2, 4... */
};

ks_text_reader ks_text_reader_open(ks_h5 *file)
{
    ks_text_reader reader = {.file = file};
    reader.offsets = ks_h5_column_open(file, "/texts/offset", offset_spec, CACHED_BLOCKS);
    reader.lengths = ks_h5_column_open(file, "/texts/length", length_spec, CACHED_BLOCKS);
    reader.digests = ks_h5_column_open(file, "/texts/sha256", digest_spec, CACHED_BLOCKS);
    reader.bytes = ks_h5_column_open(file, "/texts/bytes", bytes_spec, CACHED_BLOCKS);
    return reader;
}

void ks_text_reader_get(const ks_text_reader *reader, int64_t index, ks_buf *out)
{
    uint64_t offset = *(const uint64_t *)ks_h5_column_at(reader->offsets, (uint64_t)index);
    uint64_t length = *(const uint64_t *)ks_h5_column_at(reader->lengths, (uint64_t)index);
    const ks_digest *digest = ks_h5_column_at(reader->digests, (uint64_t)index);
    uint64_t total = ks_h5_column_length(reader->bytes);
    if (offset > total || length > total - offset)
        ks_h5_reject(reader->file, "a text lies outside /texts/bytes");
    else if (length > 0)
        ks_h5_column_copy(reader->bytes, offset, length, ks_text_wrap(out, digest, length));
}

ks_text_writer *ks_text_writer_create(ks_h5 *file, size_t expected)
{
    ks_text_writer *writer = ks_alloc(1, sizeof *writer);
    writer->file = file;
    ks_h5_group(file, "/texts");
    writer->offsets = ks_h5_stream_create(file, "/texts/offset", offset_spec, expected);
    writer->lengths = ks_h5_stream_create(file, "/texts/length", length_spec, expected);
    writer->digests = ks_h5_stream_create(file, "/texts/sha256", digest_spec, expected);
    writer->bytes = ks_h5_chunks_create(file, "/texts/bytes", bytes_spec, CHUNK_BYTES);
    char *zeros = ks_alloc(CHUNK_BYTES, 1);
    for (size_t bit = 0; bit < CHUNK_BITS; bit++)
        ks_text_pack(&writer->zeros[bit], zeros, (size_t)1 << bit);
    free(zeros);
    return writer;
}

static void join_piece(ks_text_writer *writer, const ks_text_piece *piece)
{
    if (writer->used == 0) {
        ks_buf_truncate(&writer->chunk, 0);
        ks_buf_add(&writer->chunk, "\x78\x5e", 2); /* zlib's header */
        writer->adler = 1;
    }
    ks_buf_add(&writer->chunk, piece->deflated.data, piece->deflated.size);
    writer->adler = adler32_combine(writer->adler, piece->adler, (z_off_t)piece->length);
    writer->used += piece->length;
}

static void end_chunk(ks_text_writer *writer)
{
    if (writer->used == 0)
        return;
    uint64_t length = writer->chunk_start + writer->used;
    size_t left = CHUNK_BYTES - writer->used;
    for (size_t bit = 0; bit < CHUNK_BITS; bit++) {
        ks_text_pieces pieces = ks_text_pieces_of(ks_buf_bytes(&writer->zeros[bit]));
        ks_text_piece piece;
        if (left >> bit & 1 && ks_text_next_piece(&pieces, &piece))
            join_piece(writer, &piece);
    }
    ks_buf_add(&writer->chunk, "\x03\x00", 2); /* an empty final block */
    ks_put_u32(&writer->chunk, __builtin_bswap32((uint32_t)writer->adler));
    ks_h5_chunks_put(writer->bytes, ks_buf_bytes(&writer->chunk), length);
    writer->chunk_start += CHUNK_BYTES;
    writer->used = 0;
}

/* Returns where it starts. */
static uint64_t put_bytes(ks_text_writer *writer, ks_text text)
{
    if (writer->used + ks_text_length(text) > CHUNK_BYTES)
        end_chunk(writer);
    uint64_t offset = writer->chunk_start + writer->used;
    ks_text_pieces pieces = ks_text_pieces_of(text);
    for (ks_text_piece piece; ks_text_next_piece(&pieces, &piece);) {
        join_piece(writer, &piece);
        if (writer->used == CHUNK_BYTES)
            end_chunk(writer);
    }
    return offset;
}

static void put_entry(ks_text_writer *writer, uint64_t offset, uint64_t length,
                      const ks_digest *digest, bool remember)
{
    ks_h5_stream_add(writer->offsets, &offset, 1);
    ks_h5_stream_add(writer->lengths, &length, 1);
    ks_h5_stream_add(writer->digests, digest, 1);
    if (remember)
        ks_map_put(&writer->known, ks_digest_key(digest), writer->count);
    writer->count++;
}

/* A whole chunk is copied as it is. The last one is deflated again, so that it can be filled up, as
 * are those of a file that a tool has repacked. */
static void inherit_chunk(ks_text_writer *writer, ks_h5_column *bytes, size_t length)
{
    ks_buf_truncate(&writer->scratch, 0);
    if (length == CHUNK_BYTES &&
        ks_h5_column_chunk(bytes, writer->chunk_start / CHUNK_BYTES, length, &writer->scratch)) {
        writer->chunk_start += length;
        ks_h5_chunks_put(writer->bytes, ks_buf_bytes(&writer->scratch), writer->chunk_start);
        return;
    }
    char *plain = ks_alloc(length, 1);
    ks_h5_column_copy(bytes, writer->chunk_start, length, plain);
    ks_buf_truncate(&writer->scratch, 0);
    ks_text_pack(&writer->scratch, plain, length);
    put_bytes(writer, ks_buf_bytes(&writer->scratch));
    free(plain);
}

void ks_text_writer_inherit(ks_text_writer *writer, const ks_text_reader *old, bool will_add)
{
    uint64_t total = ks_h5_column_length(old->bytes);
    for (uint64_t at = 0; at < total && ks_h5_ok(writer->file, NULL) && ks_h5_ok(old->file, NULL);
         at += CHUNK_BYTES)
        inherit_chunk(writer, old->bytes, KS_MIN(total - at, (uint64_t)CHUNK_BYTES));
    total = ks_h5_column_length(old->offsets);
    while (writer->count < total && ks_h5_ok(writer->file, NULL) && ks_h5_ok(old->file, NULL))
        put_entry(writer, *(const uint64_t *)ks_h5_column_at(old->offsets, writer->count),
                  *(const uint64_t *)ks_h5_column_at(old->lengths, writer->count),
                  ks_h5_column_at(old->digests, writer->count), will_add);
}

int64_t ks_text_writer_add(ks_text_writer *writer, ks_text text)
{
    if (text.size == 0)
        return -1;
    ks_digest digest = ks_text_digest(text);
    uint64_t index = ks_map_get(&writer->known, ks_digest_key(&digest));
    if (index != KS_ABSENT)
        return (int64_t)index;
    put_entry(writer, put_bytes(writer, text), ks_text_length(text), &digest, true);
    return (int64_t)writer->count - 1;
}

void ks_text_writer_close(ks_text_writer *writer)
{
    end_chunk(writer);
    for (size_t bit = 0; bit < CHUNK_BITS; bit++)
        ks_buf_free(&writer->zeros[bit]);
    ks_buf_free(&writer->chunk);
    ks_buf_free(&writer->scratch);
    ks_map_free(&writer->known);
    free(writer);
}
