#include "store/appender.h"

#include "store/system.h"

#include <stdlib.h>
#include <time.h>

enum { FULL_BATCH_BYTES = 8 << 20, BACKLOG_BYTES = 64 << 20 };
enum { PAUSE_NS = 50000000, SECOND_NS = 1000000000 };

struct ks_appender {
    ks_batch_writer *write;
    void *file;
    pthread_t thread;
    bool started;

    pthread_mutex_t lock; /* over all that follows */
    pthread_cond_t changed;
    ks_buf waiting;
    uint64_t rows_added, flushes_asked, flushes_done;
    ks_synced synced;
    bool has_failed, ending;
    ks_error error;
};

static bool is_urgent(const ks_appender *self)
{
    return self->ending || self->flushes_asked > self->flushes_done ||
           self->waiting.size >= FULL_BATCH_BYTES;
}

/* Waits for bytes, and a moment for more of them. False when it is time to end. */
static bool await_batch(ks_appender *self)
{
    struct timespec until;
    clock_gettime(CLOCK_MONOTONIC, &until);
    until.tv_sec += (until.tv_nsec + PAUSE_NS) / SECOND_NS;
    until.tv_nsec = (until.tv_nsec + PAUSE_NS) % SECOND_NS;
    for (int late = 0; !is_urgent(self) && !late;)
        late = pthread_cond_timedwait(&self->changed, &self->lock, &until);
    while (!is_urgent(self) && self->waiting.size == 0)
        pthread_cond_wait(&self->changed, &self->lock);
    return !self->ending;
}

static void *sync_batches(void *argument)
{
    ks_appender *self = argument;
    ks_error error = {0};
    uint64_t end = 0;
    bool ok = true;
    ks_buf batch = {0};
    pthread_mutex_lock(&self->lock);
    while (ok && await_batch(self)) {
        ks_buf spare = batch;
        ks_buf_truncate(&spare, 0);
        batch = self->waiting;
        self->waiting = spare;
        uint64_t rows = self->rows_added;
        uint64_t flushes = self->flushes_asked;
        pthread_cond_broadcast(&self->changed);
        pthread_mutex_unlock(&self->lock);
        ok = self->write(self->file, &batch, &end, &error);
        pthread_mutex_lock(&self->lock);
        if (ok) {
            self->synced = (ks_synced){rows, end};
            self->flushes_done = flushes;
            pthread_cond_broadcast(&self->changed);
        }
    }
    self->error = error;
    self->has_failed = !ok;
    pthread_cond_broadcast(&self->changed);
    pthread_mutex_unlock(&self->lock);
    ks_buf_free(&batch);
    return NULL;
}

ks_appender *ks_appender_create(ks_batch_writer *write, void *file, ks_error *err)
{
    ks_appender *self = ks_alloc(1, sizeof *self);
    *self = (ks_appender){.write = write, .file = file};
    pthread_mutex_init(&self->lock, NULL);
    pthread_condattr_t attributes;
    pthread_condattr_init(&attributes);
    pthread_condattr_setclock(&attributes, CLOCK_MONOTONIC);
    pthread_cond_init(&self->changed, &attributes);
    pthread_condattr_destroy(&attributes);
    self->started = ks_start_thread(&self->thread, sync_batches, self, err);
    if (self->started)
        return self;
    ks_appender_destroy(self);
    return NULL;
}

void ks_appender_destroy(ks_appender *self)
{
    if (!self)
        return;
    pthread_mutex_lock(&self->lock);
    self->ending = true;
    pthread_cond_broadcast(&self->changed);
    pthread_mutex_unlock(&self->lock);
    if (self->started)
        pthread_join(self->thread, NULL);
    pthread_cond_destroy(&self->changed);
    pthread_mutex_destroy(&self->lock);
    ks_buf_free(&self->waiting);
    free(self);
}

bool ks_appender_add(ks_appender *self, ks_bytes bytes, uint64_t rows)
{
    pthread_mutex_lock(&self->lock);
    while (!self->has_failed && self->waiting.size >= BACKLOG_BYTES)
        pthread_cond_wait(&self->changed, &self->lock);
    bool ok = !self->has_failed;
    if (ok) {
        bool was_idle = self->waiting.size == 0;
        ks_buf_add(&self->waiting, bytes.data, bytes.size);
        self->rows_added += rows;
        if (was_idle || is_urgent(self))
            pthread_cond_broadcast(&self->changed);
    }
    pthread_mutex_unlock(&self->lock);
    return ok;
}

bool ks_appender_poll(ks_appender *self, ks_synced *synced, ks_error *err)
{
    pthread_mutex_lock(&self->lock);
    bool ok = !self->has_failed;
    if (!ok)
        *err = self->error;
    *synced = self->synced;
    pthread_mutex_unlock(&self->lock);
    return ok;
}

void ks_appender_hurry(ks_appender *self)
{
    pthread_mutex_lock(&self->lock);
    self->flushes_asked++;
    pthread_cond_broadcast(&self->changed);
    pthread_mutex_unlock(&self->lock);
}

bool ks_appender_flush(ks_appender *self, ks_error *err)
{
    ks_appender_hurry(self);
    pthread_mutex_lock(&self->lock);
    while (!self->has_failed && self->flushes_done < self->flushes_asked)
        pthread_cond_wait(&self->changed, &self->lock);
    pthread_mutex_unlock(&self->lock);
    ks_synced unused;
    return ks_appender_poll(self, &unused, err);
}
