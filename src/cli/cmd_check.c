#include "cli/display.h"
#include "cli/progress.h"
#include "cli/sweep_command.h"
#include "cli/sweep_options.h"
#include "job_file/candidates.h"
#include "language/cuda/nvrtc_build.h"
#include "sweep/gpu_counts.h"
#include "sweep/trial_compile.h"

static bool verifies(const ks_job *job)
{
    bool any = job->reference != NULL;
    for (size_t i = 0; i < job->argument_count; i++)
        any = any || job->arguments[i].expect.kind != KS_FILL_NONE;
    return any;
}

static void print_size(const ks_prepared_job *prepared)
{
    const ks_job *job = prepared->job;
    bool all_exact = false;
    double total = ks_source_size(prepared->source, &all_exact);
    ks_say(stdout, "%s: %s%.0f variants in %zu workload%s", job->name, all_exact ? "" : "about ",
           total, job->workload_count, job->workload_count > 1 ? "s" : "");
}

static bool run(const ks_args *args, ks_error *err)
{
    ks_progress_view view;
    ks_observer observer = ks_progress_observer(&view, false);
    ks_job_options options = ks_job_options_without_gpu(args);
    ks_prepared_job *prepared =
        ks_prepared_job_open(args->operands.items[0], &options, &observer, err);
    if (!prepared)
        return false;
    ks_tell_assumed_count(prepared->job, &observer);
    print_size(prepared);
    ks_buf report = {0};
    const char *arch = NULL;
    bool ok = ks_choose_arch(args, prepared->job, &arch, err);
    arch = arch ? arch : KS_DEFAULT_ARCH;
    bool is_corpus = ks_job_is_corpus(prepared->job); /* no one source speaks for the rest */
    ok = ok && ks_nvrtc_check_arch(arch, err) &&
         (is_corpus || ks_trial_compile(prepared, arch, &report, err));
    fputs(ks_harmless_lines(args->arena, ks_buf_text(&report)), stdout);
    if (ok && !is_corpus && !ks_job_has_problems(prepared->job) && !verifies(prepared->job))
        ks_warn("the job verifies nothing: give 'verify.kernel', or 'expect' on an output");
    size_t unusable = ks_unusable_candidates(prepared->job);
    if (ok && unusable > 0)
        printf("The job can run, but %zu of its candidates cannot be used.\n", unusable);
    else if (ok)
        puts("The job is sound.");
    fflush(stdout);
    ks_buf_free(&report);
    ks_prepared_job_close(prepared);
    return ok;
}

static const ks_option options[] = {
    KS_SET_OPTION,
    {"arch", 0, "sm_NN", "compile for this (default: the job's arch, or " KS_DEFAULT_ARCH ")"},
    {0},
};

const ks_command ks_check_command = {
    .name = "check",
    .operands = "JOB",
    .summary = "validate a job and compile one variant, with no GPU",
    .options = options,
    .run = run,
};
