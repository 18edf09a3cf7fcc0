#include "sweep/job_run.h"

#include "base/clock.h"
#include "sweep/dispatcher.h"
#include "sweep/teams.h"
#include "sweep/timer_choice.h"

#include <math.h>
#include <stdlib.h>

static const double REST_S = 0.05, SHORT_REST_S = 0.001;
static const double STOPPED_CLOSE_S = 5;
static const double STOPPED_CLIENT_S = 0.3; /* mpirun kills everything a second after a signal */
enum { LEAST_LEFT_FOR_TEAMS = 50000 };

struct ks_job_run {
    ks_sweep_job *job;
    ks_sweep_state *sweep;
    ks_observer observer;
    ks_job_parts parts; /* without a pipeline if it could not begin */
    ks_earlier earlier;
    ks_teams *teams;
    bool is_closing, has_tried_teams;
    double start_s;
    ks_progress progress;
    uint64_t synced_rows;
};

static void say(void *context, ks_tone tone, const char *text)
{
    const ks_job_run *self = context;
    bool is_named = self->sweep->has_many_jobs;
    ks_notify(self->sweep->observer, tone, "%s%s%s", is_named ? self->job->job->job->name : "",
              is_named ? ": " : "", text);
}

static ks_store *store_of(const ks_job_run *self)
{
    return ks_recorder_store(self->parts.recorder);
}

/* A failure of the machine outweighs any other reason. */
static void note_failure(ks_job_run *self, const ks_error *err)
{
    if (self->job->verdict.code != KS_FAILED)
        self->job->verdict = *err;
}

static void begin_closing(ks_job_run *self)
{
    const ks_job_parts *parts = &self->parts;
    self->is_closing = true;
    ks_scheduler_forget(parts->scheduler, parts);
    ks_teams_destroy(self->teams);
    self->teams = NULL;
    if (!parts->recorder)
        return;
    ks_error err;
    self->job->tally.wall_s = ks_now_s() - self->start_s;
    if ((parts->pipeline && !ks_recorder_add_ranks(parts->recorder, &self->job->tally, &err)) ||
        (parts->client && !ks_store_sync(store_of(self), &err)))
        note_failure(self, &err);
    if (parts->client)
        ks_store_poll(store_of(self), &self->synced_rows, &err);
    ks_store_begin_close(store_of(self), self->job->verdict.code == KS_OK);
}

void ks_job_run_halt(ks_job_run *self, const ks_error *why)
{
    if (why->code == KS_STOPPED && self->parts.recorder)
        ks_store_limit_close(store_of(self), STOPPED_CLOSE_S);
    if (self->is_closing)
        return;
    self->job->verdict = *why;
    begin_closing(self);
}

static void announce(ks_job_run *self)
{
    const ks_job_parts *parts = &self->parts;
    const ks_cluster *cluster = parts->cluster;
    const ks_backend *backend = cluster->backend;
    size_t compilers = self->job->tally.compilers;
    ks_error unused;
    ks_buf work = {0};
    if (parts->client)
        ks_buf_add_text(&work, "serving");
    else
        ks_buf_printf(&work, "%.0f variant%s, %s", self->progress.total,
                      self->progress.total == 1 ? "" : "s",
                      ks_search_strategy(&parts->options->search, &unused));
    ks_buf_printf(&work, "; %zu rank%s, %zu compiler%s", cluster->size,
                  cluster->size > 1 ? "s" : "", compilers, compilers > 1 ? "s" : "");
    for (size_t i = 0; i < parts->lanes.model_count && !parts->options->compile_only; i++) {
        ks_buf_printf(&work, ", %zu x %s", ks_scheduler_devices(parts->scheduler, (int)i),
                      parts->lanes.models[i].limits.name);
        if (backend->labels.caveat)
            ks_buf_printf(&work, " (%s device: %s)", backend->name, backend->labels.caveat);
    }
    ks_notify(self->sweep->observer, KS_NOTE, "%s: %s", parts->job->job->name, work.data);
    if (self->progress.earlier)
        ks_notify(self->sweep->observer, KS_NOTE, "resuming %s, which has %llu %s",
                  parts->options->output, (unsigned long long)self->progress.earlier,
                  parts->client ? "rows" : "of them");
    ks_buf_free(&work);
}

static bool review_file(void *context, ks_results *previous, ks_recorder_terms *terms,
                        ks_error *err)
{
    ks_job_run *self = context;
    const ks_job_parts *parts = &self->parts;
    if (previous && !ks_resume(parts, previous, &self->earlier, err))
        return false;
    *terms =
        (ks_recorder_terms){self->earlier.timer, self->earlier.may_be_replaced || parts->client};
    return parts->options->compile_only ||
           ks_choose_timer(parts->job->job, parts->cluster, parts->observer, &terms->timer, err);
}

