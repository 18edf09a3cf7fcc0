#include "base/clock.h"
#include "sweep/messages.h"
#include "sweep/state.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

static const double SLICE_S = 0.004; /* of proposing, before workers are served again */
static const double REST_S = 0.05;
static const double STOP_WAIT_S = 10;
static const double SIGNAL_WAIT_S = 0.3; /* mpirun kills everything a second after a signal */

static void begin_stopping(ks_coordinator *c, double wait_s)
{
    c->phase = KS_PHASE_STOPPING;
    ks_error err;
    if (c->store && !ks_store_sync(c->store, &err) && c->verdict.code != KS_FAILED)
        c->verdict = err;
    c->stop_deadline_s = ks_awake_s() + wait_s;
    for (size_t rank = 0; rank < c->crew->size; rank++)
        ks_world_send(c->crew->world, (int)rank, KS_MESSAGE_STOP, &(ks_buf){0});
}

void ks_halt(ks_coordinator *c, const ks_error *why)
{
    if (c->phase >= KS_PHASE_STOPPING)
        return;
    c->verdict = *why;
    begin_stopping(c, why->code == KS_STOPPED ? SIGNAL_WAIT_S : STOP_WAIT_S);
}

ks_coordinator *ks_coordinator_create(const ks_crew *crew, ks_study *study,
                                      const ks_sweep_options *options, const ks_observer *observer)
{
    ks_coordinator *c = ks_alloc(1, sizeof *c);
    *c = (ks_coordinator){
        .crew = crew,
        .study = study,
        .job = study->job,
        .options = options,
        .observer = observer,
        .start_s = ks_now_s(),
        .turn = SIZE_MAX,
        .progress = {.best_ms = NAN, .left_s = INFINITY, .on_host = crew->on_host}};
    TAILQ_INIT(&c->tasks);
    TAILQ_INIT(&c->faulted);
    c->ranks = ks_arena_alloc(&c->arena, crew->size, sizeof *c->ranks);
    ks_error err;
    if (!ks_set_up(c, &err))
        ks_halt(c, &err);
    return c;
}

/* The other models go on; what this one still owes is left for a resume. */
static void review_models(ks_coordinator *c, const char *cause)
{
    for (ks_lane *lane = c->lanes; lane < c->lanes + c->lane_count; lane++) {
        if (c->options->compile_only || lane->abandoned ||
            ks_scheduler_devices(c->scheduler, lane->model->queue) > 0)
            continue;
        lane->abandoned = true;
        ks_error_set(&c->verdict, KS_FAILED,
                     "no working %s is left (%s); run the same command again to resume",
                     lane->model->limits.name, cause);
    }
}

static void take_compiled(ks_coordinator *c, int rank, ks_reader *in)
{
    uint64_t ticket = ks_get_u64(in);
    double busy_s = ks_get_f64(in);
    ks_unit *unit = ks_scheduler_finish(c->scheduler, ticket, busy_s);
    if (!unit)
        return;
    c->ranks[rank].usage.compile_s += busy_s;
    c->ranks[rank].usage.programs++;
    ks_pipeline_compiled(c, unit, ks_get_bytes(in), rank);
}

static void take_measured(ks_coordinator *c, int rank, ks_reader *in)
{
    ks_arena arena = {0};
    ks_report report;
    uint64_t ticket = ks_get_u64(in);
    ks_report_decode(in, &arena, &report);
    report.row.run_ms = fmax(report.row.run_ms, 0);
    ks_task *task = ks_scheduler_finish(c->scheduler, ticket, report.row.run_ms / 1e3);
    if (task) {
        c->ranks[rank].usage.runner_s += report.row.run_ms / 1e3;
        c->ranks[rank].usage.kernel_s += report.kernel_s;
        if (!ks_appeal_lodge(c, task, &report, rank))
            ks_pipeline_measured(c, task, &report, rank);
    }
    ks_arena_free(&arena);
}

void ks_retire_device(ks_coordinator *c, int rank, const char *cause)
{
    const ks_member *member = &c->crew->members[rank];
    if (c->ranks[rank].retired)
        return;
    c->ranks[rank].retired = true;
    ks_notify(c->observer, KS_WARNING, "retiring %s (rank %d on %s), which keeps failing: %s",
              member->device.uuid, rank, member->host, cause);
    ks_scheduler_retire(c->scheduler, rank);
    review_models(c, cause);
}

