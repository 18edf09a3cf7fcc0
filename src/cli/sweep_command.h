/* What `run`, `compile` and `serve` share, and `check` and `doctor` in part. */
#ifndef KS_CLI_SWEEP_COMMAND_H
#define KS_CLI_SWEEP_COMMAND_H

#include "backend/backends.h"
#include "cli/command.h"
#include "cli/search_options.h"
#include "cluster/rank_setup.h"
#include "job_file/load.h"

// clang-format off
#define KS_SET_OPTION {"set", 0, "NAME=VALUE", "override a constant; may be repeated"}
#define KS_COMPILERS_OPTION {"compilers", 0, "N", "compiler processes for each rank (default: one for each core, if memory allows)"}
#define KS_SWEEP_SEARCH_OPTIONS                                                                    \
    {"strategy", 0, "NAME", KS_STRATEGY_HELP},                                                     \
    {"budget", 0, "N", "variants for each workload, or a share such as 10% or 0.1"},               \
    {"time-limit", 0, "SECONDS", "search time for each workload, over all runs on this file"},     \
    {"seed", 0, "N", "the search's seed"},                                                         \
    {"shard", 0, "I/N", "do only part I of N, counting from 0"},                                   \
    {"team-size", 0, "N", "form teams of N GPUs at once (default: of 16, once rank 0 is busy)"}
#define KS_DEVICE_OPTIONS                                                                          \
    {"device", 0, "auto|" KS_BACKEND_NAMES, "auto takes the CPU (host) only if no rank has a GPU"}, \
    {"arch", 0, "sm_NN", "compile for this, not for each GPU's own architecture"},                 \
    {"allow-clock-control", 0, NULL, "let the nvml_ parameters set clocks and power limits"}
#define KS_SWEEP_OPTIONS                                                                           \
    {"output", 'o', "FILE", "the results file, or a folder for NAME.h5 (default: output/)"},       \
    KS_SET_OPTION,                                                                                 \
    {"samples", 0, "N", "time each variant exactly so often, as `timing.samples` does"},           \
    {"retry", 0, "STATUS", "try rows of these statuses again: a list with commas, or 'failed'"},   \
    {"overwrite", 0, NULL, "discard the file's rows and start again"},                             \
    KS_COMPILERS_OPTION,                                                                           \
    {"cache", 0, "DIR", "the compile cache (default: $KSWEEP_CACHE, or ~/.cache/ksweep)"},         \
    {"no-cache", 0, NULL, "neither read nor write the compile cache"},                             \
    {"cache-limit", 0, "GIB", "the cache's size limit (default: $KSWEEP_CACHE_LIMIT, or 8)"},      \
    {"rank-timeout", 0, "SECONDS", "silence after which a rank loses its work (default: 30)"},     \
    {"quiet", 'q', NULL, "show no progress; only warnings, errors and the summary"}
// clang-format on

/* Reads --device, --compilers and --arch. */
bool ks_read_rank_options(const ks_args *args, ks_rank_options *options, ks_error *err);

/* Reads --set, and takes the usual count of multiprocessors for --arch. */
ks_job_options ks_job_options_without_gpu(const ks_args *args);

typedef enum { KS_SWEEP_RUNS, KS_SWEEP_COMPILES, KS_SWEEP_SERVES } ks_sweep_kind;
bool ks_command_sweep(const ks_args *args, ks_sweep_kind kind, ks_error *err);

/* Prints the error once, on rank 0, leaves the world, and returns ok. */
bool ks_leave_world(ks_world *world, bool abandon, bool ok, ks_error *err);

#endif
