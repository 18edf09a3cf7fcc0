/* As cxx/shape.h, for Python. */
#ifndef KS_FORMATS_EXPORT_PYTHON_SHAPE_H
#define KS_FORMATS_EXPORT_PYTHON_SHAPE_H

#include "base/buffer.h"

/* Keywords, common built-ins, the nesting of blocks and attributes such as `tl.dot` stay.
 * Docstrings and a Triton variant's settings go. A string that holds C++ counts by its shape, and
 * others are all alike. */
void ks_add_python_shape(ks_buf *out, const char *code);

#endif
