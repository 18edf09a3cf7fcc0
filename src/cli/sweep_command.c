#include "cli/sweep_command.h"

#include "base/clock.h"
#include "cli/display.h"
#include "cli/job_list.h"
#include "cli/progress.h"
#include "cli/stop_signals.h"
#include "cli/sweep_summary.h"
#include "cluster/gpu_fit.h"
#include "cluster/node_files.h"
#include "cluster/tasks.h"
#include "job_file/target.h"
#include "language/cuda/nvrtc_build.h"
#include "language/languages.h"
#include "process/standard_files.h"
#include "sweep/sweep.h"

#include <fcntl.h>
#include <string.h>
#include <unistd.h>

enum { MAX_COMPILERS = 1024 };

bool ks_read_rank_options(const ks_args *args, ks_rank_options *options, ks_error *err)
{
    uint64_t compilers = 0;
    bool ok = ks_args_integer(args, "compilers", 1, MAX_COMPILERS, &compilers, err);
    *options = (ks_rank_options){.backend = ks_backend_named(ks_args_text(args, "device", "auto")),
                                 .arch = ks_args_text(args, "arch", NULL),
                                 .compilers = (int64_t)compilers};
    return ok && (!options->arch || ks_nvrtc_check_arch(options->arch, err));
}

ks_job_options ks_job_options_without_gpu(const ks_args *args)
{
    const char *arch = ks_args_text(args, "arch", NULL);
    ks_job_options options = {.multiprocessors = arch ? ks_usual_multiprocessors(arch) : 0};
    options.sets = ks_args_all(args, "set", &options.set_count);
    return options;
}

/* One rank's part in the command. The jobs are rank 0's alone. */
typedef struct {
    const ks_args *args;
    bool compile_only, serves;
    ks_world *world;
    bool leads, abandon, is_emulated;
    const volatile sig_atomic_t *caught;
    int from_client, to_client;
    double start_s;
    ks_rank_options ranks;
    ks_rank_setup *setup;
    ks_job_list jobs;
    ks_progress_view view;
    ks_observer observer;
} sweeper;

static bool check_devices(const sweeper *self, const ks_job *job, ks_error *err)
{
    const ks_cluster *cluster = ks_rank_setup_cluster(self->setup);
    bool is_assembly = job->kernel.language->is_assembly;
    if (is_assembly)
        ks_warn_of_newer_ptx(cluster, &self->observer);
    const char *where = ks_args_has(self->args, "arch") ? "--arch" : job->target->arch_where;
    return (cluster->arch && is_assembly && !job->reference) ||
           ks_check_gpu_fit(cluster, cluster->arch, where, err);
}

/* The devices are looked for while the jobs are read, unless one turns out to need them. */
static bool read_jobs(sweeper *self, ks_error *err)
{
    ks_job_list *jobs = &self->jobs;
    *jobs = (ks_job_list){self->args, &self->observer, self->compile_only,
                          .reading = ks_job_options_without_gpu(self->args)};
    uint64_t samples = 0;
    if (!ks_args_integer(self->args, "samples", 1, KS_MAX_SAMPLES, &samples, err))
        return false;
    jobs->reading.samples = (uint32_t)samples;
    jobs->reading.is_served = self->serves;
    if (!self->compile_only)
        jobs->reading.multiprocessors = KS_COUNT_TO_COME;
    bool needs_devices = false;
    bool ok = !self->leads || ks_job_list_read(jobs, &needs_devices, err);
    if (!ks_world_agree(self->world, !ok || !needs_devices, &(ks_error){.code = KS_FAILED})) {
        if (!ks_rank_setup_find_devices(self->setup, &self->observer, err))
            return false;
        ok = ks_job_list_read_rest(jobs, ks_rank_setup_cluster(self->setup), err);
    }
    ok = ok && ks_job_list_read_options(jobs, err);
    for (size_t i = 0; i < jobs->count; i++) {
        jobs->items[i].sweep.options.from_client = self->from_client;
        jobs->items[i].sweep.options.to_client = self->to_client;
    }
    return ks_world_agree(self->world, ok, err);
}

static bool check_node_files(const sweeper *self, ks_error *err)
{
    ks_buf count = {0};
    ks_put_u64(&count, self->jobs.count);
    ks_world_share(self->world, &count);
    ks_reader in = ks_read(ks_buf_bytes(&count));
    bool ok = true;
    for (size_t i = 0, total = ks_get_u64(&in); ok && i < total; i++)
        ok = ks_check_node_files(ks_rank_setup_cluster(self->setup),
                                 self->leads ? self->jobs.items[i].sweep.job->job : NULL,
                                 &self->observer, err);
    ks_buf_free(&count);
    return ok;
}

