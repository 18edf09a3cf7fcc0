/* A source that is not preprocessed, as its statements and its directives. */
#ifndef KS_CXX_OUTLINE_H
#define KS_CXX_OUTLINE_H

#include "cxx/statements.h"

typedef struct {
    const char *text;
    ks_cursors tokens;
    ks_span code;
    ks_statements statements;
    const ks_span *directives; /* what follows each #, without the line's end */
    size_t directive_count;
} ks_outline;

ks_outline ks_outline_of(const char *text, ks_arena *arena); /* borrows text */

/* What a #define stands for, after its name and parameters. Empty for any other directive. */
ks_span ks_macro_body(ks_span directive);

/* Whether t is one of `words`, or a macro of this source that leads to one. */
bool ks_outline_means(const ks_outline *outline, ks_cursor t, const char *words);
bool ks_outline_span_means(const ks_outline *outline, ks_span span, const char *words);

/* The statement that a directive stands within, or NULL if it stands between two. */
const ks_statement *ks_statement_around(const ks_outline *outline, ks_span directive);

/* Why the statements may not be those that a compiler sees, or NULL. */
const char *ks_outline_doubt(const ks_outline *outline);

#endif
