/* Private to expr/: splits an expression into tokens. */
#ifndef KS_EXPR_LEXER_H
#define KS_EXPR_LEXER_H

#include "base/value.h"
#include "expr/scope.h"

typedef enum { KS_TOKEN_END, KS_TOKEN_LITERAL, KS_TOKEN_NAME, KS_TOKEN_SYMBOL } ks_token_kind;

typedef struct {
    ks_arena *arena;
    ks_error *err;
    ks_scope scope; /* for its names that are not identifiers */

    ks_token_kind kind; /* a keyword is a symbol */
    const char *start, *end;
    ks_value value; /* of a literal or a name */
} ks_lexer;

bool ks_lexer_next(ks_lexer *lexer); /* reads the token that follows `end` */
bool ks_lexer_at(const ks_lexer *lexer, const char *symbol);

#endif
