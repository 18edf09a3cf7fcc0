#include "sweep/pipeline.h"

#include "base/clock.h"
#include "sweep/job_faults.h"
#include "sweep/job_warnings.h"
#include "sweep/planner.h"
#include "sweep/row_builder.h"
#include "sweep/twins.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

static const double SLICE_S = 0.004; /* of proposing, before workers are served again */

struct ks_pipeline {
    ks_job_parts *parts;
    uint64_t job_number; /* the same on every lead */
    ks_planner *planner;
    ks_job_faults *faults;
    ks_job_warnings *warnings;
    ks_row_keeper *keeper;
    ks_pipeline_state state;
    bool seeks_twins;
    ks_map twins;
    ks_arena arena, scratch;
};

ks_pipeline *ks_pipeline_create(ks_job_parts *parts, const ks_earlier *earlier)
{
    const ks_prepared_job *job = parts->job;
    ks_pipeline *self = ks_alloc(1, sizeof *self);
    self->parts = parts;
    self->job_number = ks_key_of(parts->options->output, strlen(parts->options->output)).low | 1;
    self->planner = ks_planner_create(job->job, job->source, &parts->lanes, parts->programs,
                                      parts->generations);
    self->faults = ks_job_faults_create(&self->arena);
    /* A team sees too few of the programs to judge them. */
    self->warnings =
        ks_job_warnings_create(job->job, ks_source_is_outside(job->source) || parts->relay,
                               earlier->rows > 0, parts->observer, &self->arena);
    self->keeper = ks_row_keeper_create(parts, self->warnings, earlier, &self->arena);
    self->state.counts = ks_row_keeper_counts(self->keeper);
    /* An outside kernel is there to be judged, even if it equals another. */
    self->seeks_twins = ks_proposer_learns(parts->proposer) && ks_job_has_twins(job->job) &&
                        !ks_source_is_outside(job->source);
    if (earlier->any_ran)
        ks_job_faults_acquit(self->faults);
    return self;
}

void ks_pipeline_destroy(ks_pipeline *self)
{
    if (!self)
        return;
    ks_planner_destroy(self->planner);
    ks_map_free(&self->twins);
    ks_arena_free(&self->arena);
    ks_arena_free(&self->scratch);
    free(self);
}

const ks_pipeline_state *ks_pipeline_state_of(const ks_pipeline *self)
{
    return &self->state;
}

static void halt(ks_pipeline *self, const ks_error *why)
{
    if (self->state.stage != KS_HALTED)
        self->state.failure = *why;
    self->state.stage = KS_HALTED;
}

static void halt_for_job(ks_pipeline *self, const ks_task *task, const char *reason)
{
    ks_error why;
    ks_error_set(&why, KS_BAD_INPUT, "%s\n(with %s)", reason,
                 ks_variant_name(&task->variant, &self->scratch));
    halt(self, &why);
}

static ks_row build_row(ks_pipeline *self, const ks_task *task, const ks_report *report,
                        ks_artifact *artifact, const char **log)
{
    ks_arena_reset(&self->scratch);
    ks_program_entry *program = ks_planner_program(task);
    *artifact = program ? ks_program_artifact(program, &self->scratch) : (ks_artifact){0};
    ks_row row =
        ks_row_build(&task->variant, program ? artifact : NULL, report, &self->scratch, log);
    row.proposal = task->proposal;
    row.elapsed_s = ks_proposer_elapsed_s(self->parts->proposer, task->lane);
    return row;
}

static void answer(ks_pipeline *self, const ks_task *task, const ks_row *row, const char *log)
{
    ks_error err;
    if (task->origin.line && !ks_client_answer(self->parts->client, task, row, log, &err))
        halt(self, &err);
}

/* Returns the row's cost for its search. */
static double keep(ks_pipeline *self, const ks_task *task, ks_finished_row finished)
{
    double cost = NAN;
    ks_error err;
    if (!ks_row_keeper_add(self->keeper, task, finished, &cost, &err))
        halt(self, &err);
    return cost;
}

static void record(ks_pipeline *self, const ks_task *task, const ks_report *report, int rank)
{
    if (self->state.stage == KS_HALTED)
        return;
    ks_program_entry *program = ks_planner_program(task);
    ks_artifact artifact;
    const char *log = NULL;
    ks_row row = build_row(self, task, report, &artifact, &log);
    if (task->origin.compiles_only && row.status == KS_STATUS_COMPILED) {
        answer(self, task, &row, log);
        return;
    }
    ks_program_origin origin =
        program && !ks_task_is_final(task) ? ks_program_claim(program) : KS_NO_PROGRAM;
    row.reused = ks_task_is_final(task) || origin == KS_FROM_CACHE || origin == KS_SHARED;
    if (origin < KS_SHARED && artifact.status == KS_STATUS_COMPILED)
        ks_job_warnings_see_program(self->warnings, &artifact);
    double cost = keep(self, task, (ks_finished_row){&row, log, rank, origin});
    if (!ks_task_is_final(task)) {
        ks_proposer_tell(self->parts->proposer, task->lane, task->variant.point, cost);
        ks_proposer_note_needs(self->parts->proposer, task->lane, task->variant.point, &row);
    }
    if (task->may_have_twin)
        ks_twins_remember(&self->twins, task->twin, cost);
    if (task->origin.line && self->state.stage != KS_HALTED) {
        answer(self, task, &row, log);
        ks_store_hurry(ks_recorder_store(self->parts->recorder));
    }
}

