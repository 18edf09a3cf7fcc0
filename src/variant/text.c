/* A packed text is its SHA-256, its length (u64) and its form (u8). Then come the plain bytes, or
 * for each piece its Adler-32 (u32), its size (u32) and its deflated bytes, or a
 * ks_text_place. */
#include "variant/text.h"

#include "base/memory.h"

#include <stdlib.h>
#include <string.h>
#define ZLIB_CONST
#include <zlib.h>

enum { PLAIN = 0, DEFLATED = 1, REFERENCE = 2 };
enum { FORM_AT = sizeof(ks_digest) + sizeof(uint64_t), HEAD_BYTES };
enum { LEVEL = 4, RAW_WINDOW_BITS = -15, MEMORY_LEVEL = 8, FLUSH_BYTES = 16 };

typedef struct {
    ks_digest digest;
    uint64_t length;
    uint8_t form;
    ks_reader body;
} parts;

static parts parts_of(ks_text text)
{
    if (text.size < HEAD_BYTES)
        return (parts){.body.failed = true};
    const char *head = text.data;
    parts found = {.form = (uint8_t)head[FORM_AT],
                   .body = {head + HEAD_BYTES, text.size - HEAD_BYTES, false}};
    memcpy(&found.digest, head, sizeof found.digest);
    memcpy(&found.length, head + sizeof found.digest, sizeof found.length);
    return found;
}

static bool has_form(ks_text text, uint8_t form)
{
    return text.size >= HEAD_BYTES && ((const uint8_t *)text.data)[FORM_AT] == form;
}

static void put_head(ks_buf *out, const ks_digest *digest, size_t length, uint8_t form)
{
    ks_buf_add(out, digest, sizeof *digest);
    ks_put_u64(out, length);
    ks_put_u8(out, form);
}

/* With these, zlib cannot fail for lack of memory. */
static void *zlib_alloc(void *unused, uInt count, uInt size)
{
    (void)unused;
    return ks_realloc(NULL, count, size);
}

static void zlib_free(void *unused, void *items)
{
    (void)unused;
    free(items);
}

static void put_piece(ks_buf *out, z_stream *stream, const char *plain, size_t length)
{
    ks_put_u32(out, (uint32_t)adler32(1, (const Bytef *)plain, (uInt)length));
    size_t size_at = out->size;
    ks_put_u32(out, 0);
    size_t room = deflateBound(stream, length) + FLUSH_BYTES;
    stream->next_in = (const Bytef *)plain;
    stream->avail_in = (uInt)length;
    stream->next_out = (Bytef *)ks_buf_extend(out, room);
    stream->avail_out = (uInt)room;
    deflate(stream, Z_SYNC_FLUSH);
    uint32_t size = (uint32_t)(room - stream->avail_out);
    memcpy(out->data + size_at, &size, sizeof size);
    ks_buf_truncate(out, out->size - stream->avail_out);
}

static void put_deflated(ks_buf *out, const ks_digest *digest, const char *plain, size_t length)
{
    put_head(out, digest, length, DEFLATED);
    z_stream stream = {.zalloc = zlib_alloc, .zfree = zlib_free};
    deflateInit2(&stream, LEVEL, Z_DEFLATED, RAW_WINDOW_BITS, MEMORY_LEVEL, Z_DEFAULT_STRATEGY);
    for (size_t at = 0; at < length; at += KS_TEXT_PIECE_BYTES) {
        if (at > 0)
            deflateReset(&stream);
        put_piece(out, &stream, plain + at, KS_MIN(length - at, (size_t)KS_TEXT_PIECE_BYTES));
    }
    deflateEnd(&stream);
}

void ks_text_pack(ks_buf *out, const char *plain, size_t length)
{
    if (length == 0)
        return;
    ks_digest digest = ks_sha256(plain, length);
    put_deflated(out, &digest, plain, length);
}

char *ks_text_wrap(ks_buf *out, const ks_digest *digest, size_t length)
{
    put_head(out, digest, length, PLAIN);
    return ks_buf_extend(out, length);
}

