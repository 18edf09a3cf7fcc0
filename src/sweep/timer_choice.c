#include "sweep/timer_choice.h"

#include "runner/request.h"
#include "variant/columns.h"

#include <string.h>

#define FIND_CUPTI "load your CUDA module, or set KSWEEP_CUPTI to libcupti"

static const ks_member *first_without_cupti(const ks_cluster *cluster)
{
    for (size_t i = 0; i < cluster->size; i++)
        if (cluster->members[i].has_device && !cluster->members[i].device.has_cupti)
            return &cluster->members[i];
    return NULL;
}

/* CUPTI does not see the kernels that a kernel launches, which takes relocatable code. */
static bool may_launch_on_device(const ks_job *job)
{
    for (size_t i = 0; i < job->option_count; i++)
        if ((strstr(job->options[i], "-rdc") || strstr(job->options[i], "-relocatable-device")) &&
            !strstr(job->options[i], "false"))
            return true;
    return false;
}

bool ks_choose_timer(const ks_job *job, const ks_cluster *cluster, const ks_observer *observer,
                     ks_timer *timer, ks_error *err)
{
    ks_timer begun = *timer;
    ks_timer asked = job->timing.timer;
    if (!cluster->backend->has_profilers || asked == KS_TIMER_RETURNED) {
        *timer = KS_TIMER_UNKNOWN;
        return true;
    }
    if (begun && asked && begun != asked)
        return ks_fail(
            err, KS_BAD_INPUT,
            "the job asks for `timer: %s`, but the file began with %s, and their times do "
            "not compare. Remove that key, choose another output with -o, or start again "
            "with --overwrite",
            ks_timer_names[asked], ks_timer_names[begun]);
    *timer = begun ? begun : asked;
    const ks_member *lacking = first_without_cupti(cluster);
    if (lacking && *timer == KS_TIMER_CUPTI)
        return ks_fail(err, KS_BAD_INPUT, "%s CUPTI, and %s has none: " FIND_CUPTI,
                       begun ? "the file began with" : "the job asks for", lacking->host);
    if (begun == KS_TIMER_EVENTS && !asked && !lacking)
        ks_notify(observer, KS_NOTE, KS_EVENTS_WARNING ": the file began with them");
    if (*timer || !(lacking || may_launch_on_device(job)))
        return true;
    *timer = KS_TIMER_EVENTS;
    if (lacking)
        ks_notify(observer, KS_NOTE, KS_EVENTS_WARNING ": %s has no CUPTI; " FIND_CUPTI,
                  lacking->host);
    else
        ks_notify(observer, KS_NOTE,
                  KS_EVENTS_WARNING
                  ": with relocatable code, kernels may launch kernels that CUPTI "
                  "does not see. If none does, give `timer: cupti`");
    return true;
}
