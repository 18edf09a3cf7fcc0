/* Binds the names in a tree, and works out once the parts that use none. */
#ifndef KS_EXPR_RESOLVE_H
#define KS_EXPR_RESOLVE_H

#include "expr/tree.h"

bool ks_term_resolve(ks_term *root, ks_arena *arena, ks_scope scope, ks_error *err);

#endif
