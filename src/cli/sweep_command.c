#include "cli/sweep_command.h"

#include "base/clock.h"
#include "cli/display.h"
#include "cli/overview_text.h"
#include "cli/progress.h"
#include "cli/sweep_options.h"
#include "cluster/gpu_fit.h"
#include "cluster/node_files.h"
#include "cluster/tasks.h"
#include "job_file/target.h"
#include "language/cuda/nvrtc_build.h"
#include "language/languages.h"
#include "sweep/gpu_counts.h"

#include <fcntl.h>
#include <inttypes.h>
#include <string.h>
#include <unistd.h>

enum { MAX_COMPILERS = 1024 };

static volatile sig_atomic_t caught_signal, has_begun;

/* Getting ready may block for long, in a driver say, and has nothing to save. SIGUSR1 is only a
 * warning, so it waits until all ranks can stop together. */
static void note_signal(int number)
{
    static const char message[] = "ksweep: stopped before the sweep began\n";
    caught_signal = number;
    if (has_begun || number == SIGUSR1)
        return;
    ssize_t written = write(STDERR_FILENO, message, sizeof message - 1);
    (void)written;
    _exit(KS_STOPPED);
}

static void catch_signals(void)
{
    static const int stopping[] = {SIGINT, SIGTERM, SIGUSR1};
    struct sigaction action = {.sa_handler = note_signal, .sa_flags = SA_RESTART};
    for (size_t i = 0; i < KS_COUNT(stopping); i++)
        sigaction(stopping[i], &action, NULL);
    /* A closed log or a file-size limit must come as an error, not end the sweep unrecorded. */
    signal(SIGPIPE, SIG_IGN);
    signal(SIGXFSZ, SIG_IGN);
}

bool ks_read_rank_options(const ks_args *args, ks_rank_options *options, ks_error *err)
{
    uint64_t compilers = 0;
    bool ok = ks_args_integer(args, "compilers", 1, MAX_COMPILERS, &compilers, err);
    *options = (ks_rank_options){.backend = ks_backend_named(ks_args_text(args, "device", "auto")),
                                 .arch = ks_args_text(args, "arch", NULL),
                                 .compilers = (int64_t)compilers};
    return ok && (!options->arch || ks_nvrtc_check_arch(options->arch, err));
}

static const char *share(ks_arena *arena, double busy_s, size_t hands, double wall_s)
{
    return ks_arena_format(arena, "%s (%.0f%%)", ks_duration(arena, busy_s),
                           100 * busy_s / ((double)hands * wall_s));
}

static void print_tally(const ks_tally *tally, bool is_emulated, double total_s, ks_arena *arena)
{
    printf("\nThis run: %" PRIu64 " row%s in %s\n", tally->rows, tally->rows == 1 ? "" : "s",
           ks_duration(arena, total_s));
    printf("  compiling  %zu compiler%s busy for %s: ", tally->compilers,
           tally->compilers > 1 ? "s" : "",
           share(arena, tally->compile_s, tally->compilers, total_s));
    printf("%" PRIu64 " program%s compiled, %" PRIu64 " from the cache, %" PRIu64 " shared\n",
           tally->compiled, tally->compiled == 1 ? "" : "s", tally->cached, tally->shared);
    if (tally->devices > 0)
        printf("  measuring  %zu %s%s busy for %s, in kernels for %s\n", tally->devices,
               is_emulated ? "CPU runner" : "GPU", tally->devices > 1 ? "s" : "",
               share(arena, tally->runner_s, tally->devices, total_s),
               share(arena, tally->kernel_s, tally->devices, total_s));
}

/* One rank's part in a sweep. The job and the options are rank 0's alone. */
typedef struct {
    const ks_args *args;
    bool compile_only, serves;
    int from_client, to_client;
    double start_s;
    ks_rank_setup *setup;
    ks_job_copies copies;
    ks_sweep_options options;
    ks_progress_view view;
    ks_observer observer;
    ks_tally tally;
} sweeper;

ks_job_options ks_job_options_without_gpu(const ks_args *args)
{
    const char *arch = ks_args_text(args, "arch", NULL);
    ks_job_options options = {.multiprocessors = arch ? ks_usual_multiprocessors(arch) : 0};
    options.sets = ks_args_all(args, "set", &options.set_count);
    return options;
}

bool ks_choose_arch(const ks_args *args, const ks_job *job, const char **arch, ks_error *err)
{
    *arch = ks_args_text(args, "arch", job->arch);
    if (!job->arch || ks_args_has(args, "arch") || ks_nvrtc_check_arch(job->arch, err))
        return true;
    ks_error_prefix(err, "%s", job->target->arch_where);
    return false;
}

/* On rank 0. */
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

static bool read_options(sweeper *self, ks_error *err)
{
    const ks_args *args = self->args;
    const ks_job *job = self->copies.items[0]->job;
    const char *arch = NULL;
    if (!ks_choose_arch(args, job, &arch, err) ||
        !ks_read_sweep_options(args, job, self->compile_only, &self->options, err))
        return false;
    if (self->compile_only && !arch)
        return ks_fail(err, KS_BAD_INPUT,
                       "compile needs --arch, such as --arch sm_90 for an H100, or `arch` in the "
                       "job");
    self->options.from_client = self->from_client;
    self->options.to_client = self->to_client;
    ks_rank_setup_set_arch(self->setup, arch);
    const ks_param *clock = ks_first_clock_param(job);
    if (clock && !self->compile_only && !ks_args_has(args, "allow-clock-control"))
        return ks_fail(err, KS_BAD_INPUT,
                       "%s: '%s' changes the GPU's settings for everyone who uses it; if the "
                       "GPU is yours alone, pass --allow-clock-control",
                       clock->where, clock->name);
    return true;
}

