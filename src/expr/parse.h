/* Python's grammar for expressions, by precedence climbing. */
#ifndef KS_EXPR_PARSE_H
#define KS_EXPR_PARSE_H

#include "expr/tree.h"

/* Names are left unbound. NULL on failure. */
ks_term *ks_term_parse(ks_arena *arena, const char *text, ks_scope scope, ks_error *err);

#endif
