/* Chooses and orders rows, always within one workload and device model. */
#ifndef KS_CLI_ROW_QUERY_H
#define KS_CLI_ROW_QUERY_H

#include "cli/results_overview.h"

typedef struct {
    const char *where, *workload; /* or NULL */
    const char *sort; /* lowest first. NULL for the objective with `top`, else file order */
    uint64_t top;     /* of each workload and model; 0 for all */
    bool pareto;      /* only rows that no other beats in all objectives, by the first of them */
} ks_query;

typedef struct {
    int32_t workload, device;
    size_t matches; /* before `top` */
    size_t *rows, count;
} ks_query_result;

/* One selection for each workload and model with a match. They live as long as the overview. */
bool ks_query_rows(ks_overview *overview, const ks_query *query, const ks_query_result **selections,
                   size_t *count, ks_error *err);

/* The index of a workload, or -1 for a NULL name. */
bool ks_find_workload(ks_overview *overview, const char *name, int32_t *workload, ks_error *err);

#endif
