/* Joins results files of one job. */
#ifndef KS_STORE_MERGE_H
#define KS_STORE_MERGE_H

#include "store/merge_report.h"

/* Rows that `out` has already are kept, as those of a first input, unless it is to be overwritten.
 * Metrics and objectives are the last input's. Of two rows for one variant and model, the one
 * recorded later stays. Different jobs, and times of one model from different compilers or
 * architectures, are KS_BAD_INPUT, before anything is written. Any failure leaves `out` and its
 * journal as they were. */
bool ks_merge(const char *const *inputs, size_t count, const char *out, bool overwrite,
              ks_merge_report *report, ks_error *err);

#endif
