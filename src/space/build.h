/* Private to space/: builds the diagram of the combinations that pass the checks. */
#ifndef KS_SPACE_BUILD_H
#define KS_SPACE_BUILD_H

#include "space/checks.h"
#include "space/diagram.h"

/* Work is counted in values tried and checks made, never in time, so that every machine makes the
 * same diagram. */
typedef struct {
    uint64_t work;
    bool raised; /* some path has a check that raises, and no check that fails */
} ks_build_report;

/* Puts levels for these parameters, in this order, above the diagram's root. It obeys the checks on
 * them that are not deferred; one that raises counts as passed. If `witness` is given, it receives
 * these parameters' values on a path that raised. False, with the diagram as it was, if that takes
 * more than max_work or too much memory. */
bool ks_diagram_extend(ks_diagram *diagram, const ks_checks *checks, const uint32_t *order,
                       size_t count, uint64_t max_work, uint32_t *witness, ks_build_report *report);

#endif
