#include "cli/progress.h"

#include "cli/display.h"
#include "cluster/launcher.h"

#include <inttypes.h>
#include <math.h>
#include <sys/ioctl.h>
#include <unistd.h>

static const double REDRAW_S = 0.1;
/* In a log, lines come at a tenth of the time so far, within these bounds. */
static const double FIRST_LINE_S = 5;
static const double LONGEST_GAP_S = 300;

const char *ks_duration(ks_arena *arena, double seconds)
{
    if (seconds < 100)
        return ks_arena_format(arena, seconds < 10 ? "%.2f s" : "%.1f s", seconds);
    if (seconds < 6000)
        return ks_arena_format(arena, "%.1f min", seconds / 60);
    if (seconds < 100 * 3600)
        return ks_arena_format(arena, "%.1f h", seconds / 3600);
    return ks_arena_format(arena, "%.3g days", seconds / 86400);
}

static void describe(ks_buf *out, const ks_progress *progress)
{
    double done = (double)progress->done;
    double total = fmax(progress->total, done);
    double rate = (double)(progress->done - progress->earlier) / fmax(progress->elapsed_s, 1e-3);
    double left_s = fmin((total - done) / rate, progress->left_s);
    if (progress->jobs)
        ks_buf_printf(out, "%" PRIu64 " of %" PRIu64 " jobs done; rows: ", progress->jobs_done,
                      progress->jobs);
    ks_buf_printf(out, "%" PRIu64, progress->done);
    if (!isnan(progress->total))
        ks_buf_printf(out, "/%.*g (%.0f%%)", total < 1e12 ? 12 : 3, total,
                      floor(100 * done / fmax(total, 1)));
    ks_buf_printf(out, ", %.*f/s", rate < 100, rate);
    ks_arena arena = {0};
    if (progress->in_finals)
        ks_buf_add_text(out, ", timing the leaders again");
    else if (isfinite(left_s) && !isnan(progress->total))
        ks_buf_printf(out, ", %s left", ks_duration(&arena, left_s));
    ks_buf_printf(out, ", %" PRIu64 " failed", progress->failed);
    if (!isnan(progress->best_ms))
        ks_buf_printf(out, ", best %.4g ms%s", progress->best_ms,
                      progress->is_emulated ? " (CPU time)" : "");
    if (!isnan(progress->best_ms) && progress->best_workload)
        ks_buf_printf(out, " in %s", ks_harmless(&arena, progress->best_workload));
    ks_arena_free(&arena);
}

void ks_progress_clear(ks_progress_view *view)
{
    if (view->line_is_open)
        fputs("\r\033[K", stderr);
    view->line_is_open = false;
}

static void show(void *context, const ks_progress *progress)
{
    ks_progress_view *view = context;
    if (view->quiet || progress->elapsed_s < view->next_s)
        return;
    ks_buf line = {0};
    describe(&line, progress);
    if (view->on_terminal) {
        struct winsize size = {0};
        ioctl(STDERR_FILENO, TIOCGWINSZ, &size);
        fprintf(stderr, "\r%.*s\033[K", size.ws_col > 1 ? size.ws_col - 1 : 79, line.data);
        view->line_is_open = true;
    } else {
        fprintf(stderr, "ksweep: %s\n", line.data);
    }
    view->next_s =
        progress->elapsed_s +
        (view->on_terminal ? REDRAW_S
                           : fmin(fmax(progress->elapsed_s / 10, FIRST_LINE_S), LONGEST_GAP_S));
    ks_buf_free(&line);
}

static void say(void *context, ks_tone tone, const char *text)
{
    ks_progress_view *view = context;
    if (tone == KS_NOTE && view->quiet)
        return;
    ks_progress_clear(view);
    ks_print_message(tone == KS_WARNING ? "warning: " : "", text);
}

ks_observer ks_progress_observer(ks_progress_view *view, bool quiet)
{
    /* mpirun gives a rank a pipe whatever it has itself, so it is asked where its own errors go. */
    bool on_terminal = isatty(STDERR_FILENO) || ks_launcher_has_terminal();
    *view = (ks_progress_view){
        .quiet = quiet, .on_terminal = on_terminal, .next_s = on_terminal ? 0 : FIRST_LINE_S};
    return (ks_observer){view, show, say};
}
