/* Python's comparisons and `in`. */
#ifndef KS_EXPR_COMPARE_H
#define KS_EXPR_COMPARE_H

#include "expr/tree.h"

bool ks_compare(ks_machine *m, ks_term_kind op, ks_value a, ks_value b, bool *out);

#endif
