/* C++ text as tokens to walk by pointer, for readers that look ahead and back without running the
 * preprocessor. Each `>` of `>>` is a token, as it is where it closes a template's list. */
#ifndef KS_CXX_CURSOR_H
#define KS_CXX_CURSOR_H

#include "cxx/tokens.h"

/* Eight tokens of the kind KS_TOKEN_END and the text "" lie before and after each list. */
typedef const ks_token *ks_cursor;

typedef struct {
    ks_cursor code;
    ks_cursor directives; /* each starts with "#" and ends with "\n" */
    size_t code_count;
} ks_cursors;

ks_cursor ks_cursor_over(ks_tokens tokens, ks_arena *arena); /* the start of a copy, as they are */
ks_cursors ks_cursors_of(const char *text, ks_arena *arena);

bool ks_at(ks_cursor t, const char *text);
bool ks_at_any(ks_cursor t, const char *words); /* `words` is like "struct class union" */

/* The token after the group that t opens with ( [ or {, or else the next one. */
ks_cursor ks_cursor_step(ks_cursor t);

/* The first of these words from t on, outside the groups that open on the way; or the end. */
ks_cursor ks_cursor_find(ks_cursor t, const char *words);

#endif
