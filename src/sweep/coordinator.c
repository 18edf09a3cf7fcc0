#include "sweep/coordinator.h"

#include "base/clock.h"
#include "sweep/dispatcher.h"
#include "sweep/messages.h"

#include <math.h>
#include <signal.h>
#include <stdlib.h>

static const double REST_S = 0.05;
static const double STOP_WAIT_S = 20, SIGNALLED_STOP_WAIT_S = 6;
static const double LOAD_PERIOD_S = 1, LOAD_FOR_TEAMS = 0.5; /* of a core */
enum { MOST_OPEN_JOBS = 64 };                                /* each has threads and descriptors */

struct ks_coordinator {
    ks_sweep_state sweep;
    ks_dispatcher *dispatcher;
    ks_sweep_job *const *jobs;
    size_t job_count, next_job;
    ks_job_run *open[MOST_OPEN_JOBS]; /* the oldest first */
    size_t open_count;
    ks_progress closed; /* the sum of the jobs that have been */

    ks_error halt; /* its code is KS_OK unless all jobs are to end */
    bool is_stopping, has_lost_messages;
    bool *stopped; /* for each rank */
    double start_s, stop_deadline_s;
    double load_s, load_cpu_s; /* when the load was last taken */
    ks_arena arena;
};

ks_coordinator *ks_coordinator_create(const ks_cluster *cluster, ks_sweep_job *const *jobs,
                                      size_t job_count, const ks_observer *observer)
{
    const ks_sweep_options *options = &jobs[0]->options;
    ks_coordinator *c = ks_alloc(1, sizeof *c);
    *c = (ks_coordinator){.jobs = jobs, .job_count = job_count, .start_s = ks_now_s()};
    c->stopped = ks_arena_alloc(&c->arena, cluster->size, sizeof *c->stopped);
    ks_lanes lanes = ks_lanes_of(cluster, 0, options->compile_only, (ks_key){0}, 0, &c->arena);
    c->dispatcher = ks_dispatcher_create(cluster, lanes.ranks, options->silence_s, 0);
    c->sweep = (ks_sweep_state){cluster, ks_dispatcher_scheduler(c->dispatcher), observer,
                                .has_many_jobs = options->is_one_of_many};
    return c;
}

static void stop_ranks(ks_coordinator *c)
{
    c->is_stopping = true;
    c->stop_deadline_s =
        ks_awake_s() + (c->halt.code == KS_STOPPED ? SIGNALLED_STOP_WAIT_S : STOP_WAIT_S);
    for (size_t rank = 0; rank < c->sweep.cluster->size; rank++)
        ks_world_send(c->sweep.cluster->world, (int)rank, KS_MESSAGE_STOP, &(ks_buf){0});
}

/* The first reason stands. */
static void halt(ks_coordinator *c, const ks_error *why)
{
    if (c->halt.code == KS_OK && !c->is_stopping)
        c->halt = *why;
    if (why->code == KS_STOPPED)
        c->stop_deadline_s = fmin(c->stop_deadline_s, ks_awake_s() + SIGNALLED_STOP_WAIT_S);
    for (size_t i = 0; i < c->open_count; i++)
        ks_job_run_halt(c->open[i], why);
}

static void review_models(ks_coordinator *c, const char *cause)
{
    for (size_t i = 0; i < c->open_count; i++)
        ks_job_run_review_models(c->open[i], cause);
}

static void take_answer(ks_coordinator *c, const ks_message *message)
{
    ks_retirement retired = ks_dispatcher_receive(c->dispatcher, message);
    if (retired.rank == KS_ANY_RANK)
        return;
    const ks_member *member = &c->sweep.cluster->members[retired.rank];
    ks_notify(c->sweep.observer, KS_WARNING, "retiring %s (rank %d on %s), which keeps failing: %s",
              member->device.uuid, retired.rank, member->host, retired.cause);
    review_models(c, retired.cause);
}

void ks_coordinator_receive(ks_coordinator *c, const ks_message *message)
{
    int rank = message->rank;
    ks_reader in = ks_read(message->body);
    ks_error why;
    if (message->tag == KS_MESSAGE_STOPPED) {
        c->stopped[rank] = true;
        c->has_lost_messages |= ks_get_u8(&in);
    } else if (message->tag == KS_MESSAGE_SIGNALLED) {
        int caught = ks_get_u8(&in);
        ks_error_set(&why, KS_STOPPED, "stopped by %s; run the same command again to resume",
                     caught == SIGINT    ? "SIGINT"
                     : caught == SIGTERM ? "SIGTERM"
                                         : "SIGUSR1");
        halt(c, &why);
    }
    if (c->is_stopping || c->halt.code != KS_OK)
        return;
    if (ks_scheduler_heard(c->sweep.scheduler, rank, ks_awake_s()))
        ks_notify(c->sweep.observer, KS_NOTE, "rank %d is answering again", rank);
    if (message->tag == KS_MESSAGE_FAILED) {
        ks_code code = (ks_code)ks_get_u8(&in);
        ks_error_set(&why, code, "rank %d on %s: %s", rank, c->sweep.cluster->members[rank].host,
                     ks_get_text(&in));
        halt(c, &why);
    } else if (message->tag >= KS_FIRST_FROM_LEAD) {
        for (size_t i = 0; i < c->open_count; i++)
            ks_job_run_receive(c->open[i], message);
    } else {
        take_answer(c, message);
    }
}

