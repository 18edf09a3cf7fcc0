#include "cli/row_cubin.h"

#include "backend/backends.h"
#include "cli/command.h"
#include "language/cuda/binary_tools.h"
#include "sweep/stored_variant.h"

#include <string.h>
#include <unistd.h>

static bool rebuild(ks_stored_variant *stored, ks_buf *cubin, ks_error *err)
{
    ks_rebuild how = {
        .backend = ks_backends[0]->name, .arch = stored->toolchain.arch, .wants_cubin = true};
    ks_artifact artifact;
    if (!ks_stored_variant_compile(stored, &how, &artifact, err))
        return false;
    for (size_t i = 0; i < stored->warnings.count; i++)
        ks_warn("%s", stored->warnings.items[i]);
    if (!stored->variant.text->kernel->language->is_assembly) {
        ks_buf_add(cubin, artifact.binary.data, artifact.binary.size);
        return true;
    }
    ks_warn("the driver compiles the PTX of row %zu, and its code may differ from that of ptxas",
            stored->index);
    return ks_assemble((ks_bytes){stored->source, strlen(stored->source)}, how.arch, cubin, err);
}

bool ks_print_cubin(ks_results *results, size_t index, const char *job_folder, bool as_sass,
                    ks_error *err)
{
    if (!as_sass && isatty(STDOUT_FILENO))
        return ks_fail(err, KS_BAD_INPUT,
                       "a cubin is not text; add `> row.cubin`, or read it with --sass");
    ks_stored_variant stored;
    ks_buf cubin = {0};
    bool ok = ks_stored_variant_open(&stored, results, index, err) &&
              (!as_sass || ks_check_disassembler(err)) &&
              ks_stored_variant_make(&stored, job_folder, NULL, err) &&
              rebuild(&stored, &cubin, err);
    if (ok && as_sass)
        ok = ks_disassemble(ks_buf_bytes(&cubin), err);
    else if (ok)
        fwrite(ks_buf_text(&cubin), 1, cubin.size, stdout);
    ks_buf_free(&cubin);
    ks_stored_variant_close(&stored);
    return ok;
}
