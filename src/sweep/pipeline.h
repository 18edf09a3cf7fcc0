/* Takes variants from the proposer, through the planner and a device, to rows; and then the leaders
 * through their finals. It knows nothing of messages, or of ranks that come and go. */
#ifndef KS_SWEEP_PIPELINE_H
#define KS_SWEEP_PIPELINE_H

#include "runner/request.h"
#include "sweep/recorder.h"
#include "sweep/resume.h"

typedef struct ks_pipeline ks_pipeline;

/* All are borrowed. */
typedef struct {
    const ks_prepared_job *job;
    const ks_lanes *lanes;
    const ks_observer *observer;
    ks_scheduler *scheduler; /* gets each task that has a plan, as an item to measure */
    ks_proposer *proposer;
    ks_program_table *programs;
    ks_leaders *leaders;
    ks_recorder *recorder;
    ks_client *client; /* of a served job, else NULL */
} ks_pipeline_parts;

ks_pipeline *ks_pipeline_create(const ks_pipeline_parts *parts, const ks_earlier *earlier);
void ks_pipeline_destroy(ks_pipeline *pipeline); /* accepts NULL; before its parts */

/* Starts new tasks for a few milliseconds at most, and says whether there are more at once. */
bool ks_pipeline_step(ks_pipeline *pipeline);

/* Call when the program table has woken tasks: after a compile by this rank, or a dropped one. */
void ks_pipeline_advance(ks_pipeline *pipeline, int rank);

/* For a task that has been leased: what to ask the runner, good until the next call, and the source
 * to pack. False if the task is no longer wanted, and has been dropped. */
bool ks_pipeline_request(ks_pipeline *pipeline, ks_task *task, ks_request *request, ks_buf *source);

/* Takes what came of it, which ends the task. */
void ks_pipeline_take_report(ks_pipeline *pipeline, ks_task *task, const ks_report *report,
                             int rank);

typedef struct {
    enum { KS_SEARCHING, KS_IN_FINALS, KS_FINISHED, KS_HALTED } stage;
    ks_error failure;   /* why it has halted; it stores nothing after that */
    uint64_t failed;    /* rows, those of earlier runs included */
    uint64_t corrected; /* rows that a failure in the finals has replaced */
    bool any_succeeded;
    uint64_t origins[KS_SHARED + 1]; /* this run's rows, by ks_program_origin */
} ks_pipeline_state;

const ks_pipeline_state *ks_pipeline_state_of(const ks_pipeline *pipeline);

#endif
