/* What a results file comes to, for `show`, `best` and the end of a run. */
#ifndef KS_CLI_RESULTS_OVERVIEW_H
#define KS_CLI_RESULTS_OVERVIEW_H

#include "base/map.h"
#include "store/results.h"
#include "store/scorer.h"

enum { KS_LEADERS = 5 };

typedef struct ks_group_times {
    ks_buf ms; /* doubles */
    struct ks_group_times *next;
} ks_group_times;

typedef struct {
    ks_row_arch arch;
    size_t by_status[KS_STATUS_COUNT];
} ks_arch_rows;

/* The rows of one workload on one device model. */
typedef struct {
    ks_winner winner;
    size_t rows, ok_rows;
    /* By their first measurement, best first. The spare place is for one that drops out. */
    size_t leaders[KS_LEADERS + 1], leader_count;
    double leader_costs[KS_LEADERS + 1];
    bool has_scores; /* some row has a value for the objective; else they are ranked by time */
    ks_group_times *times;          /* or NULL */
    size_t first_final, finals_end; /* its finals lie between these */
} ks_group;

/* Failures whose reasons differ only in their numbers. */
typedef struct {
    ks_status status;
    size_t count, example_row;
    const char *reason; /* of the example; NULL for those past the first few hundred of a status */
} ks_failure;

typedef struct {
    const char *path;
    ks_results *results;
    const ks_contents *contents;
    ks_scorer *scorer;
    bool keeps_times; /* set it before the survey for the groups' times, at 8 bytes a row */

    /* Filled in by ks_overview_survey. */
    size_t by_status[KS_STATUS_COUNT];
    size_t verified, partly_compared, fragile, throttled, gave_up; /* among the ok rows */
    size_t without_own_kernel, without_device;
    ks_arch_rows *archs;
    size_t arch_count;
    ks_group *groups;
    size_t group_count;
    ks_failure *failures; /* the commonest first */
    size_t failure_count, failure_capacity;

    size_t unread_failures[KS_STATUS_COUNT]; /* the failure that takes those past the first */
    ks_group_times *all_times;
    ks_map group_indexes, failure_indexes;
    ks_arena arena;
} ks_overview;

/* Borrows path. Close it even on failure. */
bool ks_overview_open(ks_overview *overview, const char *path, ks_error *err);
bool ks_overview_survey(ks_overview *overview, ks_error *err);
void ks_overview_close(ks_overview *overview);

ks_group *ks_overview_group(const ks_overview *overview, int32_t workload,
                            int32_t device); /* or NULL */

/* Too many PyTorch problems to give each a table. */
bool ks_has_many_problems(const ks_overview *overview);

/* Evaluates what the overview's scorer has parsed. */
bool ks_overview_eval(const ks_overview *overview, const ks_expr *expr, const ks_row *row,
                      ks_value *result, ks_error *err);

/* The finals that are tied with a group's winner, one a call, best first; start with NULL. */
const ks_final *ks_overview_next_tie(const ks_overview *overview, const ks_group *group,
                                     const ks_final *previous);

/* "Workload large on NVIDIA H100", with a warning where the times are not a GPU's own. */
const char *ks_overview_title(ks_overview *overview, int32_t workload, int32_t device);
const char *ks_overview_model(ks_overview *overview, int32_t device); /* what follows "on" */

/* "CPU times", "recorded times", or NULL for a GPU's and for no device. */
const char *ks_times_caveat(const ks_contents *contents, int32_t device);

#endif
