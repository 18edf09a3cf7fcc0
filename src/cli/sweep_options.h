#ifndef KS_CLI_SWEEP_OPTIONS_H
#define KS_CLI_SWEEP_OPTIONS_H

#include "cli/command.h"
#include "sweep/sweep.h"

/* Joins the command line to the job's own settings. The result borrows from both. */
bool ks_read_sweep_options(const ks_args *args, const ks_job *job, bool compile_only,
                           ks_sweep_options *options, ks_error *err);

/* Gives --arch, else the job's `arch` once that is checked, else NULL. */
bool ks_choose_arch(const ks_args *args, const ks_job *job, const char **arch, ks_error *err);

#endif
