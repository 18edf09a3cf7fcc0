#include "cli/sweep_command.h"

static bool run(const ks_args *args, ks_error *err)
{
    return ks_command_sweep(args, KS_SWEEP_COMPILES, err);
}

static const ks_option options[] = {
    {"arch", 0, "sm_NN", "the architecture of the GPU that will measure (default: the job's arch)"},
    {"device", 0, KS_BACKEND_NAMES, "the device that will measure (default: cuda)"},
    KS_SWEEP_OPTIONS,
    KS_SWEEP_SEARCH_OPTIONS,
    {0},
};

const ks_command ks_compile_command = {
    .name = "compile",
    .operands = "JOB...",
    .summary = "compile a job's variants into the cache and a results file, with no GPU",
    .options = options,
    .notes =
        "Its rows have source, PTX and resource use, and the status 'compiled'. A later run with\n"
        "the same cache only measures.\n"
        "\n"
        "In place of a job it takes a corpus: a folder of .cu files at any depth, or a .jsonl "
        "file\n"
        "of sources. Each is compiled whole, for `ksweep export --format ptx-pairs`.",
    .run = run,
};
