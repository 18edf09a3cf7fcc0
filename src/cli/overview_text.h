/* A results file in words. */
#ifndef KS_CLI_OVERVIEW_TEXT_H
#define KS_CLI_OVERVIEW_TEXT_H

#include "cli/results_overview.h"

#include <stdio.h>

/* Counts, the best variants of each workload and model, failures, and what to be wary of.
 * PyTorch problems get their scores, and many of them no table each. */
bool ks_print_summary(FILE *out, const char *path, ks_error *err);

/* The same from an overview that is surveyed, with each group's spread of times if they were kept.
 */
bool ks_print_overview(FILE *out, ks_overview *overview, size_t most_groups, ks_error *err);

/* A group's winner with its interval, and the variants tied with it. */
bool ks_print_winner(FILE *out, ks_overview *overview, const ks_group *group, ks_error *err);

/* What a reader must know before trusting the times. */
void ks_print_cautions(FILE *out, const ks_overview *overview);

#endif
