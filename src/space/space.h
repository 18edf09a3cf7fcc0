/* The valid combinations of parameter values. A point is an array that holds, for each parameter,
 * an index into its list of values. */
#ifndef KS_SPACE_SPACE_H
#define KS_SPACE_SPACE_H

#include "job/job.h"

typedef struct ks_space ks_space;

/* Borrows job, which must outlive the space. Fails, naming the restriction, when one cannot be
 * evaluated or leaves nothing. */
ks_space *ks_space_create(const ks_job *job, size_t workload, ks_error *err);

/* A space of exactly `count` distinct points, laid end to end. Borrows values, a KS_LIST for each
 * parameter; copies points. */
ks_space *ks_space_of_points(const ks_value *values, size_t param_count, const uint32_t *points,
                             size_t count);

void ks_space_destroy(ks_space *space); /* accepts NULL */

/* How many points there are. For a space too large to count it is an estimate, and not *exact. */
double ks_space_size(const ks_space *space, bool *exact);

/* Some valid point, the same each time, and as near the start of the value lists as is cheap. */
void ks_space_first(const ks_space *space, uint32_t *point);

/* Finds the point with these values. False when there is none, or it breaks a restriction. */
bool ks_space_locate(const ks_space *space, const ks_value *values, uint32_t *point);

#endif
