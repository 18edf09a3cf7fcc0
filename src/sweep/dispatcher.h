/* Sends the scheduler's leases to the workers, and takes their answers to the jobs that own them.
 * Rank 0 has one for all ranks, and the lead of a team one for its team. */
#ifndef KS_SWEEP_DISPATCHER_H
#define KS_SWEEP_DISPATCHER_H

#include "sweep/pipeline.h"

typedef struct ks_dispatcher ks_dispatcher;

/* Borrows cluster, and `ranks`, which has no powers for those that it must leave alone. Its tickets
 * go on from `tickets_used`, so that the answers to an earlier one of this rank mean nothing. */
ks_dispatcher *ks_dispatcher_create(const ks_cluster *cluster, const ks_rank_powers *ranks,
                                    double silence_s, uint64_t tickets_used);
uint64_t ks_dispatcher_destroy(ks_dispatcher *dispatcher); /* returns the tickets used */

ks_scheduler *ks_dispatcher_scheduler(const ks_dispatcher *dispatcher);

typedef struct {
    int rank; /* KS_ANY_RANK for none */
    const char *cause;
} ks_retirement;

/* Takes a COMPILED, MEASURED or RETIRED, and names a device that it has just given up. */
ks_retirement ks_dispatcher_receive(ks_dispatcher *dispatcher, const ks_message *message);

/* Compiles wait for memory only while measurements are there to free some. */
bool ks_compiles_should_wait(const ks_job_parts *parts);

/* Sends all the leases that there are. */
void ks_dispatcher_hand_out(ks_dispatcher *dispatcher, bool hold_compiles);

#endif
