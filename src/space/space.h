/* The valid combinations of parameter values. A point is an array that holds, for each parameter,
 * an index into its list of values. */
#ifndef KS_SPACE_SPACE_H
#define KS_SPACE_SPACE_H

#include "base/random.h"
#include "job/job.h"
#include "space/tables.h"

typedef struct ks_space ks_space;

/* Borrows job, which must outlive the space. Fails, naming the restriction, when one cannot be
 * evaluated or leaves nothing. A restriction that cannot be evaluated at some combination is no
 * error if another rules that combination out, so their order does not matter. */
ks_space *ks_space_create(const ks_job *job, size_t workload, ks_error *err);

/* The same points, but it works for up to a minute, not seconds, before settling for an estimate.
 */
ks_space *ks_space_create_patiently(const ks_job *job, size_t workload, ks_error *err);

/* A space of exactly `count` distinct points, at least one, laid end to end. Borrows values, a
 * KS_LIST for each parameter; copies points. */
ks_space *ks_space_of_points(const ks_value *values, size_t param_count, const uint32_t *points,
                             size_t count);

/* Whether the restrictions rule out every point, for which ks_space_create would fail. */
bool ks_space_is_empty(const ks_job *job, size_t workload);

ks_space *ks_space_share(ks_space *space); /* which then takes one more destroying */
void ks_space_destroy(ks_space *space);    /* accepts NULL */

/* How many points there are. For a space too large to count it is an estimate, and not *exact. */
double ks_space_size(const ks_space *space, bool *exact);

/* Some valid point, the same each time, and as near the start of the value lists as is cheap. */
void ks_space_first(const ks_space *space, uint32_t *point);

/* Finds the point with these values. False when there is none, or it breaks a restriction. */
bool ks_space_locate(const ks_space *space, const ks_value *values, uint32_t *point);

/* The size of several spaces together. It is *exact if they all are. */
double ks_space_total(const ks_space *const *spaces, size_t count, bool *exact);

size_t ks_space_param_count(const ks_space *space);
ks_value ks_space_values(const ks_space *space, size_t param); /* a KS_LIST */

/* The indices of the values that a parameter takes in the space: numbers in rising order, then
 * strings. A space that is not exact may list some that it never takes. */
const uint32_t *ks_space_choices(const ks_space *space, size_t param, size_t *count);
bool ks_space_find_choice(const ks_space *space, size_t param, ks_value value, uint32_t *index);

int ks_space_order(ks_value a, ks_value b); /* that order; 0 only for values that are the same */

bool ks_space_contains(const ks_space *space, const uint32_t *point);
ks_key ks_index_key(const uint32_t *point, size_t param_count); /* quick, and the same anywhere */

/* Candidates are a set that holds the space and can be counted and numbered. In an exact space they
 * are its points. Otherwise ks_space_admits tells which are, and may meet a restriction that cannot
 * be evaluated. Ranks hold only below KS_MAX_RANK candidates. */
#define KS_MAX_RANK 0x1p53
double ks_space_candidates(const ks_space *space);
uint64_t ks_space_rank(const ks_space *space, const uint32_t *candidate); /* else UINT64_MAX */
void ks_space_unrank(const ks_space *space, uint64_t rank, uint32_t *candidate);
void ks_space_draw(const ks_space *space, ks_rng *rng, uint32_t *candidate); /* uniform */
bool ks_space_admits(const ks_space *space, const uint32_t *candidate, bool *valid, ks_error *err);

/* Turns any combination into a candidate, moving only the values that must move, and not far. */
void ks_space_snap(const ks_space *space, uint32_t *point);

ks_space_tables *ks_space_tables_of(const ks_space *space);

/* What the other files of space/ may read. */
typedef struct {
    const struct ks_diagram *diagram; /* of the candidates */
    const struct ks_checks *checks;   /* NULL in a space of given points */
    uint64_t work;                    /* what building the diagram took */
    struct ks_orders *orders;
} ks_space_parts;

ks_space_parts ks_space_parts_of(const ks_space *space);

/* Takes over a diagram that has at least one path. Borrows values. */
ks_space *ks_space_of_diagram(const ks_value *values, size_t param_count,
                              const struct ks_diagram *diagram);

#endif
