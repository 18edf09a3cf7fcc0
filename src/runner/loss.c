#include "runner/loss.h"

#include <signal.h>

static bool is_jobs(ks_culprit blame)
{
    return blame == KS_BLAME_JOB || blame == KS_BLAME_JOB_CHORE;
}

static bool is_chore(ks_culprit blame)
{
    return blame == KS_BLAME_JOB_CHORE || blame == KS_BLAME_VARIANT_CHORE;
}

static const char *explain(ks_loss loss, ks_arena *arena)
{
    const char *variant = loss.timing->has_functions ? "the variant" : "the kernel";
    const char *who = loss.blame == KS_BLAME_DEVICE ? "the runner"
                      : is_jobs(loss.blame)         ? "the reference kernel"
                                                    : variant;
    if (loss.end)
        return ks_arena_format(arena, "%s crashed: its process %s", who, loss.end->text);
    if (is_chore(loss.blame) || loss.blame == KS_BLAME_DEVICE)
        return ks_arena_format(arena,
                               "the driver gave no answer for %.0f s; look at the node with "
                               "nvidia-smi and dmesg",
                               loss.allowed_s);
    return loss.blame == KS_BLAME_VARIANT
               ? ks_arena_format(arena, "%s ran for over %g s (timing.timeout)", who,
                                 loss.timing->timeout_s)
               : ks_arena_format(arena, "%s did not finish in time", who);
}

ks_report ks_loss_report(ks_loss loss, ks_arena *arena)
{
    /* No kernel sends itself a SIGKILL. */
    bool is_devices = loss.blame == KS_BLAME_DEVICE ||
                      (loss.end ? loss.end->signal == SIGKILL : is_chore(loss.blame));
    ks_report report =
        ks_report_of(is_devices            ? KS_OUTCOME_DEVICE_FAULT
                     : is_jobs(loss.blame) ? KS_OUTCOME_JOB_FAULT
                                           : KS_OUTCOME_ROW,
                     loss.end ? KS_STATUS_RUNTIME_ERROR : KS_STATUS_TIMEOUT, explain(loss, arena));
    report.spoilt = true;
    return report;
}
