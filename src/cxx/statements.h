/* Cuts code that is not preprocessed into the statements of its namespaces, or of one class. Unlike
 * cxx/declarations.h it leaves no token out, so that a caller can rewrite the text. */
#ifndef KS_CXX_STATEMENTS_H
#define KS_CXX_STATEMENTS_H

#include "cxx/span.h"

typedef enum {
    KS_STATEMENT_SCOPE, /* up to the brace that opens a namespace or extern "C", or its partner */
    KS_STATEMENT_FUNCTION,
    KS_STATEMENT_TYPE,  /* defines or declares a class or an enum */
    KS_STATEMENT_ALIAS, /* typedef, using, static_assert or a namespace's other name */
    KS_STATEMENT_VARIABLE,
} ks_statement_kind;

typedef struct {
    ks_statement_kind kind;
    ks_span all;
    ks_span head; /* after any template lists, and before any body, value or member initialisers */
    ks_cursor name;       /* the first that it declares, or NULL */
    ks_cursor parameters; /* a function's opening bracket, or NULL */
    ks_cursor body;       /* a function's or a type's opening brace, or NULL */
    bool is_template;
} ks_statement;

typedef struct {
    const ks_statement *items;
    size_t count;
} ks_statements;

ks_statements ks_statements_of(ks_span code, ks_arena *arena);

#endif
