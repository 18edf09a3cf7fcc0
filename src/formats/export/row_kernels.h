/* The kernels of a row, each with a source of its own. */
#ifndef KS_FORMATS_EXPORT_ROW_KERNELS_H
#define KS_FORMATS_EXPORT_ROW_KERNELS_H

#include "formats/export/export_row.h"
#include "formats/export/ptx_module.h"
#include "language/language.h"

typedef struct {
    const char *entry;         /* its mangled name; "" if the row has no PTX for it */
    const ks_row_launch *step; /* the first that launches it; NULL if none is known to */
    ks_rewrite source;         /* C++ is rewritten to stand alone; Python follows its modules */
} ks_row_kernel;

typedef struct {
    ks_compiled_variant variant;
    const ks_language *language;
    ks_ptx_module module;
    ks_row_kernel *items;
    size_t count; /* at least 1 */
} ks_row_kernels;

/* The distinct kernels that its steps launch. For a row that has a host function, or names no
 * kernel, they are all that its PTX has. They last as long as the row. */
bool ks_row_kernels_of(ks_export_row *item, ks_row_kernels *kernels, ks_error *err);

#endif
