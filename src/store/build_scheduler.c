#include "store/build_scheduler.h"

#include "base/clock.h"
#include "base/memory.h"
#include "store/file_builder.h"
#include "store/parts_folder.h"
#include "store/results_file.h"
#include "store/rows_h5.h"

#include <malloc.h>
#include <math.h>
#include <stdlib.h>
#include <sys/stat.h>

#define BUILD_SHARE 0.05 /* of the run's time, for what each build does over again */
#define SHORTEST_PAUSE_S 1.0
#define LONGEST_PAUSE_S 15.0
#define MOST_SLOWNESS 4.0
#define WATCH_S 0.002
enum { LARGE_TABLE_BYTES = 2 << 20 };

/* Rough costs of a build. The last build's real time corrects them. */
#define START_S 0.02
#define NEW_ROW_S 3e-6
#define KEPT_ROW_S 1e-8 /* of an old one, when FILE is appended to and no row is replaced */
#define COPIED_ROW_S 1e-6
#define BYTE_S 1.5e-9

typedef struct {
    uint64_t rows, bytes; /* the second, of the journal and its parts */
} progress;

struct ks_build_scheduler {
    uint64_t old_rows;        /* in FILE and the journal, at opening */
    uint64_t part_bytes;      /* that the journal refers to */
    uint64_t replacing_rows;  /* how many there were when the last came that may replace one */
    progress built, building; /* what FILE has, and will have */
    uint64_t file_bytes;
    bool appends;
    double opened_s, built_s;
    double guess_s, took_s; /* of the last build that ended well */
    ks_build_order order;
    pthread_t thread;
    bool running;
    atomic_bool cancelled, done;

    /* The thread's own, until it is done. */
    bool ok;
    ks_error error;
    double next_guess_s, next_took_s;
};

static void measure_file(ks_build_scheduler *scheduler, const char *path)
{
    struct stat status;
    scheduler->file_bytes = stat(path, &status) == 0 ? (uint64_t)status.st_size : 0;
    scheduler->appends = ks_build_appends(path);
}

ks_build_scheduler *ks_build_scheduler_create(const ks_output_lock *lock)
{
    ks_build_scheduler *scheduler = ks_alloc(1, sizeof *scheduler);
    /* Or malloc, having seen one build free its large tables, would keep those of the later ones.
     */
    mallopt(M_MMAP_THRESHOLD, LARGE_TABLE_BYTES);
    mallopt(M_TRIM_THRESHOLD, LARGE_TABLE_BYTES);
    measure_file(scheduler, lock->path);
    if (lock->previous) {
        const ks_results_file *file = ks_results_file_of(lock->previous);
        scheduler->old_rows = ks_results_contents(lock->previous)->row_count;
        scheduler->built.rows = KS_MIN(file->contents.row_count, scheduler->old_rows);
        scheduler->built.bytes = file->journal_id == lock->head.id ? file->journal_bytes : 0;
        scheduler->part_bytes = ks_parts_bytes(lock->path);
        if (ks_first_journal_row(lock->previous) < file->contents.row_count)
            scheduler->replacing_rows = scheduler->built.rows + 1;
    }
    scheduler->opened_s = scheduler->built_s = ks_now_s();
    scheduler->order =
        (ks_build_order){lock->path, lock->head.id, .owner = lock->owner,
                         .needs_file = scheduler->file_bytes > 0 && lock->head.base_id != 0};
    return scheduler;
}

void ks_build_scheduler_refer(ks_build_scheduler *scheduler, uint64_t bytes)
{
    scheduler->part_bytes += bytes;
}

void ks_build_scheduler_replace(ks_build_scheduler *scheduler, uint64_t rows)
{
    scheduler->replacing_rows = rows;
}

static progress progress_at(const ks_build_scheduler *scheduler, ks_synced synced)
{
    return (progress){scheduler->old_rows + synced.rows, scheduler->part_bytes + synced.end};
}

/* The rows that FILE has already. */
static double guess_old_s(const ks_build_scheduler *scheduler)
{
    bool keeps_rows = scheduler->appends && scheduler->replacing_rows <= scheduler->built.rows;
    return START_S + (keeps_rows ? KEPT_ROW_S : COPIED_ROW_S) * (double)scheduler->built.rows +
           (scheduler->appends ? 0 : BYTE_S * (double)scheduler->file_bytes);
}

static double guess_build_s(const ks_build_scheduler *scheduler, ks_synced synced)
{
    progress now = progress_at(scheduler, synced);
    return guess_old_s(scheduler) + NEW_ROW_S * (double)(now.rows - scheduler->built.rows) +
           BYTE_S * (double)(now.bytes - KS_MIN(scheduler->built.bytes, now.bytes));
}

