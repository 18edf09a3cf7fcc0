/* The plans that wait for one device, and whose fault it is when one fails. It does no I/O.
 *
 * A plan that cost the child its life is a suspect. Its failure counts only once a new child has
 * passed its self-test and run a canary, a plan that worked before. If either fails, the fault is
 * the device's, and the suspect is tried again.
 *
 * A wrong answer also waits for a canary, and so do the results after it. If a canary goes wrong,
 * all of them are measured again once one has passed. A right answer is itself a good check. */
#ifndef KS_RUNNER_PLAN_QUEUE_H
#define KS_RUNNER_PLAN_QUEUE_H

#include "runner/report.h"
#include "runner/request.h"

typedef struct ks_plan_queue ks_plan_queue;

ks_plan_queue *ks_plan_queue_create(void);
void ks_plan_queue_destroy(ks_plan_queue *queue);

/* Copies request and note. */
void ks_plan_queue_add(ks_plan_queue *queue, uint64_t ticket, const ks_request *request,
                       ks_bytes note);

/* The first request that the child does not have yet, or NULL. */
const ks_request *ks_plan_queue_unsent(const ks_plan_queue *queue);
const ks_request *
ks_plan_queue_first(const ks_plan_queue *queue); /* of those that wait; one must */
void ks_plan_queue_mark_sent(ks_plan_queue *queue);
size_t ks_plan_queue_sent(const ks_plan_queue *queue);

/* A new child has passed its self-test. */
void ks_plan_queue_take_readiness(ks_plan_queue *queue);

/* What came of the first plan. False when the child must be replaced. */
bool ks_plan_queue_take_report(ks_plan_queue *queue, const ks_report *report);

/* The child was lost through no plan's doing. */
void ks_plan_queue_take_fault(ks_plan_queue *queue, const char *reason);

/* The child was lost, and nothing is to blame. Its plans go to the next. */
void ks_plan_queue_take_back(ks_plan_queue *queue);

/* How many faults the device has had since it last worked. *last says what the last was. */
int ks_plan_queue_faults(const ks_plan_queue *queue, const char **last);

typedef struct {
    uint64_t ticket;
    ks_report report; /* never a device fault */
    ks_bytes note;
} ks_runner_result;

/* Gives the next result that stands. It is good until the next call. */
bool ks_plan_queue_deliver(ks_plan_queue *queue, ks_runner_result *result);

#endif
