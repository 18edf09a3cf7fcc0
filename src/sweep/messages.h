/* What the coordinator and the workers say to each other. */
#ifndef KS_SWEEP_MESSAGES_H
#define KS_SWEEP_MESSAGES_H

enum {
    /* To a worker. */
    KS_MESSAGE_COMPILE, /* u64 ticket, a program */
    KS_MESSAGE_MEASURE, /* u64 ticket, a request, bytes: the source, for the worker to pack */
    KS_MESSAGE_STOP,    /* end the children, and answer STOPPED */
    KS_MESSAGE_EXIT,    /* u8 exit status */

    /* To the coordinator. */
    KS_MESSAGE_COMPILED, /* u64 ticket, f64 busy_s, bytes: an artifact */
    KS_MESSAGE_MEASURED, /* u64 ticket, a report whose row has the packed source */
    KS_MESSAGE_ALIVE,
    KS_MESSAGE_RETIRED,   /* text: why its device is given up */
    KS_MESSAGE_FAILED,    /* u8 exit status, text: why the sweep cannot go on */
    KS_MESSAGE_SIGNALLED, /* u8 signal */
    KS_MESSAGE_STOPPED,
};

#define KS_FIRST_TO_COORDINATOR KS_MESSAGE_COMPILED

#endif
