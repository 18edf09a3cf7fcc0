/* What a runner is asked to measure, and how. All fields are borrowed. */
#ifndef KS_RUNNER_REQUEST_H
#define KS_RUNNER_REQUEST_H

#include "job/job.h"
#include "process/recurring.h"
#include "variant/clocks.h"

#define KS_EVENTS_WARNING "timing with events, which read about 2 us longer than a profiler"

/* Plain data, so that it can be sent as it is. */
typedef struct {
    double give_up_ms;      /* one sample is enough above this time; 0 for never */
    uint32_t final_samples; /* not 0 in a round of the finals: time it so often */
    double rest_s;          /* before it, to let the GPU's power settle */
    bool distrusted;        /* see subject.h */
    bool checks_only;       /* launch it once, and take no time */
    bool sanitizes;         /* if it is right, also run the job's tools of compute-sanitizer */
    bool keeps_own_inputs;  /* try none outside the job's domain */
    ks_timer timer;
    ks_clocks clocks;
    /* Jobs may share a runner. Unless `job` is 0, this takes the place of the timing that the
     * runner was opened with; but it has the same host functions, modules and sanitizer. */
    uint64_t job;
    ks_timing timing;
} ks_method;

typedef struct {
    ks_method method;
    ks_bytes plan;            /* encoded */
    ks_keyed_bytes reference; /* its encoded plan, if any, under the hash of its description */
    ks_bytes counters;        /* their names, each with a NUL after it */
    ks_bytes outputs;         /* if any: save each written array as this text, its name and .bin */
} ks_request;

/* The reference goes only if the other end of the channel does not have it. */
void ks_request_encode(ks_buf *out, ks_recurring *sent, const ks_request *request);
ks_request ks_request_decode(ks_reader *in, ks_recurring *received);

#endif
