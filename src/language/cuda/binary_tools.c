#include "language/cuda/binary_tools.h"

#include "base/file.h"
#include "language/cuda/nvcc.h"
#include "process/child.h"
#include "process/scratch.h"

#include <signal.h>
#include <stdlib.h>

enum { MAX_CUBIN_BYTES = 1 << 30 };

/* A tool whose reader stops early, as `head` does, has not failed. */
static bool run_tool(const ks_child_options *options, ks_error *err)
{
    ks_buf output = {0};
    ks_child_end end;
    bool ok =
        ks_child_run(options, &output, &end, err) &&
        ((end.status == 0 && (end.signal == 0 || end.signal == SIGPIPE)) ||
         ks_fail(err, KS_FAILED, "%s %s\n%s", options->argv[0], end.text, ks_buf_text(&output)));
    ks_buf_free(&output);
    return ok;
}

bool ks_assemble(ks_bytes ptx, const char *arch, ks_buf *cubin, ks_error *err)
{
    ks_arena arena = {0};
    const char *tool = ks_toolkit_program("ptxas", &arena);
    if (!tool)
        ks_error_set(err, KS_FAILED,
                     "cannot find ptxas, which makes a cubin of PTX: load your CUDA module, or set "
                     "CUDA_HOME to the toolkit");
    char *scratch = tool ? ks_scratch_make(err) : NULL;
    bool ok = scratch != NULL;
    if (ok) {
        const char *in = ks_arena_format(&arena, "%s/row.ptx", scratch);
        const char *out = ks_arena_format(&arena, "%s/row.cubin", scratch);
        const char *argv[] = {tool, ks_arena_format(&arena, "-arch=%s", arch), "-o", out, in, NULL};
        ok = ks_file_write(in, ptx, err) && run_tool(&(ks_child_options){.argv = argv}, err) &&
             ks_file_read(out, MAX_CUBIN_BYTES, cubin, err);
        ks_remove_tree(scratch);
    }
    free(scratch);
    ks_arena_free(&arena);
    return ok;
}

/* Fills in the tool and its option. */
static bool find_disassembler(const char **argv, ks_arena *arena, ks_error *err)
{
    static const char *const tools[][2] = {{"nvdisasm", "--print-code"}, {"cuobjdump", "-sass"}};
    for (size_t i = 0; i < KS_COUNT(tools); i++) {
        argv[1] = tools[i][1];
        if ((argv[0] = ks_toolkit_program(tools[i][0], arena)))
            return true;
    }
    return ks_fail(err, KS_FAILED,
                   "cannot find nvdisasm or cuobjdump: load your CUDA module or set CUDA_HOME; or "
                   "`pip install nvidia-cuda-nvdisasm`, and put its nvidia/cu13/bin on PATH");
}

bool ks_check_disassembler(ks_error *err)
{
    ks_arena arena = {0};
    const char *argv[2];
    bool found = find_disassembler(argv, &arena, err);
    ks_arena_free(&arena);
    return found;
}

bool ks_disassemble(ks_bytes cubin, ks_error *err)
{
    ks_arena arena = {0};
    const char *argv[4] = {0};
    char *scratch = find_disassembler(argv, &arena, err) ? ks_scratch_make(err) : NULL;
    bool ok = scratch != NULL;
    if (ok) {
        argv[2] = ks_arena_format(&arena, "%s/row.cubin", scratch);
        ok = ks_file_write(argv[2], cubin, err) &&
             run_tool(&(ks_child_options){.argv = argv, .shares_stdout = true}, err);
        ks_remove_tree(scratch);
    }
    free(scratch);
    ks_arena_free(&arena);
    return ok;
}
