/* C++ source as preprocessing tokens that remember their layout. Comments are dropped. */
#ifndef KS_FORMATS_SOURCE_LEXEMES_H
#define KS_FORMATS_SOURCE_LEXEMES_H

#include "base/buffer.h"
#include "base/memory.h"

#include <string.h>

typedef enum {
    KS_LEXEME_NAME,
    KS_LEXEME_NUMBER,
    KS_LEXEME_QUOTED,
    KS_LEXEME_MARK,
    KS_LEXEME_DIRECTIVE, /* a whole line that is kept as it is */
} ks_lexeme_kind;

typedef struct {
    const char *text;
    ks_lexeme_kind kind;
    uint16_t spaces;  /* before it */
    uint8_t breaks;   /* line ends before it, at most 2 */
    bool starts_line; /* for the preprocessor, to which a line that ends in \ goes on */
    bool expanded;    /* a macro's name met within that macro, which must stay as it is */
} ks_lexeme;

/* Starts as {0}, and lives in an arena. */
typedef struct {
    ks_lexeme *items;
    size_t count, capacity;
} ks_lexemes;

ks_lexemes ks_lexemes_of(const char *text, ks_arena *arena);
void ks_lexemes_add(ks_lexemes *tokens, ks_lexeme token, ks_arena *arena);
ks_lexemes ks_lexemes_slice(ks_lexemes tokens, size_t from, size_t to); /* shares their items */

/* Either text reads back as the same tokens. */
void ks_lexemes_print(ks_buf *out, ks_lexemes tokens);
const char *ks_lexemes_line(ks_lexemes tokens, ks_arena *arena);

/* False past the end. */
static inline bool ks_lexeme_is(ks_lexemes tokens, size_t at, const char *text)
{
    return at < tokens.count && strcmp(tokens.items[at].text, text) == 0;
}

/* `words` is like "struct class union". */
bool ks_lexeme_among(ks_lexemes tokens, size_t at, const char *words);

#endif