void ks_coordinator_receive(ks_coordinator *c, const ks_message *message)
{
    int rank = message->rank;
    ks_reader in = ks_read(message->body);
    ks_error why;
    c->ranks[rank].stopped = c->ranks[rank].stopped || message->tag == KS_MESSAGE_STOPPED;
    if (c->phase >= KS_PHASE_STOPPING)
        return;
    if (ks_scheduler_heard(c->scheduler, rank, ks_awake_s()))
        ks_notify(c->observer, KS_NOTE, "rank %d is answering again", rank);
    if (message->tag == KS_MESSAGE_COMPILED) {
        take_compiled(c, rank, &in);
    } else if (message->tag == KS_MESSAGE_MEASURED) {
        take_measured(c, rank, &in);
    } else if (message->tag == KS_MESSAGE_RETIRED) {
        ks_retire_device(c, rank, ks_get_text(&in));
    } else if (message->tag == KS_MESSAGE_FAILED) {
        ks_code code = (ks_code)ks_get_u8(&in);
        ks_error_set(&why, code, "rank %d on %s: %s", rank, c->crew->members[rank].host,
                     ks_get_text(&in));
        ks_halt(c, &why);
    } else if (message->tag == KS_MESSAGE_SIGNALLED) {
        int caught = ks_get_u8(&in);
        ks_error_set(&why, KS_STOPPED, "stopped by %s; run the same command again to resume",
                     caught == SIGINT    ? "SIGINT"
                     : caught == SIGTERM ? "SIGTERM"
                                         : "SIGUSR1");
        ks_halt(c, &why);
    }
}

static void expire_ranks(ks_coordinator *c)
{
    for (int rank; (rank = ks_scheduler_expire(c->scheduler, ks_awake_s())) != KS_ANY_RANK;) {
        ks_notify(c->observer, KS_WARNING,
                  "rank %d on %s has not answered for %g s; its work goes to the others", rank,
                  c->crew->members[rank].host, c->options->silence_s);
        review_models(c, "its rank stopped answering");
    }
}

/* Returns whether there is more to propose at once. */
static bool propose(ks_coordinator *c)
{
    double end_s = ks_now_s() + SLICE_S;
    ks_agenda_keep_time(c);
    while (c->phase == KS_PHASE_SWEEP && !ks_programs_full(c->programs)) {
        ks_lane *lane = NULL;
        ks_agenda_news news = ks_agenda_next(c, &lane);
        if (news != KS_AGENDA_READY)
            return news == KS_AGENDA_AGAIN;
        ks_pipeline_admit(c, lane, c->point, KS_NOT_FINAL);
        if (ks_now_s() > end_s)
            return true;
    }
    return false;
}

static void report_progress(ks_coordinator *c)
{
    uint64_t synced = 0;
    ks_error err;
    if (!ks_store_poll(c->store, &synced, &err))
        ks_halt(c, &err);
    c->progress.done = c->progress.earlier + synced;
    c->progress.elapsed_s = ks_now_s() - c->start_s;
    c->progress.in_finals = c->phase == KS_PHASE_FINALS;
    c->observer->progress(c->observer->context, &c->progress);
}

static bool all_stopped(const ks_coordinator *c, bool counting_silent)
{
    for (size_t rank = 0; rank < c->crew->size; rank++)
        if (!c->ranks[rank].stopped &&
            (counting_silent || !c->scheduler || !ks_scheduler_is_silent(c->scheduler, (int)rank)))
            return false;
    return true;
}

static bool anything_is_measuring(const ks_coordinator *c)
{
    for (size_t i = 0; i < c->lane_count; i++)
        if (c->lanes[i].measuring > 0 && !c->lanes[i].abandoned)
            return true;
    return false;
}

