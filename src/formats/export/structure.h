/* What is left of a source without its names, numbers, comments and layout. The words that it did
 * not choose itself stay: keywords, built-in types and variables, and the library's functions. */
#ifndef KS_FORMATS_EXPORT_STRUCTURE_H
#define KS_FORMATS_EXPORT_STRUCTURE_H

#include "formats/export/row_kernels.h"

/* Of the kernel's exported source, or the row's where it has none. False if there is no text. */
bool ks_structure_of(const ks_row_kernels *kernels, const ks_row_kernel *kernel, ks_key *key);

#endif
