/* A text (source, PTX, a log), hashed and deflated where it is made, in a form that the store can
 * copy into the results file without inflating it. */
#ifndef KS_VARIANT_TEXT_H
#define KS_VARIANT_TEXT_H

#include "base/buffer.h"
#include "base/hash.h"

/* Borrowed bytes of a packed text. Size 0 stands for no text. */
typedef ks_bytes ks_text;

/* Adds the packed form to out. An empty text adds nothing. Safe in any thread. */
void ks_text_pack(ks_buf *out, const char *plain, size_t length);

ks_text ks_text_of(const char *plain, ks_arena *arena); /* packed, there */

/* Adds the plain text to out. False when it is damaged, or only a reference. */
bool ks_text_unpack(ks_text text, ks_buf *out);

ks_digest ks_text_digest(ks_text text); /* SHA-256 of the plain text, without inflating it */
size_t ks_text_length(ks_text text);    /* of the plain text */

/* The rest is for the store. */

/* A text is deflated in pieces of this many plain bytes, which is also the chunk of /texts/bytes.
 * Each stands alone and ends on a byte, so pieces can be joined into one stream. */
enum { KS_TEXT_PIECE_BYTES = 1 << 16 };

typedef struct {
    ks_bytes deflated; /* raw deflate, with no final block */
    size_t length;
    uint32_t adler; /* Adler-32 of its plain bytes */
} ks_text_piece;

typedef struct {
    ks_reader in;
    size_t length_left;
} ks_text_pieces;

ks_text_pieces ks_text_pieces_of(ks_text text); /* which must be deflated */
bool ks_text_next_piece(ks_text_pieces *pieces, ks_text_piece *piece);

/* Adds a text that is not deflated, and returns where its plain bytes go. So reading a text from a
 * file does not pay for deflating it again. */
char *ks_text_wrap(ks_buf *out, const ks_digest *digest, size_t length);
bool ks_text_is_deflated(ks_text text);          /* true of no text, too */
void ks_text_deflate(ks_buf *out, ks_text text); /* of one that ks_text_wrap made */

/* Where a deflated text lies in a part (store/text_part.h). Journals hold this struct. */
typedef struct {
    uint64_t part, offset;
    uint32_t size, checksum;
} ks_text_place;

/* Adds a reference: a text that has the digest and length of `text`, but only its place. */
void ks_text_refer(ks_buf *out, ks_text text, ks_text_place place);
bool ks_text_is_reference(ks_text text);
ks_text_place ks_text_place_of(ks_text reference);

/* Checks the lengths, without inflating. */
bool ks_text_is_well_formed(ks_text text);

#endif
