/* The plans that wait for one device, and whose fault it is when one fails. It does no I/O.
 *
 * A plan that cost the child its life is a suspect. Its failure counts only once a new child has
 * passed its self-test and run a canary, a plan that worked before. If either fails, the fault is
 * the device's, and the suspect is tried again. */
#ifndef KS_RUNNER_DOCKET_H
#define KS_RUNNER_DOCKET_H

#include "runner/runner.h"

typedef struct ks_docket ks_docket;

ks_docket *ks_docket_create(void);
void ks_docket_destroy(ks_docket *docket);

/* Copies plan and note. */
void ks_docket_add(ks_docket *docket, uint64_t ticket, ks_bytes plan, ks_bytes note);

/* The first plan that the child does not have yet; empty if there is none. */
ks_bytes ks_docket_unsent(const ks_docket *docket);
void ks_docket_mark_sent(ks_docket *docket);
size_t ks_docket_sent(const ks_docket *docket);

/* A new child has passed its self-test. */
void ks_docket_take_readiness(ks_docket *docket);

/* What came of the first plan. False when the child must be replaced. */
bool ks_docket_take_report(ks_docket *docket, const ks_report *report);

/* The child was lost through no plan's doing. */
void ks_docket_take_fault(ks_docket *docket, const char *reason);

/* How many faults the device has had since it last worked. *last says what the last was. */
int ks_docket_faults(const ks_docket *docket, const char **last);

/* Gives the next result that stands. It is good until the next call. */
bool ks_docket_deliver(ks_docket *docket, ks_runner_result *result);

#endif
