#include "compiler/memory_watch.h"

#include "base/clock.h"
#include "base/memory.h"
#include "process/census.h"

#include <math.h>
#include <stdlib.h>
#include <sys/timerfd.h>
#include <unistd.h>

/* Shares of the limit. The rest is for growth between two looks, for the kernel's own tables, and
 * for a $TMPDIR that lies in memory. */
static const double FULL = 0.85;
static const double ROOMY = 0.6;

static const double GROWTH_MB_PER_S = 1000; /* of one compiler, at its fastest */
static const double LEAP_MB = 64;           /* and by how much before it can be stopped */
static const double SHORTEST_PERIOD_S = 0.02;
static const double LONGEST_PERIOD_S = 1;
static const double PERIOD_IN_LOOKS = 10; /* so that looking takes a tenth of the time at most */

struct ks_memory_watch {
    double limit_mb, used_mb;
    size_t compilers;
    double due_s;
    int timer;
};

ks_memory_watch *ks_memory_watch_create(double limit_mb, size_t compilers)
{
    ks_memory_watch watch = {.limit_mb = limit_mb,
                             .compilers = compilers,
                             .timer = timerfd_create(CLOCK_MONOTONIC, TFD_CLOEXEC)};
    return ks_copy(&watch, sizeof watch);
}

void ks_memory_watch_destroy(ks_memory_watch *watch)
{
    if (watch && watch->timer >= 0)
        close(watch->timer);
    free(watch);
}

double ks_memory_watch_excess_mb(ks_memory_watch *watch, size_t busy)
{
    if (ks_now_s() < watch->due_s)
        return 0;
    /* The time on the wall would put looks off just when the cores are busiest. */
    double start_s = ks_thread_cpu_s();
    double full_mb = fmin(FULL * watch->limit_mb, watch->limit_mb - LEAP_MB * (double)busy);
    watch->used_mb = ks_census_tree_mb(getpid(), KS_ANONYMOUS_PAGES);
    /* The quick count takes the pages that forks of PyTorch share once for each of them. */
    if (watch->used_mb > ROOMY * watch->limit_mb)
        watch->used_mb = fmin(watch->used_mb, ks_census_tree_mb(getpid(), KS_SHARE_OF_PAGES));
    double cost_s = ks_thread_cpu_s() - start_s;
    double period_s = (full_mb - watch->used_mb) / (GROWTH_MB_PER_S * (double)watch->compilers);
    period_s = fmax(period_s, fmax(SHORTEST_PERIOD_S, PERIOD_IN_LOOKS * cost_s));
    period_s = fmin(period_s, LONGEST_PERIOD_S);
    watch->due_s = ks_now_s() + period_s;
    struct itimerspec alarm = {.it_value = {(time_t)period_s, (long)(fmod(period_s, 1) * 1e9)}};
    timerfd_settime(watch->timer, 0, &alarm, NULL);
    return fmax(watch->used_mb - full_mb, 0);
}

bool ks_memory_watch_has_room(const ks_memory_watch *watch)
{
    return !watch || watch->used_mb < ROOMY * watch->limit_mb;
}

struct pollfd ks_memory_watch_pollfd(const ks_memory_watch *watch)
{
    return (struct pollfd){.fd = watch->timer, .events = POLLIN};
}