/* The devices are looked for while a job is read, unless it turns out to need them. */
static bool prepare_job(sweeper *self, ks_world *world, ks_error *err)
{
    const char *path = self->args->operands.items[0];
    bool leads = ks_world_rank(world) == 0;
    ks_job_options options = ks_job_options_without_gpu(self->args);
    uint64_t samples = 0;
    if (!ks_args_integer(self->args, "samples", 1, KS_MAX_SAMPLES, &samples, err))
        return false;
    options.samples = (uint32_t)samples;
    options.is_served = self->serves;
    if (!self->compile_only)
        options.multiprocessors = KS_COUNT_TO_COME;
    bool ok = !leads || ks_open_without_gpus(&self->copies, path, &options, &self->observer, err);
    bool needs_devices = !ok && err->code == KS_FAILED && !self->compile_only;
    ks_error unused = {.code = KS_FAILED};
    if (!ks_world_agree(world, !needs_devices, &unused)) {
        if (!ks_rank_setup_find_devices(self->setup, &self->observer, err))
            return false;
        ok = !leads || ks_open_for_gpus(&self->copies, path, options,
                                        ks_rank_setup_cluster(self->setup), &self->observer, err);
    }
    return ks_world_agree(world, ok && (!leads || read_options(self, err)), err);
}

static bool sweep(sweeper *self, ks_world *world, ks_error *err)
{
    ks_rank_options ranks;
    if ((!ks_args_has(self->args, "shard") && !ks_tasks_check(ks_world_size(world), err)) ||
        !ks_world_agree(world, ks_read_rank_options(self->args, &ranks, err), err))
        return false;
    ranks.compile_only = self->compile_only;
    self->setup = ks_rank_setup_begin(world, &ranks);
    if (!prepare_job(self, world, err))
        return false;
    const ks_prepared_job *prepared = self->copies.count ? self->copies.items[0] : NULL;
    const ks_job *job = prepared ? prepared->job : NULL;
    if (!ks_rank_setup_finish(self->setup, job ? ks_job_toolchain(job, self->args->arena) : "",
                              job ? job->timing : (ks_timing){0}, &self->observer, err) ||
        !ks_world_agree(world, !job || check_devices(self, job, err), err) ||
        !ks_check_node_files(ks_rank_setup_cluster(self->setup), job, &self->observer, err))
        return false;
    has_begun = true;
    return ks_sweep(ks_rank_setup_cluster(self->setup), ks_rank_setup_take_children(self->setup),
                    prepared, &self->options, &self->observer, &caught_signal, &self->tally, err);
}

static bool summarise(sweeper *self, bool ok, ks_error *err)
{
    ks_progress_clear(&self->view);
    double total_s = ks_now_s() - self->start_s;
    if (!self->tally.has_file || (self->serves && ks_args_has(self->args, "quiet")))
        return ok;
    ks_error unreadable;
    if (!ks_print_summary(stdout, self->options.output, &unreadable)) {
        *err = ok ? unreadable : *err;
        return false;
    }
    print_tally(&self->tally, ks_rank_setup_cluster(self->setup)->backend->labels.is_emulated,
                total_s, self->args->arena);
    return ok;
}

/* Whatever else is printed then goes to standard error. srun sends the input to every rank, and
 * would stall on those that kept theirs open unread. */
static bool set_client_aside(sweeper *self, bool leads, ks_error *err)
{
    self->from_client = leads ? fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, STDERR_FILENO + 1) : -1;
    self->to_client = leads ? fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, STDERR_FILENO + 1) : -1;
    return ((!leads || (self->from_client >= 0 && self->to_client >= 0)) &&
            freopen("/dev/null", "r", stdin) && dup2(STDERR_FILENO, STDOUT_FILENO) >= 0) ||
           ks_fail(err, KS_BAD_INPUT, "serve needs its standard input, output and error open");
}

bool ks_command_sweep(const ks_args *args, ks_sweep_kind kind, ks_error *err)
{
    sweeper self = {args, kind == KS_SWEEP_COMPILES, kind == KS_SWEEP_SERVES,
                    .start_s = ks_now_s()};
    catch_signals();
    ks_world *world = ks_world_join(err);
    if (!world)
        return false;
    if (self.serves &&
        !ks_world_agree(world, set_client_aside(&self, ks_world_rank(world) == 0, err), err))
        return ks_leave_world(world, false, false, err);
    self.observer = ks_progress_observer(&self.view, ks_args_has(args, "quiet"));
    bool ok = summarise(&self, sweep(&self, world, err), err);
    ks_rank_setup_destroy(self.setup);
    ks_job_copies_free(&self.copies);
    return ks_leave_world(world, self.tally.abandon, ok, err);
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