static bool set_up(ks_job_run *self, ks_error *err)
{
    ks_job_parts *parts = &self->parts;
    const ks_job *job = parts->job->job;
    const ks_backend *backend = parts->cluster->backend;
    const ks_param *clock = ks_first_clock_param(job);
    if (clock && !backend->has_sensors)
        return ks_fail(err, KS_BAD_INPUT,
                       "%s: '%s' sets a GPU's clocks, which the %s device has none of",
                       clock->where, clock->name, backend->name);
    /* All that may be refused comes before the file is opened, which may discard its rows. */
    if (!ks_job_parts_make(parts, self->sweep->jobs_opened++, err) ||
        (job->is_served &&
         !(parts->client = ks_client_create(parts->job, &parts->lanes, parts->scheduler,
                                            parts->proposer, parts->options, err))) ||
        !(parts->recorder = ks_recorder_open(parts->cluster, &parts->lanes, parts->job,
                                             parts->options, review_file, self, err)))
        return false;
    if (job->timing.sanitize && !backend->has_profilers && !parts->options->compile_only)
        ks_notify(parts->observer, KS_WARNING,
                  "compute-sanitizer cannot watch the %s device, so verify.sanitize checks nothing",
                  backend->name);
    parts->pipeline = ks_pipeline_create(parts, &self->earlier);
    self->job->tally.earlier_rows = self->progress.done = self->progress.earlier =
        self->earlier.rows;
    self->progress.total = parts->client ? NAN : ks_proposer_total(parts->proposer);
    announce(self);
    return true;
}

/* A search that learns is never fast enough to need them, and would hear its results later.
 * Nor is a generator, and only rank 0 has what it wrote in earlier runs. */
static bool can_use_teams(const ks_job_run *self)
{
    const ks_job_parts *parts = &self->parts;
    return !self->is_closing && !self->has_tried_teams && !parts->client && !parts->generations &&
           !ks_proposer_learns(parts->proposer) && !ks_job_has_problems(parts->job->job) &&
           parts->cluster->size > 1;
}

bool ks_job_run_form_teams(ks_job_run *self)
{
    size_t asked = self->job->options.team_size;
    if (!can_use_teams(self) ||
        (!asked && self->progress.total - (double)self->progress.done < LEAST_LEFT_FOR_TEAMS))
        return false;
    self->has_tried_teams = true;
    self->teams = ks_teams_create(&self->parts, asked ? asked : KS_TEAM_SIZE, asked ? 1 : 2,
                                  &self->sweep->teams_formed);
    return self->teams != NULL;
}

ks_job_run *ks_job_run_open(ks_sweep_job *job, ks_sweep_state *sweep)
{
    const ks_cluster *cluster = sweep->cluster;
    ks_job_run *self = ks_alloc(1, sizeof *self);
    *self = (ks_job_run){
        .job = job,
        .sweep = sweep,
        .observer = {.context = self, .say = say},
        .parts = {job->job, &job->options, cluster, &self->observer, .scheduler = sweep->scheduler},
        .start_s = ks_now_s(),
        .progress = {.best_ms = NAN, .is_emulated = cluster->backend->labels.is_emulated}};
    job->has_begun = true;
    job->tally.compilers = ks_scheduler_compilers(sweep->scheduler);
    for (size_t rank = 0; rank < cluster->size; rank++)
        job->tally.devices += cluster->members[rank].has_device;
    ks_error err;
    if (!set_up(self, &err))
        ks_job_run_halt(self, &err);
    ks_job_run_review_models(self, "they were lost during an earlier job");
    if (job->options.team_size)
        ks_job_run_form_teams(self);
    return self;
}

void ks_job_run_review_models(ks_job_run *self, const char *cause)
{
    const ks_job_parts *parts = &self->parts;
    for (size_t i = 0; !self->is_closing && !parts->options->compile_only && i < parts->lanes.count;
         i++) {
        const ks_lane *lane = &parts->lanes.items[i];
        if (ks_proposer_has_abandoned(parts->proposer, lane) ||
            ks_scheduler_devices(parts->scheduler, lane->model->queue) > 0)
            continue;
        ks_proposer_abandon(parts->proposer, lane);
        ks_error_set(&self->job->verdict, KS_FAILED,
                     "no working %s is left (%s); run the same command again to resume",
                     lane->model->limits.name, cause);
    }
}

void ks_job_run_receive(ks_job_run *self, const ks_message *message)
{
    if (self->teams)
        ks_teams_receive(self->teams, message);
}

static void update_progress(ks_job_run *self, const ks_pipeline_state *state)
{
    const ks_job *job = self->parts.job->job;
    const ks_lane *latest = ks_leaders_latest(self->parts.leaders);
    ks_progress *progress = &self->progress;
    progress->done =
        progress->earlier + self->synced_rows - KS_MIN(state->counts->corrected, self->synced_rows);
    progress->failed = state->counts->failed;
    progress->in_finals = state->stage == KS_IN_FINALS;
    progress->best_ms = latest ? ks_leaders_best_ms(self->parts.leaders, latest) : NAN;
    progress->best_workload =
        latest && job->workload_count > 1 ? job->workloads[latest->workload].name : NULL;
}

