#include "store/closer.h"

#include "base/clock.h"
#include "store/parts_folder.h"

#include <math.h>
#include <stdatomic.h>
#include <stdlib.h>

struct ks_closer {
    ks_deadline deadline;
    ks_closing closing;
    pthread_t thread;
    bool started;
    atomic_bool done;

    /* The thread's own, until it is done. */
    bool ok, is_gathered;
    ks_error error;
};

ks_closer *ks_closer_create(void)
{
    ks_closer *closer = ks_alloc(1, sizeof *closer);
    closer->deadline.at_s = INFINITY;
    return closer;
}

void ks_closer_destroy(ks_closer *closer)
{
    free(closer);
}

void ks_closer_limit(ks_closer *closer, double seconds)
{
    closer->deadline.at_s = fmin(closer->deadline.at_s, ks_now_s() + seconds);
}

/* Freeing a file's blocks takes time too. A journal that FILE holds whole does no harm, and the
 * next run clears it away. */
static bool has_time_to_remove(const ks_closer *closer, ks_synced synced)
{
    uint64_t bytes = synced.end + ks_parts_bytes(closer->closing.lock->path);
    return (double)bytes / KS_FREED_IN_GRACE_BYTES <
           fmax(ks_time_left_s(&closer->deadline) / KS_GRACE_S, 1);
}

static bool close_files(ks_closer *closer, ks_error *err)
{
    const ks_closing *closing = &closer->closing;
    ks_synced synced;
    if (!ks_appender_flush(closing->journal, err) ||
        !ks_appender_poll(closing->journal, &synced, err))
        return false;
    closer->is_gathered = !closing->needs_build;
    if (closing->needs_build &&
        !ks_build_scheduler_finish(closing->builds, synced, closing->complete, &closer->deadline,
                                   &closer->is_gathered, err))
        return false;
    if (closer->is_gathered && has_time_to_remove(closer, synced))
        ks_output_lock_remove_journal(closing->lock, &closer->deadline);
    return true;
}

static void *run(void *argument)
{
    ks_closer *closer = argument;
    closer->ok = close_files(closer, &closer->error);
    closer->done = true;
    return NULL;
}

void ks_closer_begin(ks_closer *closer, ks_closing closing)
{
    closer->closing = closing;
    closer->started = ks_start_thread(&closer->thread, run, closer, &(ks_error){0});
    if (!closer->started) /* the rows must be synced all the same */
        run(closer);
}

bool ks_closer_is_done(const ks_closer *closer)
{
    return closer->done;
}

bool ks_closer_wait(ks_closer *closer, bool *is_gathered, ks_error *err)
{
    if (closer->started)
        pthread_join(closer->thread, NULL);
    *is_gathered = closer->is_gathered;
    if (!closer->ok)
        *err = closer->error;
    return closer->ok;
}
