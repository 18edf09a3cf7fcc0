#include "cli/sweep_command.h"

static bool run(const ks_args *args, ks_error *err)
{
    return ks_command_sweep(args, false, err);
}

static const ks_option options[] = {
    KS_SWEEP_OPTIONS,
    {"device", 0, "auto|" KS_BACKEND_NAMES, "auto takes the CPU (host) only if no rank has a GPU"},
    {"arch", 0, "sm_NN", "compile for this, not for each GPU's own architecture"},
    {"hint", 0, "FILE", "results from another GPU or size, to guide a search"},
    {"allow-clock-control", 0, NULL, "let the nvml_ parameters set clocks and power limits"},
    {0},
};

const ks_command ks_run_command = {
    .name = "run",
    .operands = "JOB",
    .summary = "compile, check and time a job's variants",
    .options = options,
    .notes =
        "Start it alone, or under mpirun or srun with a rank for each GPU. Ranks without a GPU\n"
        "compile for the others. Running the same command again resumes.",
    .run = run,
};
