/* Decides how to build a space: splits its parameters into groups that no check joins, orders each
 * group so that checks come early, and defers the checks that would take too long. */
#ifndef KS_SPACE_PLAN_H
#define KS_SPACE_PLAN_H

#include "space/build.h"

/* The whole diagram, in an order that suits the checks. Defers those that would take more than
 * max_work. `witness` starts as any point, and ends as one that raised if the report says so. */
ks_diagram ks_diagram_plan(ks_checks *checks, uint64_t max_work, uint32_t *witness,
                           ks_build_report *report);

#endif
