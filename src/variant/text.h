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

/* Adds the plain text to out. False when it is damaged. */
bool ks_text_unpack(ks_text text, ks_buf *out);

ks_digest ks_text_digest(ks_text text); /* SHA-256 of the plain text, without inflating it */

#endif
