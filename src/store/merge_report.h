/* What a merge did. */
#ifndef KS_STORE_MERGE_REPORT_H
#define KS_STORE_MERGE_REPORT_H

#include "base/buffer.h"

/* Starts as {0}. The caller frees its buffers. */
typedef struct {
    size_t rows, rows_before; /* in the output; and that it had already */
    /* Rows left out because another has the same workload, parameters and device model: */
    size_t copies;        /* the very same measurement */
    size_t superseded;    /* an older measurement, or a row that never reached a device */
    size_t disagreements; /* those of the superseded whose verdict was another */
    size_t finals_kept, finals_dropped; /* workloads and models */
    ks_buf unfinished;                  /* inputs and shards, as a list in words */
    ks_buf dropped_metrics;             /* likewise */
} ks_merge_report;

#endif
