#ifndef KS_JOB_TIMER_H
#define KS_JOB_TIMER_H

/* What measures a time. These numbers are written to files. */
typedef enum {
    KS_TIMER_UNKNOWN, /* of a row; a job or a request that has this leaves the choice open */
    KS_TIMER_EVENTS,
    KS_TIMER_CUPTI,
    KS_TIMER_CPU,
    KS_TIMER_RETURNED, /* a host function measures itself */
    KS_TIMER_COUNT,
} ks_timer;

#endif
