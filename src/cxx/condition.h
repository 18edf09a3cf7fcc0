/* The common kind of #if condition: signed integers and operators, with all macros expanded.
 * Asking NVRTC costs a compile for each distinct condition, which makes the export of 210 rows of
 * conv2d take 2.1 s in place of 1.4 s. expr/ will not do: it has Python's precedence and division.
 */
#ifndef KS_CXX_CONDITION_H
#define KS_CXX_CONDITION_H

#include "cxx/tokens.h"

/* False for anything else, such as a name, an unsigned number or an overflow: ask a compiler. */
bool ks_condition_decide(ks_tokens condition, bool *truth);
bool ks_condition_value(ks_tokens condition, int64_t *value); /* likewise */

#endif
