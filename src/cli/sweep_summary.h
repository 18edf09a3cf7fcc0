/* What a sweep prints about a job at the end. */
#ifndef KS_CLI_SWEEP_SUMMARY_H
#define KS_CLI_SWEEP_SUMMARY_H

#include "sweep/job_run.h"

/* For a job that has a file. Its ranks' shares are of total_s. A large file is not read. */
bool ks_print_sweep_summary(const ks_sweep_job *job, bool is_emulated, bool is_stopped,
                            double total_s, ks_error *err);

/* The same shares for all the jobs of a command together. */
void ks_print_tally(const ks_tally *tally, const char *heading, bool is_emulated, double total_s);

#endif
