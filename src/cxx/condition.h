/* The common kind of #if condition: signed integers and operators, with all macros expanded. */
#ifndef KS_CXX_CONDITION_H
#define KS_CXX_CONDITION_H

#include "cxx/tokens.h"

/* False for anything else, such as a name, an unsigned number or an overflow: ask a compiler. */
bool ks_condition_decide(ks_tokens condition, bool *truth);

#endif
