/* Walks a resolved tree. */
#ifndef KS_EXPR_EVAL_H
#define KS_EXPR_EVAL_H

#include "expr/tree.h"

bool ks_term_eval(ks_machine *m, const ks_term *node, ks_value *out);

#endif
