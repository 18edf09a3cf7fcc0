/* Gathers bytes, and has them written and synced in a thread of its own about every 50 ms. */
#ifndef KS_STORE_APPENDER_H
#define KS_STORE_APPENDER_H

#include "base/buffer.h"

typedef struct ks_appender ks_appender;

typedef struct {
    uint64_t rows; /* since it was created */
    uint64_t end;  /* of the file */
} ks_synced;

/* Writes and syncs a batch, which it may change, and gives where the file then ends. */
typedef bool ks_batch_writer(void *file, ks_buf *batch, uint64_t *end, ks_error *err);

ks_appender *ks_appender_create(ks_batch_writer *write, void *file, ks_error *err);
void ks_appender_destroy(ks_appender *self); /* accepts NULL; drops what is waiting */

/* The bytes stay together in one batch. Waits only while too many are waiting. False if a write has
 * failed, and ks_appender_poll says how. */
bool ks_appender_add(ks_appender *self, ks_bytes bytes, uint64_t rows);

/* Both fail once any write has failed. The second waits for a batch with all so far, even if that
 * is empty. */
bool ks_appender_poll(ks_appender *self, ks_synced *synced, ks_error *err);
bool ks_appender_flush(ks_appender *self, ks_error *err);

void ks_appender_hurry(ks_appender *self); /* a flush that does not wait */

#endif
