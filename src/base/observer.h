/* How a sweep tells its caller what is going on. Only rank 0 is told. */
#ifndef KS_BASE_OBSERVER_H
#define KS_BASE_OBSERVER_H

#include "base/error.h"

#include <stdint.h>

typedef struct {
    uint64_t done;    /* rows that are safe on disk, those of earlier runs included */
    uint64_t earlier; /* rows that earlier runs left for this one */
    uint64_t failed;
    double total; /* NaN for a served job, and for several */
    double elapsed_s;
    double left_s; /* until the time limit; infinite without one */
    /* The best time so far in the workload and device model of the latest good row, or NaN. */
    double best_ms;
    const char *best_workload; /* NULL when there is only one */
    bool is_emulated;          /* its times are CPU times */
    bool in_finals;
    uint64_t jobs, jobs_done; /* 0 for a single job. With more, the counts are their sums. */
} ks_progress;

typedef enum { KS_NOTE, KS_WARNING } ks_tone;

typedef struct {
    void *context;
    void (*progress)(void *context, const ks_progress *progress);
    void (*say)(void *context, ks_tone tone, const char *text);
} ks_observer;

void ks_notify(const ks_observer *observer, ks_tone tone, const char *format, ...) KS_PRINTF(3);

#endif
