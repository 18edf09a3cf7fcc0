/* When a runner child that was lost may be replaced. Nothing here blocks, but `destroy`. */
#ifndef KS_RUNNER_RESTART_H
#define KS_RUNNER_RESTART_H

#include "process/child.h"

enum { KS_FAULTS_THAT_RETIRE = 4 }; /* in a row */

typedef struct ks_restart ks_restart;

ks_restart *ks_restart_create(void);
void ks_restart_destroy(ks_restart *restart);

/* `hung` is NULL, or a child to kill and take over. The driver may never let go of it. */
void ks_restart_note_loss(ks_restart *restart, ks_child *hung);

/* The child was lost to something that passes, such as an MPS server that is recovering. Returns
 * false once that has gone on for too long to count as passing. */
bool ks_restart_may_wait(ks_restart *restart);
void ks_restart_note_success(ks_restart *restart); /* which ends that */

/* After so many faults in a row, fewer than KS_FAULTS_THAT_RETIRE. */
bool ks_restart_is_due(ks_restart *restart, int faults);

#endif
