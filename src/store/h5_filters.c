#include "store/h5_filters.h"

#include <stdlib.h>
#include <string.h>
#define ZLIB_CONST
#include <zlib.h>

/* In a full chunk, a piece is one byte of every number. */
enum { PIECE_BYTES = 8192, WINDOW_BITS = 13, MEMORY_LEVEL = 6, FLUSH_BYTES = 16 };

typedef struct {
    size_t start, size;
    uint32_t adler;
} piece_place;

void ks_h5_memory_free(ks_h5_memory *memory)
{
    ks_buf_free(&memory->plain);
    ks_buf_free(&memory->stored);
    ks_buf_free(&memory->planes);
    ks_buf_free(&memory->pieces);
}

uint32_t ks_zlib_begin(ks_buf *out)
{
    ks_buf_add(out, "\x78\x5e", 2);
    return 1;
}

void ks_zlib_join(ks_buf *out, uint32_t *adler, const ks_text_piece *piece)
{
    ks_buf_add(out, piece->deflated.data, piece->deflated.size);
    *adler = (uint32_t)adler32_combine(*adler, piece->adler, (z_off_t)piece->length);
}

void ks_zlib_end(ks_buf *out, uint32_t adler)
{
    ks_buf_add(out, "\x03\x00", 2); /* an empty final block */
    ks_put_u32(out, __builtin_bswap32(adler));
}

static inline void transpose(const uint8_t *restrict in, uint8_t *restrict out, size_t count,
                             size_t width, bool to_planes)
{
    for (size_t i = 0; i < count; i++)
#pragma GCC unroll 8
        for (size_t byte = 0; byte < width; byte++)
            out[to_planes ? byte * count + i : i * width + byte] =
                in[to_planes ? i * width + byte : byte * count + i];
}

/* With a width that it knows, the compiler makes it several times faster. */
static inline void shuffle(const void *in, void *out, size_t size, size_t width, bool to_planes)
{
    if (width == 1)
        memcpy(out, in, size);
    else if (width == sizeof(int64_t))
        transpose(in, out, size / width, sizeof(int64_t), to_planes);
    else if (width == sizeof(int32_t))
        transpose(in, out, size / width, sizeof(int32_t), to_planes);
    else
        transpose(in, out, size / width, width, to_planes);
}

static void replace(ks_buf *buf, ks_bytes bytes)
{
    ks_buf_truncate(buf, 0);
    ks_buf_add(buf, bytes.data, bytes.size);
}

static bool holds(const ks_buf *buf, ks_bytes bytes)
{
    return buf->size == bytes.size && memcmp(buf->data, bytes.data, bytes.size) == 0;
}

static ks_text_piece deflate_piece(z_stream *stream, const char *plain, size_t length, ks_buf *room)
{
    deflateReset(stream);
    ks_buf_truncate(room, 0);
    stream->next_in = (const Bytef *)plain;
    stream->avail_in = (uInt)length;
    stream->avail_out = (uInt)deflateBound(stream, length) + FLUSH_BYTES;
    stream->next_out = (Bytef *)ks_buf_extend(room, stream->avail_out);
    deflate(stream, Z_SYNC_FLUSH);
    return (ks_text_piece){{room->data, room->size - stream->avail_out},
                           length,
                           (uint32_t)adler32(1, (const Bytef *)plain, (uInt)length)};
}

/* `before` is the last chunk's planes, or NULL. */
static bool encode_planes(ks_h5_memory *memory, const char *planes, const char *before, size_t size,
                          ks_buf *out)
{
    z_stream stream = {0};
    if (deflateInit2(&stream, 1, Z_DEFLATED, -WINDOW_BITS, MEMORY_LEVEL, Z_DEFAULT_STRATEGY) !=
        Z_OK)
        return false;
    if (!before)
        ks_buf_extend(&memory->pieces, (size / PIECE_BYTES + 1) * sizeof(piece_place));
    piece_place *place = (piece_place *)memory->pieces.data;
    ks_buf room = {0};
    uint32_t adler = ks_zlib_begin(out);
    for (size_t at = 0; at < size; at += PIECE_BYTES, place++) {
        size_t length = KS_MIN(size - at, (size_t)PIECE_BYTES);
        ks_text_piece piece =
            before && memcmp(planes + at, before + at, length) == 0
                ? (ks_text_piece){{memory->stored.data + place->start, place->size},
                                  length,
                                  place->adler}
                : deflate_piece(&stream, planes + at, length, &room);
        *place = (piece_place){out->size, piece.deflated.size, piece.adler};
        ks_zlib_join(out, &adler, &piece);
    }
    ks_zlib_end(out, adler);
    ks_buf_free(&room);
    deflateEnd(&stream);
    return true;
}

void ks_h5_encode(ks_h5_memory *memory, ks_bytes chunk, size_t element_bytes, ks_buf *out)
{
    if (holds(&memory->plain, chunk)) {
        replace(out, ks_buf_bytes(&memory->stored));
        return;
    }
    char *planes = ks_realloc(NULL, chunk.size, 1);
    shuffle(chunk.data, planes, chunk.size, element_bytes, true);
    ks_buf_truncate(out, 0);
    if (encode_planes(memory, planes, memory->planes.data, chunk.size, out)) {
        replace(&memory->plain, chunk);
        replace(&memory->planes, (ks_bytes){planes, chunk.size});
        replace(&memory->stored, ks_buf_bytes(out));
    }
    free(planes);
}

bool ks_h5_decode(ks_h5_memory *memory, ks_bytes stored, size_t element_bytes, void *out,
                  size_t size)
{
    if (!holds(&memory->stored, stored)) {
        ks_buf_truncate(&memory->stored, 0);
        ks_buf_truncate(&memory->plain, 0);
        uLongf length = size;
        if (uncompress(out, &length, stored.data, stored.size) != Z_OK || length != size)
            return false;
        shuffle(out, ks_buf_extend(&memory->plain, size), size, element_bytes, false);
        replace(&memory->stored, stored);
    }
    memcpy(out, memory->plain.data, size);
    return true;
}