static double expect_build_s(const ks_build_scheduler *scheduler, ks_synced synced)
{
    /* A small build that met a stall says little about what the rows since then will cost. */
    double slowness =
        scheduler->took_s > 0 ? fmin(scheduler->took_s / scheduler->guess_s, MOST_SLOWNESS) : 1;
    return scheduler->took_s + (guess_build_s(scheduler, synced) - scheduler->guess_s) * slowness;
}

/* New rows must be gathered some time, and better now than while the allocation waits. A build that
 * took far longer than they explain has met a slow disk, or could not append after all. */
static bool is_time_to_build(const ks_build_scheduler *scheduler, ks_synced synced)
{
    double now_s = ks_now_s();
    double repeated_s =
        fmax(guess_old_s(scheduler), scheduler->took_s - MOST_SLOWNESS * scheduler->guess_s);
    double pause_s =
        fmin(fmax((now_s - scheduler->opened_s) / 4, SHORTEST_PAUSE_S), LONGEST_PAUSE_S);
    return synced.rows > 0 && synced.end > scheduler->order.journal_bytes &&
           now_s - scheduler->built_s >= fmax(pause_s, repeated_s / BUILD_SHARE);
}

static void *build(void *argument)
{
    ks_build_scheduler *scheduler = argument;
    double start_s = ks_now_s();
    scheduler->ok = ks_build_file(&scheduler->order, &scheduler->cancelled, &scheduler->error);
    malloc_trim(0); /* or what a build has freed would stay with the run */
    scheduler->next_took_s = ks_now_s() - start_s;
    scheduler->done = true;
    return NULL;
}

static bool start_build(ks_build_scheduler *scheduler, ks_synced synced, bool complete,
                        ks_error *err)
{
    scheduler->next_guess_s = guess_build_s(scheduler, synced);
    scheduler->building = progress_at(scheduler, synced);
    scheduler->order.journal_bytes = synced.end;
    scheduler->order.complete = complete;
    scheduler->cancelled = scheduler->done = false;
    scheduler->running = ks_start_thread(&scheduler->thread, build, scheduler, err);
    return scheduler->running;
}

static bool await_build(ks_build_scheduler *scheduler, ks_error *err)
{
    pthread_join(scheduler->thread, NULL);
    scheduler->running = false;
    scheduler->built_s = ks_now_s();
    if (!scheduler->ok) {
        *err = scheduler->error;
        return false;
    }
    scheduler->built = scheduler->building;
    measure_file(scheduler, scheduler->order.path);
    scheduler->guess_s = scheduler->next_guess_s;
    scheduler->took_s = scheduler->next_took_s;
    return true;
}

static void cancel_build(ks_build_scheduler *scheduler)
{
    scheduler->cancelled = true;
    if (scheduler->running)
        await_build(scheduler, &(ks_error){0});
}

void ks_build_scheduler_destroy(ks_build_scheduler *scheduler)
{
    if (scheduler)
        cancel_build(scheduler);
    free(scheduler);
}

bool ks_build_scheduler_poll(ks_build_scheduler *scheduler, ks_synced synced, ks_error *err)
{
    if (scheduler->running)
        return !scheduler->done || await_build(scheduler, err);
    /* Under `ulimit -u` there may be no thread to spare just now, and the journal has the rows. */
    if (is_time_to_build(scheduler, synced))
        start_build(scheduler, synced, false, &(ks_error){0});
    return true;
}

bool ks_build_scheduler_finish(ks_build_scheduler *scheduler, ks_synced synced, bool complete,
                               const ks_deadline *deadline, bool *is_built, ks_error *err)
{
    *is_built = false;
    while (scheduler->running && scheduler->appends && !scheduler->done &&
           isinf(ks_time_left_s(deadline)))
        ks_sleep_s(WATCH_S); /* what it appends need not be done again */
    cancel_build(scheduler);
    double expected_s = expect_build_s(scheduler, synced);
    double expected_end_s = ks_now_s() + expected_s;
    if (expected_s > ks_time_left_s(deadline))
        return true;
    if (!start_build(scheduler, synced, complete, err))
        return false;
    while (!scheduler->done && ks_time_left_s(deadline) > fmax(expected_end_s - ks_now_s(), 0))
        ks_sleep_s(WATCH_S);
    scheduler->cancelled = !scheduler->done;
    *is_built = await_build(scheduler, err);
    return *is_built || scheduler->cancelled;
}
