#include "sweep/coordinator.h"

#include "base/clock.h"
#include "sweep/device_health.h"
#include "sweep/messages.h"
#include "sweep/pipeline.h"

#include <math.h>
#include <signal.h>
#include <stdlib.h>

static const double REST_S = 0.05, ANSWER_REST_S = 0.001;
static const double STOP_WAIT_S = 10;
static const double SIGNAL_WAIT_S = 0.3; /* mpirun kills everything a second after a signal */

typedef struct {
    bool stopped, retired;
    ks_recurring references; /* that its worker has */
} rank_state;

struct ks_coordinator {
    const ks_cluster *cluster;
    const ks_sweep_options *options;
    ks_lanes lanes;
    ks_pipeline_parts parts;
    ks_pipeline *pipeline; /* NULL if the sweep could not begin */
    ks_device_health *health;
    rank_state *ranks;

    enum { WORKING, STOPPING, OVER } phase;
    ks_error verdict; /* why it is stopping; KS_OK once finished */
    double start_s, stop_deadline_s;
    ks_progress progress;
    uint64_t synced_rows;
    ks_tally tally;
    ks_arena arena;
};

static void begin_stopping(ks_coordinator *c, double wait_s)
{
    c->phase = STOPPING;
    ks_error err;
    if (c->parts.recorder && !ks_store_sync(ks_recorder_store(c->parts.recorder), &err) &&
        c->verdict.code != KS_FAILED)
        c->verdict = err;
    if (c->parts.client && c->parts.recorder)
        ks_store_poll(ks_recorder_store(c->parts.recorder), &c->synced_rows, &err);
    c->stop_deadline_s = ks_awake_s() + wait_s;
    for (size_t rank = 0; rank < c->cluster->size; rank++)
        ks_world_send(c->cluster->world, (int)rank, KS_MESSAGE_STOP, &(ks_buf){0});
}

/* The first reason stands. */
static void halt(ks_coordinator *c, const ks_error *why)
{
    if (c->phase != WORKING)
        return;
    c->verdict = *why;
    begin_stopping(c, why->code == KS_STOPPED ? SIGNAL_WAIT_S : STOP_WAIT_S);
}

static void follow_pipeline(ks_coordinator *c)
{
    const ks_pipeline_state *state = ks_pipeline_state_of(c->pipeline);
    if (state->stage == KS_HALTED)
        halt(c, &state->failure);
    else if (state->stage == KS_FINISHED && c->phase == WORKING)
        begin_stopping(c, STOP_WAIT_S);
}

static bool is_wanted(void *proposer, const ks_task *task)
{
    return ks_proposer_wants(proposer, task);
}

/* Reordering would change what a search learns from, or which variants beat a time limit. */
static ks_forecast **start_forecasts(ks_coordinator *c)
{
    const ks_job *job = c->parts.job->job;
    if (c->tally.compilers == 1 || ks_proposer_learns(c->parts.proposer) ||
        c->options->search.time_limit_s > 0 || ks_source_is_outside(c->parts.job->source))
        return NULL;
    ks_forecast **forecasts = ks_arena_alloc(&c->arena, job->workload_count, sizeof *forecasts);
    for (size_t w = 0; w < job->workload_count; w++)
        forecasts[w] = ks_forecast_create(job->workloads[w].values, job->param_count, &c->arena);
    return forecasts;
}

static ks_program_table *open_programs(ks_coordinator *c, ks_key family)
{
    const ks_pipeline_parts *parts = &c->parts;
    const char *folder = c->options->cache_folder;
    ks_error err;
    ks_cache *cache =
        folder ? ks_cache_open(folder, family, c->options->cache_limit_bytes, &err) : NULL;
    if (folder && !cache)
        ks_notify(parts->observer, KS_WARNING, "going on without a compile cache: %s", err.message);
    return ks_program_table_create(&(ks_program_table_options){
        parts->scheduler, cache, start_forecasts(c), is_wanted, parts->proposer});
}

