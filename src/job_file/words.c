#include "job_file/words.h"

#include <ctype.h>
#include <string.h>
#include <strings.h>

bool ks_is_word_char(char c)
{
    return isalnum((unsigned char)c) || c == '_';
}

size_t ks_word_length(const char *text)
{
    size_t length = 0;
    while (ks_is_word_char(text[length]))
        length++;
    return length;
}

bool ks_is_blank(const char *text)
{
    return !text[strspn(text, " \t\n")];
}

bool ks_is_identifier(const char *text)
{
    return text[0] && !isdigit((unsigned char)text[0]) && !text[ks_word_length(text)];
}

const char *ks_find_word(const char *text, const char *word)
{
    size_t length = strlen(word);
    for (const char *at = text; length > 0 && (at = strstr(at, word)); at++)
        if ((at == text || !ks_is_word_char(at[-1])) && !ks_is_word_char(at[length]))
            return at;
    return NULL;
}

bool ks_has_suffix(const char *text, const char *suffix)
{
    size_t length = strlen(text);
    return length >= strlen(suffix) && strcasecmp(text + length - strlen(suffix), suffix) == 0;
}

void ks_texts_add(ks_arena *arena, ks_texts *texts, const char *text)
{
    texts->items =
        ks_arena_grow(arena, texts->items, &texts->capacity, texts->count + 1, sizeof text);
    texts->items[texts->count++] = text;
}
