#include "store/syncer.h"

#include "base/clock.h"
#include "base/file.h"
#include "base/memory.h"
#include "store/disk.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

enum { FULL_BATCH_BYTES = 8 << 20, BACKLOG_BYTES = 64 << 20 };
enum { PAUSE_NS = 50000000, SECOND_NS = 1000000000 };

struct ks_syncer {
    int fd;
    const char *path;
    ks_journal_head head;
    int32_t run;
    pthread_t thread;
    bool started;

    pthread_mutex_t lock; /* over all that follows */
    pthread_cond_t changed;
    ks_buf waiting;
    uint64_t rows_added, flushes_asked, flushes_done;
    ks_synced synced;
    int cause; /* the errno of the first failure */
    bool ending;
};

static int cause_of(bool ok)
{
    return ok ? 0 : errno ? errno : EIO;
}

static int write_batch(const ks_syncer *syncer, ks_buf *batch, uint64_t *end)
{
    if (!ks_write_all(syncer->fd, batch->data, batch->size) || fdatasync(syncer->fd) != 0)
        return cause_of(false);
    *end += batch->size;
    ks_buf_truncate(batch, 0);
    ks_journal_put_mark(batch, syncer->head.id, (ks_mark){ks_unix_s(), syncer->run});
    *end += batch->size;
    return cause_of(ks_write_all(syncer->fd, batch->data, batch->size));
}

/* The head is synced alone, so that records are never found behind a torn one. */
static int prepare(const ks_syncer *syncer, uint64_t *end)
{
    if (ftruncate(syncer->fd, (off_t)*end) != 0 || lseek(syncer->fd, (off_t)*end, SEEK_SET) < 0)
        return errno;
    if (*end > 0)
        return 0;
    ks_buf head = {0};
    ks_journal_put_head(&head, syncer->head);
    int cause = cause_of(ks_write_all(syncer->fd, head.data, head.size) && fsync(syncer->fd) == 0);
    ks_sync_folder_of(syncer->path);
    *end = head.size;
    ks_buf_free(&head);
    return cause;
}

static bool is_urgent(const ks_syncer *syncer)
{
    return syncer->ending || syncer->flushes_asked > syncer->flushes_done ||
           syncer->waiting.size >= FULL_BATCH_BYTES;
}

/* Waits for records, and a moment for more of them. False when it is time to end. */
static bool await_batch(ks_syncer *syncer)
{
    struct timespec until;
    clock_gettime(CLOCK_MONOTONIC, &until);
    until.tv_sec += (until.tv_nsec + PAUSE_NS) / SECOND_NS;
    until.tv_nsec = (until.tv_nsec + PAUSE_NS) % SECOND_NS;
    for (int late = 0; !is_urgent(syncer) && !late;)
        late = pthread_cond_timedwait(&syncer->changed, &syncer->lock, &until);
    while (!is_urgent(syncer) && syncer->waiting.size == 0)
        pthread_cond_wait(&syncer->changed, &syncer->lock);
    return !syncer->ending;
}

static void *sync_batches(void *argument)
{
    ks_syncer *syncer = argument;
    uint64_t end = syncer->synced.end;
    int cause = prepare(syncer, &end);
    ks_buf batch = {0};
    pthread_mutex_lock(&syncer->lock);
    while (cause == 0 && await_batch(syncer)) {
        ks_buf spare = batch;
        ks_buf_truncate(&spare, 0);
        batch = syncer->waiting;
        syncer->waiting = spare;
        uint64_t rows = syncer->rows_added;
        uint64_t flushes = syncer->flushes_asked;
        pthread_cond_broadcast(&syncer->changed);
        pthread_mutex_unlock(&syncer->lock);
        cause = write_batch(syncer, &batch, &end);
        pthread_mutex_lock(&syncer->lock);
        if (cause == 0) {
            syncer->synced = (ks_synced){rows, end};
            syncer->flushes_done = flushes;
            pthread_cond_broadcast(&syncer->changed);
        }
    }
    syncer->cause = cause;
    pthread_cond_broadcast(&syncer->changed);
    pthread_mutex_unlock(&syncer->lock);
    ks_buf_free(&batch);
    return NULL;
}

ks_syncer *ks_syncer_create(int fd, const char *path, ks_journal_head head, uint64_t end,
                            int32_t run, ks_error *err)
{
    ks_syncer *syncer = ks_alloc(1, sizeof *syncer);
    *syncer = (ks_syncer){.fd = fd, .path = path, .head = head, .run = run, .synced.end = end};
    pthread_mutex_init(&syncer->lock, NULL);
    pthread_condattr_t attributes;
    pthread_condattr_init(&attributes);
    pthread_condattr_setclock(&attributes, CLOCK_MONOTONIC);
    pthread_cond_init(&syncer->changed, &attributes);
    pthread_condattr_destroy(&attributes);
    syncer->started = ks_start_thread(&syncer->thread, sync_batches, syncer, err);
    if (syncer->started)
        return syncer;
    ks_syncer_destroy(syncer);
    return NULL;
}

void ks_syncer_destroy(ks_syncer *syncer)
{
    if (!syncer)
        return;
    pthread_mutex_lock(&syncer->lock);
    syncer->ending = true;
    pthread_cond_broadcast(&syncer->changed);
    pthread_mutex_unlock(&syncer->lock);
    if (syncer->started)
        pthread_join(syncer->thread, NULL);
    pthread_cond_destroy(&syncer->changed);
    pthread_mutex_destroy(&syncer->lock);
    ks_buf_free(&syncer->waiting);
    free(syncer);
}

void ks_syncer_add(ks_syncer *syncer, ks_bytes records, uint64_t rows)
{
    pthread_mutex_lock(&syncer->lock);
    while (syncer->cause == 0 && syncer->waiting.size >= BACKLOG_BYTES)
        pthread_cond_wait(&syncer->changed, &syncer->lock);
    if (syncer->cause == 0) {
        bool was_idle = syncer->waiting.size == 0;
        ks_buf_add(&syncer->waiting, records.data, records.size);
        syncer->rows_added += rows;
        if (was_idle || is_urgent(syncer))
            pthread_cond_broadcast(&syncer->changed);
    }
    pthread_mutex_unlock(&syncer->lock);
}

bool ks_syncer_poll(ks_syncer *syncer, ks_synced *synced, ks_error *err)
{
    pthread_mutex_lock(&syncer->lock);
    int cause = syncer->cause;
    *synced = syncer->synced;
    pthread_mutex_unlock(&syncer->lock);
    return cause == 0 ||
           ks_fail(err, KS_FAILED, "cannot write %s: %s", syncer->path, strerror(cause));
}

bool ks_syncer_flush(ks_syncer *syncer, ks_error *err)
{
    pthread_mutex_lock(&syncer->lock);
    uint64_t ticket = ++syncer->flushes_asked;
    pthread_cond_broadcast(&syncer->changed);
    while (syncer->cause == 0 && syncer->flushes_done < ticket)
        pthread_cond_wait(&syncer->changed, &syncer->lock);
    pthread_mutex_unlock(&syncer->lock);
    ks_synced unused;
    return ks_syncer_poll(syncer, &unused, err);
}
