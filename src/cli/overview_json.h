/* Parts of a results file as JSON, for `show` and `best`. What is not known is null. */
#ifndef KS_CLI_OVERVIEW_JSON_H
#define KS_CLI_OVERVIEW_JSON_H

#include "cli/results_overview.h"

#include <jansson.h>

/* A float that is not finite is null, and bytes that are not UTF-8 are spelt out. */
json_t *ks_json_value(ks_value value);

/* The file's name, job, state and objectives. */
json_t *ks_json_file(const ks_overview *overview);

/* That, with the counts, tables, winners and failures of a surveyed overview. */
json_t *ks_json_overview(ks_overview *overview, ks_error *err);

/* These give NULL on failure. A whole row also has its samples, launches, compiler and options. */
json_t *ks_json_row(ks_overview *overview, size_t index, bool whole, ks_error *err);
json_t *ks_json_winner(ks_overview *overview, const ks_group *group, ks_error *err);

/* Prints it on standard output, and frees it. False for NULL. */
bool ks_json_print(json_t *json);

#endif