static void announce(ks_coordinator *c)
{
    const ks_backend *backend = c->cluster->backend;
    ks_error unused;
    ks_buf where = {0};
    for (size_t i = 0; i < c->lanes.model_count && !c->options->compile_only; i++) {
        ks_buf_printf(&where, ", %zu x %s", ks_scheduler_devices(c->parts.scheduler, (int)i),
                      c->lanes.models[i].limits.name);
        if (backend->labels.caveat)
            ks_buf_printf(&where, " (%s device: %s)", backend->name, backend->labels.caveat);
    }
    const char *work = c->parts.client
                           ? "serving"
                           : ks_arena_format(&c->arena, "%.0f variant%s, %s", c->progress.total,
                                             c->progress.total == 1 ? "" : "s",
                                             ks_search_strategy(&c->options->search, &unused));
    ks_notify(c->parts.observer, KS_NOTE, "%s: %s; %zu rank%s, %zu compiler%s%s",
              c->parts.job->job->name, work, c->cluster->size, c->cluster->size > 1 ? "s" : "",
              c->tally.compilers, c->tally.compilers > 1 ? "s" : "", ks_buf_text(&where));
    if (c->progress.earlier)
        ks_notify(c->parts.observer, KS_NOTE, "resuming %s, which has %llu %s", c->options->output,
                  (unsigned long long)c->progress.earlier, c->parts.client ? "rows" : "of them");
    ks_buf_free(&where);
}

static bool set_up(ks_coordinator *c, ks_error *err)
{
    ks_pipeline_parts *parts = &c->parts;
    const ks_prepared_job *job = parts->job;
    const ks_param *clock = ks_first_clock_param(job->job);
    if (clock && !c->cluster->backend->has_sensors)
        return ks_fail(err, KS_BAD_INPUT,
                       "%s: '%s' sets a GPU's clocks, which the %s device has none of",
                       clock->where, clock->name, c->cluster->backend->name);
    /* All that may be refused comes before the file is opened, which may discard its rows. */
    if (!(parts->proposer =
              ks_proposer_create(job, &c->lanes, parts->scheduler, c->options, err)) ||
        (job->job->is_served &&
         !(parts->client = ks_client_create(job, &c->lanes, parts->scheduler, parts->proposer,
                                            c->options, err))) ||
        !(parts->recorder =
              ks_recorder_open(c->cluster, &c->lanes, job, c->options, parts->observer, err)))
        return false;
    if (job->job->timing.sanitize && !c->cluster->backend->has_profilers &&
        !c->options->compile_only)
        ks_notify(parts->observer, KS_WARNING,
                  "compute-sanitizer cannot watch the %s device, so verify.sanitize checks nothing",
                  c->cluster->backend->name);
    parts->programs = open_programs(c, c->lanes.models[0].target.family);
    parts->leaders = ks_leaders_create(job, &c->lanes, parts->scheduler, parts->observer);
    ks_earlier earlier = {0};
    ks_results *previous = ks_store_previous(ks_recorder_store(parts->recorder));
    ks_resume_parts resuming = {job,
                                c->options,
                                &c->lanes,
                                parts->programs,
                                parts->proposer,
                                parts->leaders,
                                c->cluster->compilers,
                                parts->observer,
                                parts->client};
    if (previous && !ks_resume(&resuming, previous, &earlier, err))
        return false;
    c->pipeline = ks_pipeline_create(parts, &earlier);
    c->progress.earlier = earlier.rows;
    c->progress.total = parts->client ? NAN : ks_proposer_total(parts->proposer);
    announce(c);
    return true;
}

