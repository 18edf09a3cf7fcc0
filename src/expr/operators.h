/* Python's arithmetic, bit operators, comparisons and `in`. */
#ifndef KS_EXPR_OPERATORS_H
#define KS_EXPR_OPERATORS_H

#include "expr/tree.h"

bool ks_unary(ks_machine *m, ks_term_kind op, ks_value a, ks_value *out);
bool ks_binary(ks_machine *m, ks_term_kind op, ks_value a, ks_value b, ks_value *out);
bool ks_compare(ks_machine *m, ks_term_kind op, ks_value a, ks_value b, bool *out);
bool ks_fail_overflow(ks_machine *m);

#endif
