#include "base/clock.h"

#include <time.h>

static double read_clock(clockid_t clock)
{
    struct timespec now;
    clock_gettime(clock, &now);
    return (double)now.tv_sec + (double)now.tv_nsec * 1e-9;
}

double ks_now_s(void)
{
    return read_clock(CLOCK_MONOTONIC);
}

double ks_unix_s(void)
{
    return read_clock(CLOCK_REALTIME);
}

double ks_thread_cpu_s(void)
{
    return read_clock(CLOCK_THREAD_CPUTIME_ID);
}

void ks_sleep_s(double seconds)
{
    struct timespec span = {.tv_sec = (time_t)seconds};
    span.tv_nsec = (long)((seconds - (double)span.tv_sec) * 1e9);
    nanosleep(&span, NULL);
}

double ks_awake_s(void)
{
    static double awake_s;
    static double last_s;
    double now_s = ks_now_s();
    awake_s += now_s - last_s < 1 ? now_s - last_s : 1;
    last_s = now_s;
    return awake_s;
}
