/* Shows a sweep on standard error: one line that is redrawn on a terminal, and now and then a
 * plain line anywhere else. */
#ifndef KS_CLI_PROGRESS_H
#define KS_CLI_PROGRESS_H

#include "base/memory.h"
#include "base/observer.h"

typedef struct {
    bool quiet; /* warnings only */
    bool on_terminal, line_is_open;
    double next_s;
} ks_progress_view;

/* The observer borrows view. */
ks_observer ks_progress_observer(ks_progress_view *view, bool quiet);

/* Takes the redrawn line away, before other output. */
void ks_progress_clear(ks_progress_view *view);

const char *ks_duration(ks_arena *arena, double seconds); /* "12.5 s", "3.0 min" */

#endif