ks_coordinator *ks_coordinator_create(const ks_cluster *cluster, const ks_prepared_job *job,
                                      const ks_sweep_options *options, const ks_observer *observer)
{
    ks_coordinator *c = ks_alloc(1, sizeof *c);
    *c = (ks_coordinator){.cluster = cluster,
                          .options = options,
                          .parts = {.job = job, .lanes = &c->lanes, .observer = observer},
                          .start_s = ks_now_s(),
                          .progress.is_emulated = cluster->backend->labels.is_emulated};
    c->ranks = ks_arena_alloc(&c->arena, cluster->size, sizeof *c->ranks);
    c->lanes = ks_lanes_of(cluster, job->job->workload_count, options->compile_only,
                           ks_source_family(job->source, cluster->compilers), &c->arena);
    ks_scheduler_options scheduling = {.ranks = c->lanes.ranks,
                                       .rank_count = cluster->size,
                                       .silence_s = options->silence_s,
                                       .expected = ks_program_expected_s};
    c->parts.scheduler = ks_scheduler_create(&scheduling, ks_awake_s());
    c->health = ks_device_health_create(c->parts.scheduler, cluster->size, &c->arena);
    c->tally.compilers = ks_scheduler_compilers(c->parts.scheduler);
    for (size_t rank = 0; rank < cluster->size; rank++)
        c->tally.devices += cluster->members[rank].has_device;
    ks_error err;
    if (!set_up(c, &err))
        halt(c, &err);
    /* However long that took, it is no rank's silence. */
    for (size_t rank = 0; rank < cluster->size; rank++)
        ks_scheduler_heard(c->parts.scheduler, (int)rank, ks_awake_s());
    return c;
}

/* The other models go on; what this one still owes is left for a resume. */
static void review_models(ks_coordinator *c, const char *cause)
{
    for (const ks_lane *lane = c->lanes.items; lane < c->lanes.items + c->lanes.count; lane++) {
        if (c->options->compile_only || ks_proposer_has_abandoned(c->parts.proposer, lane) ||
            ks_scheduler_devices(c->parts.scheduler, lane->model->queue) > 0)
            continue;
        ks_proposer_abandon(c->parts.proposer, lane);
        ks_error_set(&c->verdict, KS_FAILED,
                     "no working %s is left (%s); run the same command again to resume",
                     lane->model->limits.name, cause);
    }
}

static void retire_device(ks_coordinator *c, int rank, const char *cause)
{
    const ks_member *member = &c->cluster->members[rank];
    if (c->ranks[rank].retired)
        return;
    c->ranks[rank].retired = true;
    ks_notify(c->parts.observer, KS_WARNING, "retiring %s (rank %d on %s), which keeps failing: %s",
              member->device.uuid, rank, member->host, cause);
    ks_scheduler_retire(c->parts.scheduler, rank);
    review_models(c, cause);
}

static void take_compiled(ks_coordinator *c, int rank, ks_reader *in)
{
    uint64_t ticket = ks_get_u64(in);
    double busy_s = ks_get_f64(in);
    ks_program_entry *program = ks_scheduler_finish(c->parts.scheduler, ticket, busy_s);
    if (!program)
        return;
    ks_recorder_count_compile(c->parts.recorder, rank, busy_s);
    ks_error err;
    if (!ks_program_table_complete(c->parts.programs, program, ks_get_bytes(in), &err))
        ks_notify(c->parts.observer, KS_WARNING, "%s", err.message);
    ks_pipeline_advance(c->pipeline, rank);
}

static void take_measured(ks_coordinator *c, int rank, ks_reader *in)
{
    ks_arena arena = {0};
    ks_report report;
    uint64_t ticket = ks_get_u64(in);
    ks_report_decode(in, &arena, &report);
    report.row.run_ms = fmax(report.row.run_ms, 0);
    ks_task *task = ks_scheduler_finish(c->parts.scheduler, ticket, report.row.run_ms / 1e3);
    if (task) {
        ks_recorder_count_measurement(c->parts.recorder, rank, &report);
        ks_health_verdict verdict = ks_device_health_review(c->health, task, &report, rank);
        if (verdict.unfit != KS_ANY_RANK)
            retire_device(c, verdict.unfit, verdict.cause);
        if (verdict.judge != KS_ANY_RANK)
            ks_scheduler_add_measure(c->parts.scheduler, task, task->lane->model->queue,
                                     verdict.judge);
        else
            ks_pipeline_take_report(c->pipeline, task, &report, rank);
    }
    ks_arena_free(&arena);
}