void ks_pipeline_take_relayed(ks_pipeline *self, ks_dealt dealt, ks_relayed *relayed)
{
    ks_task task = {.lane = &self->parts->lanes.items[dealt.lane],
                    .variant = {.job = self->parts->job->job, .point = dealt.point},
                    .proposal = dealt.number};
    relayed->row.proposal = dealt.number;
    relayed->row.elapsed_s = ks_proposer_elapsed_s(self->parts->proposer, task.lane);
    if (relayed->has_row && self->state.stage != KS_HALTED)
        keep(self, &task,
             (ks_finished_row){&relayed->row, relayed->reason, relayed->rank, relayed->origin});
    ks_proposer_end(self->parts->proposer, task.lane, true);
}

void ks_pipeline_warn(ks_pipeline *self, const char *lines)
{
    ks_job_warnings_pass_on(self->warnings, lines);
}

static void drop(ks_pipeline *self, ks_task *task)
{
    if (!ks_task_is_final(task))
        ks_proposer_end(self->parts->proposer, task->lane, task->has_reached_device);
    ks_planner_release(self->planner, task);
}

static void abandon(ks_pipeline *self, ks_task *task)
{
    if (task->origin.line)
        ks_client_give_up(self->parts->client, task);
    if (self->parts->relay)
        ks_relay_add(self->parts->relay, &(ks_relayed){.ticket = task->deal.ticket});
    drop(self, task);
}

/* Its arrays or its reference may fail, or memory run out, through no doing of its own. */
static bool is_own_failure(const ks_report *report)
{
    return report->outcome == KS_OUTCOME_ROW && report->row.status != KS_STATUS_OK &&
           !isnan(report->row.run_ms) &&
           !(report->row.status == KS_STATUS_LAUNCH_ERROR && report->spoilt);
}

static void conclude_turn(ks_pipeline *self, const ks_task *task, const ks_report *report, int rank)
{
    ks_leaders_take_turn(self->parts->leaders, task, report, rank);
    if (!is_own_failure(report))
        return;
    ks_report failure = *report;
    failure.reason = ks_arena_format(&self->arena, "in the finals: %s", report->reason);
    record(self, task, &failure, rank);
}

static void conclude(ks_pipeline *self, ks_task *task, const ks_report *report, int rank)
{
    if (ks_task_is_final(task))
        conclude_turn(self, task, report, rank);
    else
        record(self, task, report, rank);
    drop(self, task);
}

static void blame_job(ks_pipeline *self, ks_task *task, const char *reason)
{
    if (ks_task_is_final(task) || !ks_job_faults_set_aside(self->faults, task, reason)) {
        ks_report report = ks_report_of(KS_OUTCOME_ROW, KS_STATUS_LAUNCH_ERROR, reason);
        conclude(self, task, &report, 0);
        return;
    }
    /* A search that learns may be waiting for this very result before it proposes another. */
    ks_proposer_tell(self->parts->proposer, task->lane, task->variant.point, NAN);
    ks_proposer_end(self->parts->proposer, task->lane, task->has_reached_device);
}

static void review_job_faults(ks_pipeline *self)
{
    /* A client may send no more until it has these answers. */
    bool is_done = self->parts->client ? !ks_proposer_has_any_in_flight(self->parts->proposer)
                                       : ks_proposer_is_done(self->parts->proposer);
    for (ks_fault_verdict verdict; (verdict = ks_job_faults_next(self->faults, is_done)).task;) {
        if (verdict.is_jobs) {
            halt_for_job(self, verdict.task, verdict.reason);
            return;
        }
        ks_report report = ks_report_of(KS_OUTCOME_ROW, KS_STATUS_LAUNCH_ERROR, verdict.reason);
        record(self, verdict.task, &report, 0);
        ks_planner_release(self->planner, verdict.task);
    }
}