/* `first` is rank 0's first job of the group, and elsewhere NULL. */
static bool set_ranks_up(sweeper *self, const ks_listed_job *first, ks_error *err)
{
    const ks_job *job = first ? first->sweep.job->job : NULL;
    if (first)
        ks_rank_setup_set_arch(self->setup, first->arch);
    return ks_rank_setup_finish(self->setup, first ? first->toolchain : "",
                                job ? job->timing : (ks_timing){0}, &self->observer, err);
}

static bool lead_group(sweeper *self, ks_job_group group, ks_error *err)
{
    const ks_cluster *cluster = ks_rank_setup_cluster(self->setup);
    self->is_emulated = cluster->backend->labels.is_emulated;
    for (size_t i = 0; i < group.count; i++)
        group.jobs[i]->has_begun =
            !check_devices(self, group.jobs[i]->job->job, &group.jobs[i]->verdict);
    return ks_sweep_lead(cluster, ks_rank_setup_take_children(self->setup), group.jobs, group.count,
                         &self->observer, self->caught, &self->abandon, err);
}

/* The status of the command: a stop outweighs a failure, so that a script resumes. */
static ks_code code_of(const ks_job_list *jobs, ks_code halt)
{
    ks_code code = halt;
    for (size_t i = 0; i < jobs->count; i++) {
        const ks_sweep_job *job = &jobs->items[i].sweep;
        if (job->has_begun && jobs->count == 1)
            return job->verdict.code;
        code = KS_MAX(code, job->verdict.code);
    }
    return code;
}

/* Each group of jobs gets compilers and runners of its own. err is why the rest were left. */
static void sweep(sweeper *self, ks_error *err)
{
    ks_job_group group = ks_job_list_take_group(&self->jobs);
    if (!set_ranks_up(self, group.first, err) || !check_node_files(self, err))
        return;
    ks_sweep_has_begun();
    for (;;) {
        ks_dismissal dismissal;
        *err = (ks_error){0};
        if (self->leads) {
            bool ok = lead_group(self, group, err);
            group = ks_job_list_take_group(&self->jobs);
            if (ok && group.count > 0 && (self->abandon || *self->caught))
                ok = ks_fail(
                    err, *self->caught ? KS_STOPPED : KS_FAILED,
                    "%s before all the jobs had begun; run the same command again to resume",
                    *self->caught ? "stopped" : "a rank was lost");
            dismissal = (ks_dismissal){code_of(&self->jobs, err->code), ok && group.count > 0};
            ks_sweep_dismiss(self->world, dismissal);
        } else {
            dismissal = ks_sweep_follow(ks_rank_setup_cluster(self->setup),
                                        ks_rank_setup_take_children(self->setup), self->caught);
            err->code = dismissal.code;
        }
        if (!dismissal.goes_on)
            return;
        ks_rank_setup_destroy(self->setup);
        self->setup = ks_rank_setup_begin(self->world, &self->ranks);
        if (!set_ranks_up(self, group.first, err))
            return;
    }
}

static void add_tally(ks_tally *sum, const ks_tally *part)
{
    sum->rows += part->rows;
    sum->compiled += part->compiled;
    sum->shared += part->shared;
    sum->cached += part->cached;
    sum->compilers = KS_MAX(sum->compilers, part->compilers);
    sum->devices = KS_MAX(sum->devices, part->devices);
    sum->compile_s += part->compile_s;
    sum->runner_s += part->runner_s;
    sum->kernel_s += part->kernel_s;
}