void ks_coordinator_receive(ks_coordinator *c, const ks_message *message)
{
    int rank = message->rank;
    ks_reader in = ks_read(message->body);
    ks_error why;
    c->ranks[rank].stopped = c->ranks[rank].stopped || message->tag == KS_MESSAGE_STOPPED;
    if (c->phase != WORKING)
        return;
    if (ks_scheduler_heard(c->parts.scheduler, rank, ks_awake_s()))
        ks_notify(c->parts.observer, KS_NOTE, "rank %d is answering again", rank);
    if (message->tag == KS_MESSAGE_COMPILED) {
        take_compiled(c, rank, &in);
    } else if (message->tag == KS_MESSAGE_MEASURED) {
        take_measured(c, rank, &in);
    } else if (message->tag == KS_MESSAGE_RETIRED) {
        retire_device(c, rank, ks_get_text(&in));
    } else if (message->tag == KS_MESSAGE_FAILED) {
        ks_code code = (ks_code)ks_get_u8(&in);
        ks_error_set(&why, code, "rank %d on %s: %s", rank, c->cluster->members[rank].host,
                     ks_get_text(&in));
        halt(c, &why);
    } else if (message->tag == KS_MESSAGE_SIGNALLED) {
        int caught = ks_get_u8(&in);
        ks_error_set(&why, KS_STOPPED, "stopped by %s; run the same command again to resume",
                     caught == SIGINT    ? "SIGINT"
                     : caught == SIGTERM ? "SIGTERM"
                                         : "SIGUSR1");
        halt(c, &why);
    }
    follow_pipeline(c);
}

static void expire_ranks(ks_coordinator *c)
{
    for (int rank; (rank = ks_scheduler_expire(c->parts.scheduler, ks_awake_s())) != KS_ANY_RANK;) {
        ks_notify(c->parts.observer, KS_WARNING,
                  "rank %d on %s has not answered for %g s; its work goes to the others", rank,
                  c->cluster->members[rank].host, c->options->silence_s);
        review_models(c, "its rank stopped answering");
    }
}

/* False when nothing wants the lease's work any more. */
static bool write_order(ks_coordinator *c, const ks_lease *lease, ks_buf *body)
{
    ks_put_u64(body, lease->ticket);
    if (lease->kind == KS_LEASE_COMPILE)
        return ks_program_table_write(c->parts.programs, lease->item, body);
    ks_request request;
    ks_buf source = {0};
    if (!ks_pipeline_request(c->pipeline, lease->item, &request, &source))
        return false;
    ks_request_encode(body, &c->ranks[lease->rank].references, &request);
    ks_put_bytes(body, ks_buf_bytes(&source));
    ks_buf_free(&source);
    return true;
}

static void hand_out_leases(ks_coordinator *c)
{
    const ks_pipeline_parts *parts = &c->parts;
    ks_lease lease;
    /* Compiles wait for memory only while measurements are there to free some. */
    while (ks_scheduler_next(parts->scheduler,
                             ks_program_table_is_full(parts->programs) &&
                                 ks_proposer_has_any_on_device(parts->proposer),
                             &lease)) {
        ks_buf body = {0};
        int tag = lease.kind == KS_LEASE_COMPILE ? KS_MESSAGE_COMPILE : KS_MESSAGE_MEASURE;
        if (write_order(c, &lease, &body)) {
            ks_world_send(c->cluster->world, lease.rank, tag, &body);
            continue;
        }
        ks_buf_free(&body);
        ks_scheduler_finish(parts->scheduler, lease.ticket, NAN);
        ks_pipeline_advance(c->pipeline, 0);
    }
}

static void report_progress(ks_coordinator *c)
{
    const ks_pipeline_state *state = ks_pipeline_state_of(c->pipeline);
    const ks_job *job = c->parts.job->job;
    const ks_lane *latest = ks_leaders_latest(c->parts.leaders);
    ks_progress *progress = &c->progress;
    ks_error err;
    if (!ks_store_poll(ks_recorder_store(c->parts.recorder), &c->synced_rows, &err))
        halt(c, &err);
    progress->done = progress->earlier + c->synced_rows - KS_MIN(state->corrected, c->synced_rows);
    progress->failed = state->failed;
    progress->elapsed_s = ks_now_s() - c->start_s;
    progress->in_finals = state->stage == KS_IN_FINALS;
    progress->best_ms = latest ? ks_leaders_best_ms(c->parts.leaders, latest) : NAN;
    progress->best_workload =
        latest && job->workload_count > 1 ? job->workloads[latest->workload].name : NULL;
    c->parts.observer->progress(c->parts.observer->context, progress);
}

