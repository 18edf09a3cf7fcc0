#ifndef KS_CLI_ROW_TABLE_H
#define KS_CLI_ROW_TABLE_H

#include "cli/results_overview.h"

#include <stdio.h>

/* A table of rows: their parameters, time and metrics; and `also`, an expression, unless NULL. */
bool ks_print_rows(FILE *out, ks_overview *overview, const size_t *rows, size_t count,
                   const char *also, ks_error *err);

#endif
