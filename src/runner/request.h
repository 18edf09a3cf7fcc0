/* What a runner is asked to measure, and how. All fields are borrowed. */
#ifndef KS_RUNNER_REQUEST_H
#define KS_RUNNER_REQUEST_H

#include "process/recurring.h"
#include "variant/clocks.h"

/* Plain data, so that it can be sent as it is. */
typedef struct {
    double give_up_ms; /* one sample is enough above this time; 0 for never */
    /* Not 0 in a round of the finals: time it so often, and check nothing. */
    uint32_t final_samples;
    bool distrusted; /* it may skip work whose result is still there from its last launch */
    ks_clocks clocks;
} ks_method;

typedef struct {
    ks_method method;
    ks_bytes plan;            /* encoded */
    ks_keyed_bytes reference; /* its encoded plan, if any, under the hash of its description */
} ks_request;

/* The reference goes only if the other end of the channel does not have it. */
void ks_request_encode(ks_buf *out, ks_recurring *sent, const ks_request *request);
ks_request ks_request_decode(ks_reader *in, ks_recurring *received);

#endif
