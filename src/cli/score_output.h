/* Scores in words and as JSON. */
#ifndef KS_CLI_SCORE_OUTPUT_H
#define KS_CLI_SCORE_OUTPUT_H

#include "score/scores.h"

#include <jansson.h>
#include <stdio.h>

/* For each device model: a table, and what to be wary of. The table has the groups if there are
 * any, else the problems if they are wanted; then the whole. */
void ks_print_scores(FILE *out, const ks_scores *scores, bool with_problems);

/* A line for each reason why rows are no attempts. */
void ks_print_omissions(FILE *out, const ks_attempts *attempts);

json_t *ks_json_scores(const ks_scores *scores);

#endif
