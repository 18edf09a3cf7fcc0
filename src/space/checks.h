/* Private to space/: a job's restrictions, cut into checks that each need few parameters, so that a
 * combination can be dropped before all of it is chosen. */
#ifndef KS_SPACE_CHECKS_H
#define KS_SPACE_CHECKS_H

#include "job/job.h"

typedef enum { KS_FAILS, KS_HOLDS, KS_RAISES } ks_verdict;

typedef struct {
    const ks_expr *const *terms; /* joined by `and` */
    size_t term_count;
    size_t restriction, first_term; /* where they come from */
    uint32_t *params;               /* those it uses that have more than one value */
    size_t param_count;
    bool deferred; /* too costly to build in: tested on each candidate instead */
} ks_check;

/* The indices of a parameter's values that pass the checks on it alone, rising. */
typedef struct {
    uint32_t *values;
    size_t count;
} ks_domain;

typedef struct ks_checks {
    const ks_job *job;
    size_t workload;
    const ks_value *lists; /* of each parameter's values */
    ks_domain *domains;
    ks_bounds *bounds; /* of every slot; of a parameter, over its domain */
    ks_check *checks;  /* all that the domains do not settle */
    size_t check_count;
    bool impossible; /* a check that needs no parameter fails */
    ks_arena *arena;
} ks_checks;

/* What evaluation needs, for one thread. */
typedef struct {
    ks_value *slots;
    ks_arena scratch;
    ks_error ignored;
} ks_tester;

/* Of the job's first restriction_count restrictions. They live in arena, and borrow job. */
ks_checks ks_checks_of(ks_arena *arena, const ks_job *job, size_t workload,
                       size_t restriction_count);

/* Every parameter starts at its first value. */
void ks_tester_start(ks_tester *tester, const ks_checks *checks);
void ks_tester_free(ks_tester *tester);
ks_verdict ks_tester_judge(ks_tester *tester, const ks_check *check);

/* True only if it fails for all values within these bounds. */
bool ks_check_is_hopeless(const ks_check *check, const ks_bounds *slots);

/* Tests a whole point against all the job's restrictions. Fails when none is false and one cannot
 * be evaluated. */
bool ks_restrictions_test(const ks_job *job, size_t workload, const uint32_t *point, bool *valid,
                          ks_error *err);

#endif
