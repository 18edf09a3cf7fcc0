/* Takes variants from the proposer, through the planner and a device, to rows; and then the leaders
 * through their finals. It knows nothing of messages, or of ranks that come and go. */
#ifndef KS_SWEEP_PIPELINE_H
#define KS_SWEEP_PIPELINE_H

#include "runner/request.h"
#include "sweep/row_keeper.h"

typedef struct ks_pipeline ks_pipeline;

/* Borrows parts. Each task that has a plan goes to their scheduler, as an item to measure. */
ks_pipeline *ks_pipeline_create(ks_job_parts *parts, const ks_earlier *earlier);
void ks_pipeline_destroy(ks_pipeline *pipeline); /* accepts NULL; before its parts */

/* On rank 0. Starts or deals new tasks for a few milliseconds at most, and says whether there are
 * more at once. */
bool ks_pipeline_step(ks_pipeline *pipeline);

/* For a proposal that is already in flight: one dealt to this team, or taken back from one. */
bool ks_pipeline_has_room(const ks_pipeline *pipeline, const ks_lane *lane);
void ks_pipeline_start(ks_pipeline *pipeline, ks_task task, const uint32_t *point);

/* Takes a team's answer for a proposal, which ends it; and a team's warnings. */
void ks_pipeline_take_relayed(ks_pipeline *pipeline, ks_dealt dealt, ks_relayed *relayed);
void ks_pipeline_warn(ks_pipeline *pipeline, const char *lines);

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
    ks_error failure; /* why it has halted; it stores nothing after that */
    const ks_row_counts *counts;
} ks_pipeline_state;

const ks_pipeline_state *ks_pipeline_state_of(const ks_pipeline *pipeline);

#endif