void ks_pipeline_advance(ks_pipeline *self, int rank)
{
    ks_report report;
    for (ks_task *task; (task = ks_planner_next(self->planner, &report));) {
        int queue = task->lane->model->queue;
        if (!ks_proposer_take_compiled(self->parts->proposer, task)) {
            abandon(self, task);
        } else if (task->is_missing) {
            ks_proposer_tell(self->parts->proposer, task->lane, task->variant.point, NAN);
            drop(self, task);
        } else if (report.outcome == KS_OUTCOME_JOB_FAULT) {
            blame_job(self, task, report.reason);
        } else if (report.row.status != KS_STATUS_COMPILED || task->origin.compiles_only) {
            conclude(self, task, &report, 0);
        } else if (queue == KS_NO_MODEL) { /* compiling is all there is to do */
            ks_job_faults_acquit(self->faults);
            conclude(self, task, &report, rank);
        } else if (ks_proposer_pass_over(self->parts->proposer, task,
                                         ks_twins_cost(&self->twins, task->twin))) {
            drop(self, task);
        } else {
            ks_scheduler_add_measure(self->parts->scheduler, self->parts, task, queue,
                                     ks_task_is_final(task) ? task->turn.rank : KS_ANY_RANK);
        }
    }
}

bool ks_pipeline_request(ks_pipeline *self, ks_task *task, ks_request *request, ks_buf *source)
{
    if (!ks_proposer_wants(self->parts->proposer, task)) {
        abandon(self, task);
        return false;
    }
    *request = ks_planner_request(self->planner, task);
    request->method.job = self->job_number;
    request->method.timing = self->parts->job->job->timing;
    request->method.timer = ks_recorder_timer(self->parts->recorder);
    if (ks_task_is_final(task))
        return true;
    double best_ms = fmin(ks_leaders_best_ms(self->parts->leaders, task->lane),
                          self->parts->relay ? task->deal.best_ms : NAN);
    request->method.give_up_ms = isnan(best_ms) ? 0 : best_ms * task->variant.job->timing.give_up;
    ks_variant_source(&task->variant, source);
    if (!task->has_reached_device) /* or another rank has had it */
        ks_proposer_note_on_device(self->parts->proposer, task->lane);
    task->has_reached_device = true;
    return true;
}

static void hold_for_review(ks_pipeline *self, ks_task *task, const ks_report *report, int rank)
{
    ks_artifact artifact;
    const char *log = NULL;
    ks_row row = build_row(self, task, report, &artifact, &log);
    ks_buf held = {0};
    ks_put_u32(&held, (uint32_t)rank);
    ks_report_encode(&held, report);
    task->origin.report = ks_planner_keep(self->planner, task, ks_buf_bytes(&held));
    ks_buf_free(&held);
    ks_client_ask(self->parts->client, task, &row, log);
}

static void take_review(ks_pipeline *self, ks_task *task, const ks_review *review)
{
    ks_arena arena = {0};
    ks_reader in = ks_read(task->origin.report);
    int rank = (int)ks_get_u32(&in);
    ks_report report;
    ks_report_decode(&in, &arena, &report);
    ks_row *row = &report.row;
    for (size_t i = 0; i < row->metric_count; i++) /* the counters */
        review->metrics[i] = row->metrics[i];
    row->metrics = review->metrics;
    row->metric_count = self->parts->job->job->metric_count;
    row->verified |= review->is_verified || review->wrong;
    if (review->wrong) {
        row->status = KS_STATUS_WRONG_RESULT;
        report.reason = review->wrong;
        ks_report_forget_times(&report);
    }
    conclude(self, task, &report, rank);
    ks_arena_free(&arena);
}

void ks_pipeline_take_report(ks_pipeline *self, ks_task *task, const ks_report *report, int rank)
{
    ks_job_warnings_pass_on(self->warnings, report->notes);
    /* It was sent before the first measurement had decided. */
    if (!ks_recorder_admit_timer(self->parts->recorder, report->row.timer)) {
        ks_scheduler_add_measure(self->parts->scheduler, self->parts, task,
                                 task->lane->model->queue,
                                 ks_task_is_final(task) ? task->turn.rank : KS_ANY_RANK);
        return;
    }
    ks_job_warnings_see_problem(self->warnings, task->lane->workload, report);
    /* One problem that does not run says nothing of the others. */
    bool has_others =
        ks_job_has_problems(task->variant.job) && task->variant.job->workload_count > 1;
    if (report->outcome != KS_OUTCOME_JOB_FAULT || has_others) {
        ks_job_faults_acquit(self->faults);
        if (task->origin.wants_review && report->row.status == KS_STATUS_OK)
            hold_for_review(self, task, report, rank);
        else
            conclude(self, task, report, rank);
        return;
    }
    /* A reference that never ends would cost its long timeout again for each variant. */
    if (report->row.status == KS_STATUS_TIMEOUT)
        halt_for_job(self, task, report->reason);
    blame_job(self, task, report->reason);
}

void ks_pipeline_start(ks_pipeline *self, ks_task task, const uint32_t *point)
{
    ks_planner_add(self->planner, &task, point);
    ks_pipeline_advance(self, 0);
}