static void expire_ranks(ks_coordinator *c)
{
    for (int rank; (rank = ks_scheduler_expire(c->sweep.scheduler, ks_awake_s())) != KS_ANY_RANK;) {
        ks_notify(c->sweep.observer, KS_WARNING,
                  "rank %d on %s has not answered for %g s; its work goes to the others", rank,
                  c->sweep.cluster->members[rank].host, c->jobs[0]->options.silence_s);
        review_models(c, "its rank stopped answering");
    }
}

static void add_progress(ks_progress *sum, const ks_progress *part)
{
    sum->done += part->done;
    sum->earlier += part->earlier;
    sum->failed += part->failed;
}

/* What the open jobs are doing, all together. */
typedef struct {
    double rest_s;
    size_t working;
    bool has_teams, needs_all_ranks, holds_compiles;
    ks_progress progress;
} survey;

static survey step_jobs(ks_coordinator *c)
{
    survey all = {.rest_s = REST_S, .progress = {.total = NAN, .best_ms = NAN}};
    size_t kept = 0;
    for (size_t i = 0; i < c->open_count; i++) {
        all.rest_s = fmin(all.rest_s, ks_job_run_step(c->open[i]));
        ks_job_status status = ks_job_run_status(c->open[i]);
        if (status.phase == KS_JOB_CLOSED) {
            add_progress(&c->closed, &status.progress);
            ks_job_run_finish(c->open[i]);
            continue;
        }
        c->open[kept++] = c->open[i];
        all.working += status.phase == KS_JOB_WORKING;
        all.has_teams |= status.has_teams;
        all.needs_all_ranks |= status.needs_all_ranks;
        all.holds_compiles |= status.holds_compiles;
        if (c->sweep.has_many_jobs)
            add_progress(&all.progress, &status.progress);
        else
            all.progress = status.progress;
    }
    c->open_count = kept;
    add_progress(&all.progress, &c->closed);
    all.progress.elapsed_s = ks_now_s() - c->start_s;
    all.progress.jobs = c->sweep.has_many_jobs ? c->job_count : 0;
    all.progress.jobs_done = c->next_job - kept;
    return all;
}

static bool should_open_next(const ks_coordinator *c, const survey *all)
{
    if (c->next_job == c->job_count || c->open_count == MOST_OPEN_JOBS)
        return false;
    return all->working == 0 || (all->rest_s > 0 && !all->needs_all_ranks && !all->holds_compiles &&
                                 !ks_job_runs_alone(c->jobs[c->next_job]) &&
                                 ks_scheduler_wants_work(c->sweep.scheduler));
}

static void restart_load(ks_coordinator *c)
{
    c->load_s = ks_now_s();
    c->load_cpu_s = ks_thread_cpu_s();
}

static void open_next(ks_coordinator *c)
{
    ks_sweep_job *job = c->jobs[c->next_job++];
    if (!job->has_begun)
        c->open[c->open_count++] = ks_job_run_open(job, &c->sweep);
    restart_load(c);
    /* However long that took, it is no rank's silence. */
    for (int rank = 0; (size_t)rank < c->sweep.cluster->size; rank++)
        if (!ks_scheduler_is_silent(c->sweep.scheduler, rank))
            ks_scheduler_heard(c->sweep.scheduler, rank, ks_awake_s());
}

/* Until rank 0 is busy it does better by itself: it compiles no program twice, and lets any core
 * compile for any GPU. */
static void review_load(ks_coordinator *c, const survey *all)
{
    double period_s = ks_now_s() - c->load_s;
    if (period_s < LOAD_PERIOD_S)
        return;
    bool is_busy = ks_thread_cpu_s() - c->load_cpu_s > LOAD_FOR_TEAMS * period_s;
    restart_load(c);
    for (size_t i = 0; is_busy && !all->has_teams && i < c->open_count; i++)
        is_busy = !ks_job_run_form_teams(c->open[i]);
}

double ks_coordinator_step(ks_coordinator *c)
{
    bool is_halted = c->halt.code != KS_OK;
    if (!c->is_stopping && !is_halted)
        expire_ranks(c);
    survey all = step_jobs(c);
    if (c->is_stopping)
        return all.rest_s;
    if (is_halted || (all.working == 0 && c->next_job == c->job_count)) {
        stop_ranks(c);
        return 0;
    }
    if (should_open_next(c, &all)) {
        open_next(c);
        all.rest_s = 0;
    }
    ks_dispatcher_hand_out(c->dispatcher, all.holds_compiles);
    review_load(c, &all);
    if (all.working > 0)
        c->sweep.observer->progress(c->sweep.observer->context, &all.progress);
    return all.rest_s;
}

struct pollfd ks_coordinator_pollfd(const ks_coordinator *c)
{
    return c->open_count > 0 ? ks_job_run_status(c->open[0]).pollfd : (struct pollfd){.fd = -1};
}

static bool all_stopped(const ks_coordinator *c, bool counting_silent)
{
    for (size_t rank = 0; rank < c->sweep.cluster->size; rank++)
        if (!c->stopped[rank] &&
            (counting_silent || !ks_scheduler_is_silent(c->sweep.scheduler, (int)rank)))
            return false;
    return true;
}

bool ks_coordinator_is_over(const ks_coordinator *c)
{
    return c->is_stopping && c->open_count == 0 && c->stopped[0] &&
           (all_stopped(c, false) || ks_awake_s() > c->stop_deadline_s);
}

bool ks_coordinator_finish(ks_coordinator *c, bool *abandon, ks_error *err)
{
    *abandon = !all_stopped(c, true) || c->has_lost_messages;
    *err = c->halt;
    ks_dispatcher_destroy(c->dispatcher);
    ks_arena_free(&c->arena);
    free(c);
    return err->code == KS_OK;
}
