#include "cli/sweep_summary.h"

#include "cli/display.h"
#include "cli/overview_text.h"
#include "cli/progress.h"

#include <inttypes.h>

/* Reading more would keep the allocation, or the stop, waiting. */
enum { MOST_ROWS = 1000000, MOST_ROWS_AFTER_A_STOP = 200000 };

static const char *share(ks_arena *arena, double busy_s, size_t hands, double wall_s)
{
    return ks_arena_format(arena, "%s (%.0f%%)", ks_duration(arena, busy_s),
                           100 * busy_s / ((double)hands * wall_s));
}

void ks_print_tally(const ks_tally *tally, const char *heading, bool is_emulated, double total_s)
{
    ks_arena arena = {0};
    printf("\n%s: %" PRIu64 " row%s in %s\n", heading, tally->rows, tally->rows == 1 ? "" : "s",
           ks_duration(&arena, total_s));
    printf("  compiling  %zu compiler%s busy for %s: ", tally->compilers,
           tally->compilers > 1 ? "s" : "",
           share(&arena, tally->compile_s, tally->compilers, total_s));
    printf("%" PRIu64 " program%s compiled, %" PRIu64 " from the cache, %" PRIu64 " shared\n",
           tally->compiled, tally->compiled == 1 ? "" : "s", tally->cached, tally->shared);
    if (tally->devices > 0)
        printf("  measuring  %zu %s%s busy for %s, in kernels for %s\n", tally->devices,
               is_emulated ? "CPU runner" : "GPU", tally->devices > 1 ? "s" : "",
               share(&arena, tally->runner_s, tally->devices, total_s),
               share(&arena, tally->kernel_s, tally->devices, total_s));
    ks_arena_free(&arena);
}

bool ks_print_sweep_summary(const ks_sweep_job *job, bool is_emulated, bool is_stopped,
                            double total_s, ks_error *err)
{
    const ks_tally *tally = &job->tally;
    const char *path = job->options.output;
    if (!tally->is_gathered)
        ks_say(stdout,
               "%s: there was no time to write it, so its newest rows are only in the journal. A "
               "resume brings them in; so does `ksweep merge FILE -o FILE`",
               path);
    else if ((is_stopped && job->options.is_one_of_many) ||
             tally->rows + tally->earlier_rows > (is_stopped ? MOST_ROWS_AFTER_A_STOP : MOST_ROWS))
        ks_say(stdout, "%s: `ksweep show` describes its rows, and `ksweep best` names its winners",
               path);
    else if (!ks_print_summary(stdout, path, err))
        return false;
    if (!job->options.is_one_of_many)
        ks_print_tally(tally, "This run", is_emulated, total_s);
    return true;
}
