/* Reads the type of a C++ parameter, as a source or a demangler spells it, with macros expanded. */
#ifndef KS_COMPILER_TYPE_TEXT_H
#define KS_COMPILER_TYPE_TEXT_H

#include "cxx/span.h"
#include "variant/param_type.h"

/* Takes `const float *x`, `float (*) [4]` or `int n = 1`. A name that is not built in, such as a
 * typedef's, is given as an element with no lanes. A shape that it does not know gives {0}. */
ks_param_type ks_type_of_text(ks_span parameter, ks_arena *arena);

/* What the C library or the toolkit means by a typedef such as int32_t or half; else no lanes. */
ks_type ks_library_typedef(const char *name);

#endif