static bool all_stopped(const ks_coordinator *c, bool counting_silent)
{
    for (size_t rank = 0; rank < c->cluster->size; rank++)
        if (!c->ranks[rank].stopped &&
            (counting_silent || !ks_scheduler_is_silent(c->parts.scheduler, (int)rank)))
            return false;
    return true;
}

double ks_coordinator_step(ks_coordinator *c)
{
    if (c->phase == STOPPING && c->ranks[0].stopped &&
        (all_stopped(c, false) || ks_awake_s() > c->stop_deadline_s))
        c->phase = OVER;
    if (c->phase != WORKING)
        return c->phase == OVER ? 0 : REST_S;
    expire_ranks(c);
    c->progress.left_s = ks_proposer_keep_time(c->parts.proposer, c->parts.observer);
    bool busy = ks_pipeline_step(c->pipeline);
    follow_pipeline(c);
    if (c->phase == WORKING)
        hand_out_leases(c);
    report_progress(c);
    bool has_answers = false;
    ks_error err;
    if (c->parts.client && !ks_client_flush(c->parts.client, c->synced_rows, &has_answers, &err))
        halt(c, &err);
    return busy ? 0 : has_answers ? ANSWER_REST_S : REST_S;
}

struct pollfd ks_coordinator_pollfd(const ks_coordinator *c)
{
    return ks_client_pollfd(c->phase == WORKING ? c->parts.client : NULL);
}

bool ks_coordinator_is_over(const ks_coordinator *c)
{
    return c->phase == OVER;
}

static void close_file(ks_coordinator *c)
{
    ks_tally *tally = &c->tally;
    tally->wall_s = ks_now_s() - c->start_s;
    bool complete = c->verdict.code == KS_OK;
    ks_error err;
    bool closed = ks_recorder_close(c->parts.recorder, complete, c->pipeline ? tally : NULL, &err);
    if (!closed && c->verdict.code != KS_FAILED)
        c->verdict = err;
    if (!c->pipeline)
        return;
    const ks_pipeline_state *state = ks_pipeline_state_of(c->pipeline);
    bool has_rows = tally->rows + c->progress.earlier > 0;
    tally->has_file = closed && (complete || has_rows);
    tally->cached = state->origins[KS_FROM_CACHE];
    tally->shared = state->origins[KS_SHARED];
    bool is_empty_shard = c->options->shard_count > 1 && !has_rows;
    if (c->verdict.code == KS_OK && !state->any_succeeded && !is_empty_shard && !c->parts.client)
        ks_error_set(&c->verdict, KS_FAILED, "no variant %s",
                     c->options->compile_only ? "compiled" : "succeeded");
}

/* After a signal the file comes first, and only then the ranks that were slow to stop. */
static bool await_stragglers(ks_coordinator *c)
{
    ks_message message;
    while (!all_stopped(c, false) && ks_awake_s() < c->stop_deadline_s + STOP_WAIT_S) {
        if (ks_world_receive(c->cluster->world, &message))
            ks_coordinator_receive(c, &message);
        else
            ks_sleep_s(ks_world_patience_s(c->cluster->world));
    }
    return all_stopped(c, true);
}

bool ks_coordinator_finish(ks_coordinator *c, ks_tally *tally, ks_error *err)
{
    if (c->parts.recorder)
        close_file(c);
    c->tally.abandon = !await_stragglers(c);
    *tally = c->tally;
    *err = c->verdict;
    ks_pipeline_destroy(c->pipeline);
    if (ks_program_table_destroy(c->parts.programs))
        ks_notify(c->parts.observer, KS_WARNING,
                  "the compile cache is too small for this sweep, and has let some of "
                  "its programs go; raise --cache-limit");
    ks_client_destroy(c->parts.client, c->synced_rows,
                      err->code == KS_OK ? INFINITY : SIGNAL_WAIT_S);
    ks_leaders_destroy(c->parts.leaders);
    ks_proposer_destroy(c->parts.proposer);
    ks_scheduler_destroy(c->parts.scheduler);
    ks_arena_free(&c->arena);
    free(c);
    return err->code == KS_OK;
}
