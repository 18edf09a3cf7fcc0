/* The words in the texts of a job, and lists of names. */
#ifndef KS_JOB_FILE_WORDS_H
#define KS_JOB_FILE_WORDS_H

#include "base/memory.h"
#include "base/suggest.h"

bool ks_is_word_char(char c);
size_t ks_word_length(const char *text); /* of the letters, digits and underscores at its start */
bool ks_is_blank(const char *text);
bool ks_is_identifier(const char *text);
const char *ks_find_word(const char *text, const char *word); /* as a whole word, or NULL */
bool ks_has_suffix(const char *text, const char *suffix);     /* in either case */

/* A list of texts that grows in an arena. Starts as {0}. */
typedef struct {
    const char **items;
    size_t count, capacity;
} ks_texts;

void ks_texts_add(ks_arena *arena, ks_texts *texts, const char *text); /* borrows text */

#endif
