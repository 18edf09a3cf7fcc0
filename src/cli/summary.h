/* A results file in words. */
#ifndef KS_CLI_SUMMARY_H
#define KS_CLI_SUMMARY_H

#include "cli/overview.h"

#include <stdio.h>

/* Counts, the best variants of each workload and model, failures, and what to be wary of. */
bool ks_print_summary(FILE *out, const char *path, ks_error *err);

/* The same from an overview that is surveyed, with each group's spread of times if wanted. */
bool ks_print_overview(FILE *out, ks_overview *overview, bool spread, ks_error *err);

/* A table of rows: their parameters, time and metrics; and `also`, an expression, unless NULL. */
bool ks_print_rows(FILE *out, ks_overview *overview, const size_t *rows, size_t count,
                   const char *also, ks_error *err);

/* A group's winner with its interval, and the variants tied with it. */
bool ks_print_winner(FILE *out, ks_overview *overview, const ks_group *group, ks_error *err);

/* What a reader must know before trusting the times. */
void ks_print_cautions(FILE *out, const ks_overview *overview);

#endif