bool ks_text_is_deflated(ks_text text)
{
    return text.size == 0 || has_form(text, DEFLATED);
}

void ks_text_deflate(ks_buf *out, ks_text text)
{
    parts plain = parts_of(text);
    put_deflated(out, &plain.digest, plain.body.at, plain.length);
}

void ks_text_refer(ks_buf *out, ks_text text, ks_text_place place)
{
    parts found = parts_of(text);
    put_head(out, &found.digest, found.length, REFERENCE);
    ks_buf_add(out, &place, sizeof place);
}

bool ks_text_is_reference(ks_text text)
{
    return has_form(text, REFERENCE);
}

ks_text_place ks_text_place_of(ks_text reference)
{
    ks_text_place place;
    parts found = parts_of(reference);
    ks_get_raw(&found.body, &place, sizeof place);
    return place;
}

ks_text_pieces ks_text_pieces_of(ks_text text)
{
    parts found = parts_of(text);
    return (ks_text_pieces){found.body, found.length};
}

bool ks_text_next_piece(ks_text_pieces *pieces, ks_text_piece *piece)
{
    if (pieces->length_left == 0)
        return false;
    piece->adler = ks_get_u32(&pieces->in);
    piece->deflated = ks_get_bytes(&pieces->in);
    piece->length = KS_MIN(pieces->length_left, (size_t)KS_TEXT_PIECE_BYTES);
    pieces->length_left -= piece->length;
    return !pieces->in.failed;
}

bool ks_text_is_well_formed(ks_text text)
{
    if (text.size == 0)
        return true;
    parts found = parts_of(text);
    if (found.body.failed || found.length == 0 || found.form > REFERENCE)
        return false;
    if (found.form == REFERENCE)
        return found.body.left == sizeof(ks_text_place);
    if (found.form == PLAIN)
        return found.body.left == found.length;
    ks_text_pieces pieces = ks_text_pieces_of(text);
    for (ks_text_piece piece; ks_text_next_piece(&pieces, &piece);)
        if (piece.deflated.size == 0)
            return false;
    return !pieces.in.failed && pieces.in.left == 0;
}

static bool inflate_piece(z_stream *stream, const ks_text_piece *piece, ks_buf *out)
{
    Bytef *plain = (Bytef *)ks_buf_extend(out, piece->length);
    inflateReset(stream);
    stream->next_in = piece->deflated.data;
    stream->avail_in = (uInt)piece->deflated.size;
    stream->next_out = plain;
    stream->avail_out = (uInt)piece->length;
    return inflate(stream, Z_SYNC_FLUSH) == Z_OK && stream->avail_out == 0 &&
           adler32(1, plain, (uInt)piece->length) == piece->adler;
}

bool ks_text_unpack(ks_text text, ks_buf *out)
{
    if (!ks_text_is_well_formed(text) || ks_text_is_reference(text))
        return false;
    parts found = parts_of(text);
    if (found.form == PLAIN) {
        ks_buf_add(out, found.body.at, found.length);
        return true;
    }
    size_t start = out->size;
    z_stream stream = {.zalloc = zlib_alloc, .zfree = zlib_free};
    bool ok = inflateInit2(&stream, RAW_WINDOW_BITS) == Z_OK;
    ks_text_pieces pieces = ks_text_pieces_of(text);
    for (ks_text_piece piece; ok && ks_text_next_piece(&pieces, &piece);)
        ok = inflate_piece(&stream, &piece, out);
    inflateEnd(&stream);
    if (!ok)
        ks_buf_truncate(out, start);
    return ok;
}

ks_digest ks_text_digest(ks_text text)
{
    return text.size > 0 ? parts_of(text).digest : ks_sha256("", 0);
}

size_t ks_text_length(ks_text text)
{
    return parts_of(text).length;
}

ks_text ks_text_of(const char *plain, ks_arena *arena)
{
    ks_buf text = {0};
    ks_text_pack(&text, plain, strlen(plain));
    size_t size = text.size;
    return (ks_text){ks_buf_keep(&text, arena), size};
}
