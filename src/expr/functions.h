/* The functions that an expression may call. */
#ifndef KS_EXPR_FUNCTIONS_H
#define KS_EXPR_FUNCTIONS_H

#include "expr/tree.h"

const ks_function *ks_function_find(const char *name, ks_error *err);
bool ks_is_range(const ks_term *node);

#endif
