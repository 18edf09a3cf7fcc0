#include "sweep/row_keeper.h"

#include <string.h>

struct ks_row_keeper {
    const ks_job_parts *parts;
    ks_job_warnings *warnings;
    ks_row_counts counts;
};

ks_row_keeper *ks_row_keeper_create(const ks_job_parts *parts, ks_job_warnings *warnings,
                                    const ks_earlier *earlier, ks_arena *arena)
{
    ks_row_keeper self = {parts,
                          warnings,
                          {earlier->rows - earlier->failed, earlier->failed,
                           .any_succeeded = earlier->any_succeeded}};
    return ks_arena_copy(arena, &self, sizeof self);
}

const ks_row_counts *ks_row_keeper_counts(const ks_row_keeper *self)
{
    return &self->counts;
}

static void relay(const ks_row_keeper *self, const ks_task *task, ks_finished_row finished,
                  bool failed)
{
    ks_arena arena = {0};
    const char *reason =
        failed ? ks_arena_copy(&arena, finished.log, strcspn(finished.log, "\n")) : "";
    ks_relay_add(self->parts->relay, &(ks_relayed){task->deal.ticket, true, finished.rank,
                                                   finished.origin, reason, *finished.row});
    ks_arena_free(&arena);
}

static void announce_failure(const ks_row_keeper *self, const ks_task *task,
                             ks_finished_row finished)
{
    ks_arena arena = {0};
    ks_variant variant = task->variant;
    if (!variant.slots)
        variant = ks_source_variant(
            ks_source_on(self->parts->job->source, task->lane->model->limits.multiprocessors),
            task->lane->workload, variant.point, &arena);
    ks_job_warnings_see_failure(self->warnings, &variant, finished.row->status, finished.log,
                                self->counts.any_succeeded);
    ks_arena_free(&arena);
}

bool ks_row_keeper_add(ks_row_keeper *self, const ks_task *task, ks_finished_row finished,
                       double *cost, ks_error *err)
{
    const ks_job_parts *parts = self->parts;
    ks_row *row = finished.row;
    bool failed = row->status > KS_STATUS_COMPILED;
    bool is_correction = ks_task_is_final(task);
    if (parts->relay)
        relay(self, task, finished, failed);
    else if (!ks_recorder_add_row(parts->recorder, task, finished.rank, row, err))
        return false;
    ks_proposer_note_row(parts->proposer, task->lane, row);
    if (failed && !is_correction && !ks_job_warnings_has_seen(self->warnings, row->status))
        announce_failure(self, task, finished);
    self->counts.origins[finished.origin]++;
    self->counts.failed += failed;
    self->counts.corrected += is_correction;
    self->counts.any_succeeded_now |= !failed;
    self->counts.succeeded += !failed;
    self->counts.succeeded -= is_correction;
    if (!failed || is_correction)
        self->counts.any_succeeded = self->counts.succeeded > 0;
    *cost = ks_leaders_offer(parts->leaders, task->lane, task->variant.point, row);
    const ks_variant *variant = &task->variant;
    return !variant->generated || !ks_leaders_has(parts->leaders, task->lane, variant->point) ||
           ks_generations_keep(parts->generations, variant->workload, variant->point[0],
                               (ks_generation){KS_STATUS_COMPILED, .text = variant->generated},
                               err);
}
