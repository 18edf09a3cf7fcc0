/* What the ranks say to each other. Rank 0 gives orders to every worker, and the lead of a team to
 * those of its team. */
#ifndef KS_SWEEP_MESSAGES_H
#define KS_SWEEP_MESSAGES_H

#include <stdint.h>

enum {
    /* To a worker. */
    KS_MESSAGE_COMPILE, /* u64 ticket, a program */
    KS_MESSAGE_MEASURE, /* u64 ticket, a request, bytes: the source, for the worker to pack */
    KS_MESSAGE_JOIN,    /* u32 team: the sender is its lead */
    KS_MESSAGE_STOP,    /* end the children, and answer STOPPED */
    KS_MESSAGE_EXIT,    /* u8 exit status, u8: more jobs follow */

    /* To whoever gives it orders. */
    KS_MESSAGE_COMPILED, /* u64 ticket, f64 busy_s, bytes: an artifact */
    KS_MESSAGE_MEASURED, /* u64 ticket, a report whose row has the packed source */
    KS_MESSAGE_ALIVE,
    KS_MESSAGE_RETIRED, /* u32 rank, text: why its device is given up. Leads pass these on. */

    /* From a worker to rank 0. */
    KS_MESSAGE_FAILED,    /* u8 exit status, text: why the sweep cannot go on */
    KS_MESSAGE_SIGNALLED, /* u8 signal */
    KS_MESSAGE_STOPPED,   /* u8: a message of its own has not got through */

    /* From rank 0 to a lead. Each starts with the team's number, as a u32; a later team has a
     * higher one. */
    KS_MESSAGE_LEAD,    /* a brief */
    KS_MESSAGE_POINTS,  /* for each: u32 ticket, u32 lane, f64 best_ms, the point */
    KS_MESSAGE_CLOSE,   /* u32 lane, whose time is up */
    KS_MESSAGE_DISMISS, /* answer QUIT */

    /* From a lead to rank 0, likewise. */
    KS_MESSAGE_READY,
    KS_MESSAGE_ROWS,    /* its ranks' times, then relayed rows */
    KS_MESSAGE_WARNING, /* text */
    KS_MESSAGE_QUIT,    /* text: why no team should go on; or "" */
};

#define KS_FIRST_ANSWER KS_MESSAGE_COMPILED
#define KS_FIRST_FROM_LEAD KS_MESSAGE_READY

/* A ticket's high bits name the rank that gave it, which gets the answer. */
enum { KS_TICKET_RANK_SHIFT = 44 };

/* How often a worker tells rank 0 that it lives. With many ranks that alone would keep it busy. */
static inline double ks_heartbeat_s(int ranks)
{
    return ranks > 500 ? ranks / 2000.0 : 0.25;
}

#endif