/* Turns err, which is why the jobs were halted, into the command's verdict. */
static void summarise(sweeper *self, ks_error *err)
{
    const ks_job_list *jobs = &self->jobs;
    double total_s = ks_now_s() - self->start_s;
    ks_code code = code_of(jobs, err->code);
    ks_tally sum = {0};
    size_t failed = 0;
    ks_progress_clear(&self->view);
    for (size_t i = 0; i < jobs->count; i++) {
        ks_sweep_job *job = &jobs->items[i].sweep;
        ks_error unreadable;
        if (sum.compilers > 0 && job->tally.has_file)
            putchar('\n');
        if (job->tally.has_file && !(self->serves && ks_args_has(self->args, "quiet")) &&
            !ks_print_sweep_summary(job, self->is_emulated, code == KS_STOPPED, total_s,
                                    &unreadable) &&
            job->verdict.code == KS_OK)
            job->verdict = unreadable;
        add_tally(&sum, &job->tally);
    }
    if (jobs->count == 1) {
        *err = jobs->items->sweep.has_begun ? jobs->items->sweep.verdict : *err;
        return;
    }
    if (sum.compilers > 0)
        ks_print_tally(&sum, "All jobs", self->is_emulated, total_s);
    fflush(stdout);
    for (size_t i = 0; i < jobs->count; i++) {
        const ks_error *verdict = &jobs->items[i].sweep.verdict;
        if (verdict->code == KS_OK || strcmp(verdict->message, err->message) == 0)
            continue;
        ks_print_message(ks_arena_format(self->args->arena, "%s: ", self->args->operands.items[i]),
                         verdict->message);
        failed++;
    }
    if (err->code == KS_OK)
        ks_error_set(err, KS_OK, "%zu of the %zu jobs did not succeed", failed, jobs->count);
    err->code = code_of(jobs, err->code);
}

static bool run(sweeper *self, ks_error *err)
{
    if ((!ks_args_has(self->args, "shard") && !ks_tasks_check(ks_world_size(self->world), err)) ||
        !ks_world_agree(self->world, ks_read_rank_options(self->args, &self->ranks, err), err))
        return false;
    /* The results go to their file, so nobody need listen to the summary. */
    if (ks_standard_file_was_closed(STDOUT_FILENO) && !freopen("/dev/null", "w", stdout))
        return ks_fail(err, KS_FAILED, "cannot open /dev/null");
    self->ranks.compile_only = self->compile_only;
    self->setup = ks_rank_setup_begin(self->world, &self->ranks);
    if (!read_jobs(self, err))
        return false;
    sweep(self, err);
    if (self->leads)
        summarise(self, err);
    return err->code == KS_OK;
}

/* Whatever else is printed then goes to standard error. srun sends the input to every rank, and
 * would stall on those that kept theirs open unread. */
static bool set_client_aside(sweeper *self, bool leads, ks_error *err)
{
    self->from_client = leads ? fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, STDERR_FILENO + 1) : -1;
    self->to_client = leads ? fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, STDERR_FILENO + 1) : -1;
    bool has_client = self->from_client >= 0 && self->to_client >= 0 &&
                      !ks_standard_file_was_closed(STDIN_FILENO) &&
                      !ks_standard_file_was_closed(STDOUT_FILENO) &&
                      !ks_standard_file_was_closed(STDERR_FILENO);
    return ((!leads || has_client) && freopen("/dev/null", "r", stdin) &&
            dup2(STDERR_FILENO, STDOUT_FILENO) >= 0) ||
           ks_fail(err, KS_BAD_INPUT, "serve needs its standard input, output and error open");
}

bool ks_command_sweep(const ks_args *args, ks_sweep_kind kind, ks_error *err)
{
    sweeper self = {args, kind == KS_SWEEP_COMPILES, kind == KS_SWEEP_SERVES, .start_s = ks_now_s(),
                    .caught = ks_catch_stop_signals()};
    ks_world *world = self.world = ks_world_join(err);
    if (!world)
        return false;
    self.leads = ks_world_rank(world) == 0;
    if (self.serves && !ks_world_agree(world, set_client_aside(&self, self.leads, err), err))
        return ks_leave_world(world, false, false, err);
    self.observer = ks_progress_observer(&self.view, ks_args_has(args, "quiet"));
    bool ok = run(&self, err);
    ks_rank_setup_destroy(self.setup);
    ks_job_list_free(&self.jobs);
    return ks_leave_world(world, self.abandon, ok, err);
}

bool ks_leave_world(ks_world *world, bool abandon, bool ok, ks_error *err)
{
    /* Once any rank has left with an error, the launcher may kill rank 0 before it can speak. */
    fflush(stdout);
    if (!ok && ks_world_rank(world) == 0)
        ks_print_message("", err->message);
    err->message[0] = '\0';
    if (abandon)
        ks_warn("ending the job with MPI_Abort, since a rank does not answer. The sweep's own "
                "status is %d, though the launcher may report a failure",
                ok ? KS_OK : (int)err->code);
    ks_world_leave(world, abandon, ok ? KS_OK : (int)err->code);
    return ok;
}
