/* What an ask and its tell cost each strategy, in CPU time, with a large budget on a large space.
 * The costs that it tells come from a formula. */
#include "base/file.h"
#include "job_file/load.h"
#include "search/search.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

enum { PARAMS = 8, IN_FLIGHT = 64, BUDGET = 10000, SWEEP_BUDGET = 1000000 };

static const char job_text[] = "params:\n"
                               "  a: range(1, 11)\n  b: range(1, 11)\n  c: range(1, 11)\n"
                               "  d: range(1, 11)\n  e: range(1, 11)\n  f: range(1, 11)\n"
                               "  g: range(1, 11)\n  h: [0, 1]\n"
                               "restrictions: [a * b <= 60, c + d + e <= 22]\n";

static double cpu_s(void)
{
    struct timespec now;
    clock_gettime(CLOCK_PROCESS_CPUTIME_ID, &now);
    return (double)now.tv_sec + 1e-9 * (double)now.tv_nsec;
}

static double cost_of(const uint32_t *point)
{
    double cost = 1;
    for (int p = 0; p < PARAMS; p++)
        cost += fabs((double)point[p] - p) + 0.3 * (point[p] * point[(p + 1) % PARAMS] % 3);
    return cost;
}

/* Reading the clock costs more than a sweep's proposal, so only learners are timed one by one. */
static bool measure(const ks_space *space, const char *strategy, ks_error *err)
{
    ks_search_options options = {.settings = {strategy, .budget = SWEEP_BUDGET}};
    ks_search *search = ks_search_create(space, &options, err);
    if (!search)
        return false;
    bool learns = ks_search_learns(search);
    size_t budget = learns ? BUDGET : SWEEP_BUDGET;
    uint32_t points[IN_FLIGHT][PARAMS];
    double start_s = cpu_s();
    double last_s = start_s;
    double worst_s = 0;
    for (size_t n = 0; n < budget; n++) {
        uint32_t *point = points[n % IN_FLIGHT];
        if (n >= IN_FLIGHT)
            ks_search_tell(search, point, cost_of(point));
        while (ks_search_ask(search, point, err) == KS_ASK_WAIT)
            continue;
        double now_s = learns ? cpu_s() : last_s;
        worst_s = fmax(worst_s, now_s - last_s);
        last_s = now_s;
    }
    printf("| `%s` | %zu | %.4f | ", strategy, budget, 1000 * (cpu_s() - start_s) / (double)budget);
    printf(learns ? "%.1f |\n" : "|\n", 1000 * worst_s);
    ks_search_destroy(search);
    return true;
}

int main(void)
{
    char path[] = "/tmp/ksweep-bench-XXXXXX.yaml";
    close(mkstemps(path, (int)strlen(".yaml")));
    ks_error err;
    bool ok = ks_file_write(path, (ks_bytes){job_text, strlen(job_text)}, &err);
    ks_job *job = ok ? ks_job_load(path, &(ks_job_options){.space_only = true}, &err) : NULL;
    unlink(path);
    ks_space *space = job ? ks_space_create(job, 0, &err) : NULL;
    ok = space != NULL;
    if (ok)
        printf("%.0f variants, %d in flight\n\n| Strategy | Budget | Mean ms | Worst ms |\n"
               "|---|---|---|---|\n",
               ks_space_size(space, NULL), IN_FLIGHT);
    for (size_t i = 0; ok && ks_search_strategy_at(i); i++)
        ok = measure(space, ks_search_strategy_at(i), &err);
    if (!ok)
        fprintf(stderr, "%s\n", err.message);
    ks_space_destroy(space);
    ks_job_destroy(job);
    return ok ? 0 : 1;
}
