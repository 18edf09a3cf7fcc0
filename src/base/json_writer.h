/* Writes JSON as it goes, with the shortest digits for numbers and valid UTF-8 whatever a text
 * holds. Each call adds one member, or with a NULL key one item, and puts in the comma before it.
 *
 * Jansson 2.14 cannot stand in. It spells 0.1 as 0.10000000000000001, which would change the ids of
 * variants, since they are hashes of this text. And with it, a `jsonl` export of rows with 10 KiB
 * of source and PTX took 1.7 times the CPU time. */
#ifndef KS_BASE_JSON_WRITER_H
#define KS_BASE_JSON_WRITER_H

#include "base/value.h"

typedef struct {
    const char *name;
    ks_value value;
} ks_named_value;

typedef struct {
    ks_named_value *items;
    size_t count;
} ks_named_values;

void ks_emit_open(ks_buf *out, const char *key, char bracket);
void ks_emit_close(ks_buf *out, char bracket);

void ks_emit_text(ks_buf *out, const char *key, const char *text);
void ks_emit_number(ks_buf *out, const char *key, double number); /* null unless finite */
void ks_emit_value(ks_buf *out, const char *key, ks_value value);
void ks_emit_members(ks_buf *out, ks_named_values members);
void ks_emit_object(ks_buf *out, const char *key, ks_named_values members);

/* Adds the character at *text, or U+FFFD if it is not UTF-8, and moves *text past it. */
void ks_utf8_copy(ks_buf *out, const char **text);

#endif
