/* The common kind of #if condition: signed integers and operators, with all macros expanded. */
#ifndef KS_FORMATS_SOURCE_CONDITION_H
#define KS_FORMATS_SOURCE_CONDITION_H

#include "formats/source/lexemes.h"

/* False for anything else, such as a name, an unsigned number or an overflow: ask a compiler. */
bool ks_condition_decide(ks_lexemes condition, bool *truth);

#endif
