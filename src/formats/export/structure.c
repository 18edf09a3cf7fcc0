#include "formats/export/structure.h"

#include "cxx/scanner.h"
#include "cxx/shape.h"
#include "formats/export/python_shape.h"

#include <string.h>

/* Instructions, types and directives are joined by dots. All other names are the writer's. */
static void add_ptx_shape(ks_buf *out, const char *ptx)
{
    for (ks_token t = {.end = ptx}; ks_scan_next(&t);) {
        bool is_dotted = *t.end == '.' || (t.at > ptx && t.at[-1] == '.');
        if (t.kind == KS_TOKEN_MARK || (t.kind == KS_TOKEN_NAME && is_dotted))
            ks_buf_add(out, t.at, (size_t)(t.end - t.at));
        ks_buf_add_text(out, t.kind == KS_TOKEN_NUMBER ? "0 " : " ");
    }
}

bool ks_structure_of(const ks_row_kernels *kernels, const ks_row_kernel *kernel, ks_key *key)
{
    const char *code = kernel->source.code ? kernel->source.code : kernels->variant.source;
    ks_buf shape = {0};
    if (kernels->language->is_assembly)
        add_ptx_shape(&shape, *kernels->variant.ptx ? kernels->variant.ptx : code);
    else if (kernels->language->is_cxx)
        ks_add_shape(&shape, code);
    else
        ks_add_python_shape(&shape, code);
    bool has_text = shape.size > 0;
    *key = ks_key_of(ks_buf_text(&shape), shape.size);
    ks_buf_free(&shape);
    return has_text;
}
