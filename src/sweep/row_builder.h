/* Puts what is known about a variant into one row. */
#ifndef KS_SWEEP_ROW_BUILDER_H
#define KS_SWEEP_ROW_BUILDER_H

#include "runner/report.h"
#include "source/variant.h"

/* artifact is NULL if it was never compiled. The row borrows from all four, and *log is its log as
 * plain text. The row's place in the run, such as its device and its rank, is left unknown. */
ks_row ks_row_build(const ks_variant *variant, const ks_artifact *artifact, const ks_report *report,
                    ks_arena *arena, const char **log);

#endif
