/* C++ macros: a table of them, and their expansion by the rules of the standard. */
#ifndef KS_CXX_MACROS_H
#define KS_CXX_MACROS_H

#include "cxx/tokens.h"

typedef struct ks_macros ks_macros;

ks_macros *ks_macros_create(ks_arena *arena); /* it and all that it makes live in arena */

void ks_macros_define(ks_macros *macros, ks_tokens line); /* what follows #define */
void ks_macros_undefine(ks_macros *macros, const char *name);
bool ks_macros_has(const ks_macros *macros, const char *name);

/* Adds the expansion to out. False if a call is not closed within `in`, or at a limit on size. */
bool ks_macros_expand(ks_macros *macros, ks_tokens in, ks_tokens *out);

#endif
