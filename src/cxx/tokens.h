/* Lists of tokens, which print with the layout that they had. Comments are dropped. */
#ifndef KS_CXX_TOKENS_H
#define KS_CXX_TOKENS_H

#include "base/buffer.h"
#include "base/memory.h"
#include "cxx/scanner.h"

#include <string.h>

ks_token ks_token_with_text(ks_token scanned, ks_arena *arena);
int ks_token_nesting(const ks_token *token); /* 1 for ( [ and {, -1 for their partners, else 0 */

bool ks_word_among(const char *word, const char *words); /* `words` is like "struct class union" */

/* Starts as {0}, and lives in an arena. */
typedef struct {
    ks_token *items;
    size_t count, capacity;
} ks_tokens;

ks_tokens ks_tokens_of(const char *text, ks_arena *arena);
void ks_tokens_add(ks_tokens *tokens, ks_token token, ks_arena *arena);
ks_tokens ks_tokens_slice(ks_tokens tokens, size_t from, size_t to); /* shares their items */

/* Either text reads back as the same tokens. */
void ks_tokens_print(ks_buf *out, ks_tokens tokens);
const char *ks_tokens_line(ks_tokens tokens, ks_arena *arena);

/* These two are false past the end. */
static inline bool ks_tokens_is(ks_tokens tokens, size_t at, const char *text)
{
    return at < tokens.count && strcmp(tokens.items[at].text, text) == 0;
}

bool ks_tokens_among(ks_tokens tokens, size_t at, const char *words);

#endif
