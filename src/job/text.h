/* Text as people save it, and the words in it. */
#ifndef KS_JOB_TEXT_H
#define KS_JOB_TEXT_H

#include "base/buffer.h"
#include "base/memory.h"
#include "base/suggest.h"

/* Gives UTF-8 with LF line ends and no BOM, from UTF-8, UTF-16 with a BOM, or Windows-1252.
 * Returns NULL for bytes that are not text, with an error that names no file. */
char *ks_text_clean(ks_arena *arena, ks_bytes bytes, ks_error *err);
char *ks_text_read(ks_arena *arena, const char *path, size_t max_bytes, ks_error *err);

bool ks_is_word_char(char c);
size_t ks_word_length(const char *text); /* of the letters, digits and underscores at its start */
bool ks_is_identifier(const char *text);
const char *ks_find_word(const char *text, const char *word); /* as a whole word, or NULL */
bool ks_has_suffix(const char *text, const char *suffix);     /* in either case */

/* Where the quoted run that starts at text ends. An unclosed one ends with its line. */
const char *ks_skip_quoted(const char *text);

/* A list of texts that grows in an arena. Starts as {0}. */
typedef struct {
    const char **items;
    size_t count, capacity;
} ks_texts;

void ks_texts_add(ks_arena *arena, ks_texts *texts, const char *text); /* borrows text */

#endif
