#include "cli/sweep_command.h"

static bool run(const ks_args *args, ks_error *err)
{
    return ks_command_sweep(args, KS_SWEEP_RUNS, err);
}

static const ks_option options[] = {
    KS_SWEEP_OPTIONS,
    KS_SWEEP_SEARCH_OPTIONS,
    KS_CONFIDENCE_OPTION,
    {"hint", 0, "FILE", "results from another GPU or size, to guide a search"},
    KS_DEVICE_OPTIONS,
    {0},
};

const ks_command ks_run_command = {
    .name = "run",
    .operands = "JOB...",
    .summary = "compile, check and time a job's variants",
    .options = options,
    .notes =
        "Start it alone, or under mpirun or srun with a rank for each GPU. Ranks without a GPU\n"
        "compile for the others. Several jobs share the ranks, and each gets its own file.\n"
        "Running the same command again resumes.",
    .run = run,
};