double ks_job_run_step(ks_job_run *self)
{
    const ks_job_parts *parts = &self->parts;
    if (self->is_closing)
        return SHORT_REST_S;
    self->progress.left_s = ks_proposer_keep_time(parts->proposer, parts->observer);
    if (self->teams)
        ks_teams_review(self->teams);
    bool busy = ks_pipeline_step(parts->pipeline);
    if (self->teams)
        ks_teams_send(self->teams);
    const ks_pipeline_state *state = ks_pipeline_state_of(parts->pipeline);
    bool has_answers = false;
    ks_error err;
    if (state->stage == KS_HALTED)
        ks_job_run_halt(self, &state->failure);
    else if (!ks_store_poll(store_of(self), &self->synced_rows, &err) ||
             (parts->client &&
              !ks_client_flush(parts->client, self->synced_rows, &has_answers, &err)))
        ks_job_run_halt(self, &err);
    else if (state->stage == KS_FINISHED && (!self->teams || ks_teams_are_gone(self->teams)))
        begin_closing(self);
    update_progress(self, state);
    return busy || self->is_closing ? 0 : has_answers ? SHORT_REST_S : REST_S;
}

/* With a time limit, each workload has the whole machine for its time. */
bool ks_job_runs_alone(const ks_sweep_job *job)
{
    return job->options.search.time_limit_s > 0 || job->options.team_size > 0;
}

ks_job_status ks_job_run_status(const ks_job_run *self)
{
    const ks_job_parts *parts = &self->parts;
    ks_job_status status = {.progress = self->progress,
                            .pollfd = ks_client_pollfd(self->is_closing ? NULL : parts->client)};
    if (self->is_closing) {
        bool is_closed = !parts->recorder || ks_store_is_closed(store_of(self));
        status.phase = is_closed ? KS_JOB_CLOSED : KS_JOB_CLOSING;
        return status;
    }
    status.has_teams = self->teams && !ks_teams_are_gone(self->teams);
    status.needs_all_ranks =
        status.has_teams || (ks_job_runs_alone(self->job) && !self->progress.in_finals);
    status.holds_compiles = ks_compiles_should_wait(parts);
    return status;
}

static void leave_bookmark(const ks_job_run *self, const ks_row_counts *counts)
{
    const ks_job_parts *parts = &self->parts;
    ks_timer timer = ks_recorder_timer(parts->recorder);
    ks_earlier so_far = {.rows = counts->succeeded + counts->failed,
                         .failed = counts->failed,
                         .any_succeeded = counts->any_succeeded,
                         .any_ran = self->earlier.any_ran || counts->any_succeeded_now,
                         .timer = counts->any_succeeded_now ? timer : self->earlier.timer};
    ks_file_state file;
    if (ks_recorder_file_state(parts->recorder, &file) &&
        (self->job->tally.rows > 0 || !self->earlier.is_complete))
        ks_bookmark_save(parts, file, &so_far);
}

static void end_closing(ks_job_run *self)
{
    const ks_job_parts *parts = &self->parts;
    ks_tally *tally = &self->job->tally;
    ks_error *verdict = &self->job->verdict;
    bool complete = verdict->code == KS_OK;
    ks_error err;
    bool closed = ks_store_end_close(store_of(self), &tally->is_gathered, &err);
    if (!closed)
        note_failure(self, &err);
    if (!parts->pipeline)
        return;
    const ks_row_counts *counts = ks_pipeline_state_of(parts->pipeline)->counts;
    bool has_rows = tally->rows + tally->earlier_rows > 0;
    tally->has_file = closed && (complete || has_rows);
    if (closed)
        leave_bookmark(self, counts);
    tally->cached = counts->origins[KS_FROM_CACHE];
    tally->shared = counts->origins[KS_SHARED];
    bool is_empty_shard = parts->options->shard_count > 1 && !has_rows;
    if (verdict->code == KS_OK && !tally->is_gathered)
        ks_error_set(verdict, KS_STOPPED,
                     "stopped while the file was being written; run the same command again to "
                     "finish it");
    if (verdict->code == KS_OK && !counts->any_succeeded && !is_empty_shard && !parts->client)
        ks_error_set(verdict, KS_FAILED, "no variant %s",
                     parts->options->compile_only ? "compiled" : "succeeded");
}

void ks_job_run_finish(ks_job_run *self)
{
    ks_job_parts *parts = &self->parts;
    if (parts->recorder)
        end_closing(self);
    const ks_error *verdict = &self->job->verdict;
    if (self->sweep->has_many_jobs && verdict->code != KS_STOPPED)
        ks_notify(&self->observer, KS_NOTE, verdict->code == KS_OK ? "done" : "failed");
    ks_recorder_destroy(parts->recorder);
    ks_pipeline_destroy(parts->pipeline);
    ks_client_destroy(parts->client, self->synced_rows,
                      self->job->verdict.code == KS_OK ? INFINITY : STOPPED_CLIENT_S);
    ks_job_parts_free(parts);
    free(self);
}
