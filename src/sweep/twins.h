/* Variants whose texts differ can compile to the same binary, and launch it in the same way. Such
 * twins are equally fast, so a search that learns need measure only one of them. */
#ifndef KS_SWEEP_TWINS_H
#define KS_SWEEP_TWINS_H

#include "base/map.h"
#include "variant/plan.h"

/* Whether twins have the same cost in this job: its objective is the time, at fixed clocks. */
bool ks_job_has_twins(const ks_job *job);

/* The same for twins of one lane, and for no others. */
ks_key ks_twin_key(size_t lane, const ks_plan *plan);

/* `costs` holds the cost of the first of each set of twins that succeeded. */
void ks_twins_remember(ks_map *costs, ks_key twin, double cost);
double ks_twins_cost(const ks_map *costs, ks_key twin); /* or NaN */

#endif
