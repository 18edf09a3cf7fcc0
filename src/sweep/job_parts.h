/* What works on one job, on rank 0 or on the lead of a team. Its address is the owner of the job's
 * items in the scheduler, so it must not move. */
#ifndef KS_SWEEP_JOB_PARTS_H
#define KS_SWEEP_JOB_PARTS_H

#include "sweep/client.h"
#include "sweep/generations.h"
#include "sweep/leaders.h"
#include "sweep/recorder.h"
#include "sweep/relay.h"

typedef struct {
    /* The caller gives these, and keeps them. */
    const ks_prepared_job *job;
    const ks_sweep_options *options;
    const ks_cluster *cluster;
    const ks_observer *observer;
    ks_scheduler *scheduler; /* which other jobs may share */

    /* These are made here. */
    ks_lanes lanes;
    ks_proposer *proposer;
    ks_program_table *programs;
    ks_generations *generations; /* or NULL */
    ks_leaders *leaders;
    ks_arena arena;

    /* And these by the caller, who ends them. */
    ks_recorder *recorder;
    ks_client *client; /* of a served job, else NULL */
    ks_relay *relay;   /* on a lead, else NULL */
    ks_dealer *dealer; /* on rank 0 once it has teams, else NULL */
    struct ks_pipeline *pipeline;
} ks_job_parts;

/* `number` spreads the finals of several jobs over the devices. Free the parts on failure too. */
bool ks_job_parts_make(ks_job_parts *parts, size_t number, ks_error *err);

/* After the pipeline is destroyed. */
void ks_job_parts_free(ks_job_parts *parts);

#endif