/* Waiting for memory is no use when no task will end and free some. */
static bool lacks_memory(const ks_pipeline *self)
{
    return (ks_program_table_is_full(self->parts->programs) || ks_planner_is_full(self->planner)) &&
           ks_proposer_has_any_in_flight(self->parts->proposer);
}

bool ks_pipeline_has_room(const ks_pipeline *self, const ks_lane *lane)
{
    return !lacks_memory(self) && ks_proposer_has_room(self->parts->proposer, lane);
}

static void start_or_deal(ks_pipeline *self, const ks_proposal *next)
{
    const ks_job_parts *parts = self->parts;
    size_t model = ks_lane_model(&parts->lanes, next->lane);
    if (parts->dealer && ks_dealer_has_team(parts->dealer, model)) {
        ks_proposer_note_on_device(parts->proposer, next->lane);
        ks_dealer_deal(parts->dealer, model,
                       (ks_dealt){next->lane->index, next->number, next->point});
    } else {
        ks_pipeline_start(self,
                          (ks_task){.lane = next->lane,
                                    .proposal = next->number,
                                    .may_have_twin = self->seeks_twins},
                          next->point);
    }
}

static bool propose(ks_pipeline *self)
{
    double end_s = ks_now_s() + SLICE_S;
    while (self->state.stage == KS_SEARCHING && !lacks_memory(self)) {
        ks_proposal next;
        ks_error err;
        ks_proposer_news news = ks_proposer_next(self->parts->proposer, &next, &err);
        if (news == KS_PROPOSER_FAILED)
            halt(self, &err);
        if (news != KS_PROPOSER_READY)
            return news == KS_PROPOSER_AGAIN;
        start_or_deal(self, &next);
        if (ks_now_s() > end_s)
            return true;
    }
    return false;
}

static bool serve(ks_pipeline *self)
{
    double end_s = ks_now_s() + SLICE_S;
    while (self->state.stage == KS_SEARCHING) {
        ks_error err;
        ks_client_step step = ks_client_next(self->parts->client, !lacks_memory(self), &err);
        if (step.news == KS_CLIENT_WAIT)
            break;
        if (step.news == KS_CLIENT_FAILED)
            halt(self, &err);
        else if (step.news == KS_CLIENT_TASK)
            ks_pipeline_start(self, step.task, step.point);
        else if (step.news == KS_CLIENT_REVIEW)
            take_review(self, step.reviewed, &step.review);
        else if (step.news == KS_CLIENT_UNREVIEWED)
            abandon(self, step.reviewed);
        if (ks_now_s() > end_s)
            return true;
    }
    return false;
}

/* Returns whether the lane's finals are over. */
static bool run_finals(ks_pipeline *self, const ks_lane *lane)
{
    ks_finals_step step;
    ks_arena_reset(&self->scratch);
    while ((step = ks_leaders_step(self->parts->leaders, lane, &self->scratch)).news ==
           KS_FINALS_TURN)
        ks_pipeline_start(self,
                          (ks_task){.lane = lane, .proposal = step.proposal, .turn = step.turn},
                          step.point);
    ks_error err;
    if (step.news == KS_FINALS_JUDGED &&
        !ks_recorder_add_finals(self->parts->recorder, step.turn.rank, step.finals,
                                step.final_count, &err))
        halt(self, &err);
    return step.news != KS_FINALS_WAIT;
}

bool ks_pipeline_step(ks_pipeline *self)
{
    const ks_lanes *lanes = &self->parts->lanes;
    ks_proposer *proposer = self->parts->proposer;
    bool has_more = self->parts->client ? serve(self) : propose(self);
    review_job_faults(self);
    if (self->state.stage == KS_SEARCHING && ks_proposer_is_done(proposer)) {
        self->state.stage = KS_IN_FINALS;
        ks_proposer_say_outlook(proposer, self->parts->observer);
        if (!self->parts->dealer)
            ks_job_warnings_review(self->warnings);
        for (const ks_lane *lane = lanes->items; lane < lanes->items + lanes->count; lane++)
            ks_leaders_begin_finals(self->parts->leaders, lane,
                                    ks_proposer_elapsed_s(proposer, lane));
    }
    bool over = true;
    for (size_t i = 0; self->state.stage == KS_IN_FINALS && i < lanes->count; i++)
        if (!ks_proposer_has_abandoned(proposer, &lanes->items[i]))
            over = run_finals(self, &lanes->items[i]) && over;
    if (self->state.stage == KS_IN_FINALS && over)
        self->state.stage = KS_FINISHED;
    ks_error err;
    if (!ks_generations_check(self->parts->generations, self->state.stage == KS_FINISHED, &err))
        halt(self, &err);
    return has_more;
}
