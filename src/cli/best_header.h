/* The winners as a C header: a table, and the macros of one entry. */
#ifndef KS_CLI_BEST_HEADER_H
#define KS_CLI_BEST_HEADER_H

#include "cli/results_overview.h"

/* Prints it on standard output. There is at least one winner, and each has a row. Its
 * identifiers start with `name`, or with the job's if that is NULL. */
bool ks_print_best_header(ks_overview *overview, const char *name, const ks_group *const *groups,
                          size_t count, ks_error *err);

#endif
