/* C++ text without the names that it chose, its numbers, its comments or its layout. */
#ifndef KS_CXX_SHAPE_H
#define KS_CXX_SHAPE_H

#include "base/buffer.h"

/* Adds a text that is equal for two sources which differ only in those. Keywords, built-in types
 * and variables, and functions that are called but not defined stay. #include lines go. */
void ks_add_shape(ks_buf *out, const char *code);

#endif
