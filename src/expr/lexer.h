/* Private to expr/: splits an expression into tokens. */
#ifndef KS_EXPR_LEXER_H
#define KS_EXPR_LEXER_H

#include "base/value.h"
#include "expr/scope.h"

typedef enum { KS_TOKEN_END, KS_TOKEN_LITERAL, KS_TOKEN_NAME, KS_TOKEN_SYMBOL } ks_token_kind;

typedef struct {
    ks_arena *arena;
    ks_error *err;
    const char **odd_names; /* the names in scope that are not identifiers */
    size_t odd_count;

    ks_token_kind kind; /* a keyword is a symbol */
    const char *start, *end;
    ks_value value; /* of a literal or a name */
} ks_lexer;

/* Both read one token. */
bool ks_lexer_start(ks_lexer *lexer, ks_arena *arena, const char *text, ks_scope scope,
                    ks_error *err);
bool ks_lexer_next(ks_lexer *lexer);

bool ks_lexer_at(const ks_lexer *lexer, const char *symbol);

#endif
