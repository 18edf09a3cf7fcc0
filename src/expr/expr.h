/* Expressions: a subset of Python, with Python's meaning and 64-bit integers. */
#ifndef KS_EXPR_EXPR_H
#define KS_EXPR_EXPR_H

#include "expr/bounds.h"
#include "expr/scope.h"

typedef struct ks_expr ks_expr;

/* The result lives in arena and keeps no pointer to text or scope. On a syntax error, an unknown
 * name or a limit, returns NULL with a KS_BAD_INPUT that quotes the text but names no file. */
const ks_expr *ks_expr_parse(ks_arena *arena, const char *text, ks_scope scope, ks_error *err);

/* slots holds a value for each slot that the expression uses. Lists and strings in the result may
 * point into scratch, slots or the expression. An error quotes the expression and the values of
 * its names. Work and memory are bounded. Safe in any thread that has its own scratch. */
bool ks_expr_eval(const ks_expr *expr, const ks_value *slots, ks_arena *scratch, ks_value *result,
                  ks_error *err);

bool ks_expr_truth(ks_value value);                  /* as in Python */
bool ks_expr_uses(const ks_expr *expr, size_t slot); /* false for a NULL expr */
const char *ks_expr_text(const ks_expr *expr);

/* The operands of an outermost `and`, else the expression alone. A term keeps the whole text, and
 * lives as long as both expr and arena. */
size_t ks_expr_term_count(const ks_expr *expr);
const ks_expr *ks_expr_term(ks_arena *arena, const ks_expr *expr, size_t index);

/* Holds for any values of the slots within their bounds, but may be wider than it need be. */
ks_bounds ks_expr_bounds(const ks_expr *expr, const ks_bounds *slots);

#endif