double ks_coordinator_step(ks_coordinator *c)
{
    if (c->phase == KS_PHASE_STOPPING && c->ranks[0].stopped &&
        (all_stopped(c, false) || ks_awake_s() > c->stop_deadline_s))
        c->phase = KS_PHASE_OVER;
    if (c->phase >= KS_PHASE_STOPPING)
        return c->phase == KS_PHASE_OVER ? 0 : REST_S;
    expire_ranks(c);
    bool busy = propose(c);
    ks_pipeline_review_faults(c);
    if (c->phase == KS_PHASE_SWEEP && ks_agenda_is_done(c)) {
        c->phase = KS_PHASE_FINALS;
        ks_ledger_review_ptx(c);
        ks_rounds_begin(c);
    }
    if (c->phase == KS_PHASE_FINALS && ks_rounds_step(c) && c->phase == KS_PHASE_FINALS)
        begin_stopping(c, STOP_WAIT_S);
    /* Compiles wait for memory only while measurements are there to free some. */
    for (ks_lease lease;
         c->phase < KS_PHASE_STOPPING &&
         ks_scheduler_next(c->scheduler, ks_programs_full(c->programs) && anything_is_measuring(c),
                           &lease);)
        ks_pipeline_dispatch(c, &lease);
    report_progress(c);
    return busy ? 0 : REST_S;
}

bool ks_coordinator_is_over(const ks_coordinator *c)
{
    return c->phase == KS_PHASE_OVER;
}

static bool close_store(ks_coordinator *c, ks_error *err)
{
    ks_tally *tally = &c->tally;
    tally->wall_s = ks_now_s() - c->start_s;
    bool recorded = true;
    for (size_t rank = 0; c->scheduler && rank < c->crew->size; rank++) {
        ks_rank_info *usage = &c->ranks[rank].usage;
        usage->wall_s = tally->wall_s;
        tally->compiled += (uint64_t)usage->programs;
        tally->compile_s += usage->compile_s;
        tally->runner_s += usage->runner_s;
        tally->kernel_s += usage->kernel_s;
        recorded = recorded && ks_store_add_rank(c->store, usage, err);
    }
    bool complete = recorded && c->verdict.code == KS_OK;
    bool closed = ks_store_close(c->store, complete, err) && recorded;
    tally->has_file = closed && c->scheduler && (complete || tally->rows + c->progress.earlier > 0);
    return closed;
}

static void destroy(ks_coordinator *c)
{
    ks_pipeline_free(c);
    if (ks_programs_destroy(c->programs))
        ks_notify(c->observer, KS_WARNING,
                  "the compile cache is too small for this sweep, and has let some of "
                  "its programs go; raise --cache-limit");
    ks_scheduler_destroy(c->scheduler);
    for (size_t i = 0; i < c->lane_count; i++) {
        ks_search_destroy(c->lanes[i].search);
        ks_finals_clear(&c->lanes[i].finals);
    }
    for (size_t w = 0; c->forecasts && w < c->job->workload_count; w++)
        ks_forecast_destroy(c->forecasts[w]);
    for (size_t kind = 0; kind < KS_TEXT_COUNT; kind++)
        ks_buf_free(&c->packed[kind]);
    ks_buf_free(&c->text);
    ks_map_free(&c->said);
    ks_arena_free(&c->arena);
    free(c);
}

/* After a signal the file comes first, and only then the ranks that were slow to stop. */
static bool await_stragglers(ks_coordinator *c)
{
    ks_message message;
    while (!all_stopped(c, false) && ks_awake_s() < c->stop_deadline_s + STOP_WAIT_S) {
        if (ks_world_receive(c->crew->world, &message))
            ks_coordinator_receive(c, &message);
        else
            ks_sleep_s(ks_world_patience_s(c->crew->world));
    }
    return all_stopped(c, true);
}

bool ks_coordinator_finish(ks_coordinator *c, ks_tally *tally, ks_error *err)
{
    ks_error closing;
    if (c->store && !close_store(c, &closing) && c->verdict.code != KS_FAILED)
        c->verdict = closing;
    bool is_empty_shard = c->options->shard_count > 1 && c->tally.rows + c->progress.earlier == 0;
    if (c->verdict.code == KS_OK && c->good == 0 && !is_empty_shard)
        ks_error_set(&c->verdict, KS_FAILED, "no variant %s",
                     c->options->compile_only ? "compiled" : "succeeded");
    c->tally.abandon = !await_stragglers(c);
    *tally = c->tally;
    *err = c->verdict;
    destroy(c);
    return err->code == KS_OK;
}
