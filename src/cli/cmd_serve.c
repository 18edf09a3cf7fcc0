#include "cli/sweep_command.h"

static bool run(const ks_args *args, ks_error *err)
{
    return ks_command_sweep(args, KS_SWEEP_SERVES, err);
}

static const ks_option options[] = {KS_SWEEP_OPTIONS, KS_DEVICE_OPTIONS, {0}};

const ks_command ks_serve_command = {
    .name = "serve",
    .operands = "JOB",
    .summary = "measure variants as they come on standard input, and answer each",
    .options = options,
    .notes =
        "Each line is a candidate in JSON or, for a job with a source, {\"params\": {...}}. Each\n"
        "variant gets a line on standard output once its row is stored, or if it was before.\n"
        "It ends with its input. Start it like `ksweep run`.",
    .run = run,
};
