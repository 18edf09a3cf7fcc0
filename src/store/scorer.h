/* Works out metrics and objectives from a row's parameters, constants and columns. */
#ifndef KS_STORE_SCORER_H
#define KS_STORE_SCORER_H

#include "store/manifest.h"
#include "variant/row.h"

typedef struct ks_scorer ks_scorer;

/* Borrows manifest. An unknown name or a cycle is KS_BAD_INPUT, with the metric's place. */
ks_scorer *ks_scorer_create(const ks_manifest *manifest, ks_error *err);
void ks_scorer_destroy(ks_scorer *scorer); /* accepts NULL */

/* The value of one of the manifest's objectives. NaN unless the row is ok and it has one. */
double ks_scorer_objective(ks_scorer *scorer, const ks_row *row, size_t objective);

/* The first objective, negated if it is to be maximised: lower is better. */
double ks_scorer_cost(ks_scorer *scorer, const ks_row *row);

bool ks_same_score(double a, double b); /* equal, or both NaN */

/* One value for each metric, good until the next call. NaN where one cannot be worked out. */
const double *ks_scorer_metrics(ks_scorer *scorer, const ks_row *row);

/* Parses an expression that may use all that a metric may, and `status`, `workload_name` and
 * `device_name` as strings. It lives as long as the scorer. For filters and sorting. */
const ks_expr *ks_scorer_parse(ks_scorer *scorer, const char *text, ks_error *err);
bool ks_scorer_eval(ks_scorer *scorer, const ks_expr *expr, const ks_row *row,
                    const char *device_name, ks_value *result, ks_error *err);

/* The columns that the metrics, the objectives and all that was parsed so far need. */
ks_column_set ks_scorer_columns(const ks_scorer *scorer);

/* A filter's verdict: as in Python, except that a value which is not known (NaN) is false. */
bool ks_scorer_accepts(ks_value value);

#endif
