#include "store/journal_writer.h"

#include "base/clock.h"
#include "base/file.h"
#include "base/memory.h"
#include "store/system.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

enum { FULL_BATCH_BYTES = 8 << 20, BACKLOG_BYTES = 64 << 20 };
enum { PAUSE_NS = 50000000, SECOND_NS = 1000000000 };

struct ks_journal_writer {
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

static int write_batch(const ks_journal_writer *writer, ks_buf *batch, uint64_t *end)
{
    if (!ks_write_all(writer->fd, batch->data, batch->size) || fdatasync(writer->fd) != 0)
        return cause_of(false);
    *end += batch->size;
    ks_buf_truncate(batch, 0);
    ks_journal_put_mark(batch, writer->head.id, (ks_mark){ks_unix_s(), writer->run});
    *end += batch->size;
    return cause_of(ks_write_all(writer->fd, batch->data, batch->size));
}

/* The head is synced alone, so that records are never found behind a torn one. An old journal gets
 * it too, which raises its version: an older release must refuse the records that follow, not take
 * them for damage. It lies within one sector, so it changes whole or not at all. */
static int prepare(const ks_journal_writer *writer, uint64_t *end)
{
    int fd = writer->fd;
    ks_buf head = {0};
    ks_journal_put_head(&head, writer->head);
    bool ok = ftruncate(fd, (off_t)*end) == 0 && lseek(fd, 0, SEEK_SET) == 0 &&
              ks_write_all(fd, head.data, head.size) && fsync(fd) == 0 &&
              lseek(fd, 0, SEEK_END) > 0;
    int cause = cause_of(ok);
    ks_sync_folder_of(writer->path);
    *end = KS_MAX(*end, head.size);
    ks_buf_free(&head);
    return cause;
}

static bool is_urgent(const ks_journal_writer *writer)
{
    return writer->ending || writer->flushes_asked > writer->flushes_done ||
           writer->waiting.size >= FULL_BATCH_BYTES;
}

/* Waits for records, and a moment for more of them. False when it is time to end. */
static bool await_batch(ks_journal_writer *writer)
{
    struct timespec until;
    clock_gettime(CLOCK_MONOTONIC, &until);
    until.tv_sec += (until.tv_nsec + PAUSE_NS) / SECOND_NS;
    until.tv_nsec = (until.tv_nsec + PAUSE_NS) % SECOND_NS;
    for (int late = 0; !is_urgent(writer) && !late;)
        late = pthread_cond_timedwait(&writer->changed, &writer->lock, &until);
    while (!is_urgent(writer) && writer->waiting.size == 0)
        pthread_cond_wait(&writer->changed, &writer->lock);
    return !writer->ending;
}

static void *sync_batches(void *argument)
{
    ks_journal_writer *writer = argument;
    uint64_t end = writer->synced.end;
    int cause = prepare(writer, &end);
    ks_buf batch = {0};
    pthread_mutex_lock(&writer->lock);
    while (cause == 0 && await_batch(writer)) {
        ks_buf spare = batch;
        ks_buf_truncate(&spare, 0);
        batch = writer->waiting;
        writer->waiting = spare;
        uint64_t rows = writer->rows_added;
        uint64_t flushes = writer->flushes_asked;
        pthread_cond_broadcast(&writer->changed);
        pthread_mutex_unlock(&writer->lock);
        cause = write_batch(writer, &batch, &end);
        pthread_mutex_lock(&writer->lock);
        if (cause == 0) {
            writer->synced = (ks_synced){rows, end};
            writer->flushes_done = flushes;
            pthread_cond_broadcast(&writer->changed);
        }
    }
    writer->cause = cause;
    pthread_cond_broadcast(&writer->changed);
    pthread_mutex_unlock(&writer->lock);
    ks_buf_free(&batch);
    return NULL;
}

ks_journal_writer *ks_journal_writer_create(int fd, const char *path, ks_journal_head head,
                                            uint64_t end, int32_t run, ks_error *err)
{
    ks_journal_writer *writer = ks_alloc(1, sizeof *writer);
    *writer =
        (ks_journal_writer){.fd = fd, .path = path, .head = head, .run = run, .synced.end = end};
    pthread_mutex_init(&writer->lock, NULL);
    pthread_condattr_t attributes;
    pthread_condattr_init(&attributes);
    pthread_condattr_setclock(&attributes, CLOCK_MONOTONIC);
    pthread_cond_init(&writer->changed, &attributes);
    pthread_condattr_destroy(&attributes);
    writer->started = ks_start_thread(&writer->thread, sync_batches, writer, err);
    if (writer->started)
        return writer;
    ks_journal_writer_destroy(writer);
    return NULL;
}

void ks_journal_writer_destroy(ks_journal_writer *writer)
{
    if (!writer)
        return;
    pthread_mutex_lock(&writer->lock);
    writer->ending = true;
    pthread_cond_broadcast(&writer->changed);
    pthread_mutex_unlock(&writer->lock);
    if (writer->started)
        pthread_join(writer->thread, NULL);
    pthread_cond_destroy(&writer->changed);
    pthread_mutex_destroy(&writer->lock);
    ks_buf_free(&writer->waiting);
    free(writer);
}

void ks_journal_writer_add(ks_journal_writer *writer, ks_bytes records, uint64_t rows)
{
    pthread_mutex_lock(&writer->lock);
    while (writer->cause == 0 && writer->waiting.size >= BACKLOG_BYTES)
        pthread_cond_wait(&writer->changed, &writer->lock);
    if (writer->cause == 0) {
        bool was_idle = writer->waiting.size == 0;
        ks_buf_add(&writer->waiting, records.data, records.size);
        writer->rows_added += rows;
        if (was_idle || is_urgent(writer))
            pthread_cond_broadcast(&writer->changed);
    }
    pthread_mutex_unlock(&writer->lock);
}

bool ks_journal_writer_poll(ks_journal_writer *writer, ks_synced *synced, ks_error *err)
{
    pthread_mutex_lock(&writer->lock);
    int cause = writer->cause;
    *synced = writer->synced;
    pthread_mutex_unlock(&writer->lock);
    return cause == 0 ||
           ks_fail(err, KS_FAILED, "cannot write %s: %s", writer->path, strerror(cause));
}

void ks_journal_writer_hurry(ks_journal_writer *writer)
{
    pthread_mutex_lock(&writer->lock);
    writer->flushes_asked++;
    pthread_cond_broadcast(&writer->changed);
    pthread_mutex_unlock(&writer->lock);
}

bool ks_journal_writer_flush(ks_journal_writer *writer, ks_error *err)
{
    ks_journal_writer_hurry(writer);
    pthread_mutex_lock(&writer->lock);
    while (writer->cause == 0 && writer->flushes_done < writer->flushes_asked)
        pthread_cond_wait(&writer->changed, &writer->lock);
    pthread_mutex_unlock(&writer->lock);
    ks_synced unused;
    return ks_journal_writer_poll(writer, &unused, err);
}
