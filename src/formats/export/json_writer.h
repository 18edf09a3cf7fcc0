/* Writes JSON as it goes, with the shortest digits for numbers and valid UTF-8 whatever a text
 * holds. Each call adds one member, or with a NULL key one item, and puts in the comma before it.
 */
#ifndef KS_FORMATS_EXPORT_JSON_WRITER_H
#define KS_FORMATS_EXPORT_JSON_WRITER_H

#include "base/value.h"

void ks_emit_open(ks_buf *out, const char *key, char bracket);
void ks_emit_close(ks_buf *out, char bracket);

void ks_emit_text(ks_buf *out, const char *key, const char *text);
void ks_emit_number(ks_buf *out, const char *key, double number); /* null unless finite */
void ks_emit_value(ks_buf *out, const char *key, ks_value value);
void ks_emit_numbers(ks_buf *out, const char *key, const double *numbers, size_t count);

/* Adds the character at *text, or U+FFFD if it is not UTF-8, and moves *text past it. */
void ks_utf8_copy(ks_buf *out, const char **text);

#endif
