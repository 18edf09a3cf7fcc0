/* Appends to a journal in the background: write a batch, sync it, mark it. */
#ifndef KS_STORE_JOURNAL_WRITER_H
#define KS_STORE_JOURNAL_WRITER_H

#include "store/journal.h"

typedef struct ks_journal_writer ks_journal_writer;

typedef struct {
    uint64_t rows; /* since it was created */
    uint64_t end;  /* of the last mark */
} ks_synced;

/* Borrows fd and path. The journal is head.id's, and is cut off at `end`, which is 0 for a new one.
 * Marks name `run`. */
ks_journal_writer *ks_journal_writer_create(int fd, const char *path, ks_journal_head head,
                                            uint64_t end, int32_t run, ks_error *err);
void ks_journal_writer_destroy(ks_journal_writer *writer); /* accepts NULL; drops what is waiting */

/* Takes whole records, and waits only while too many are waiting. */
void ks_journal_writer_add(ks_journal_writer *writer, ks_bytes records, uint64_t rows);

/* Both fail once any write has failed. The second syncs all so far, and marks the time. */
bool ks_journal_writer_poll(ks_journal_writer *writer, ks_synced *synced, ks_error *err);
void ks_journal_writer_hurry(ks_journal_writer *writer); /* a flush that does not wait */

bool ks_journal_writer_flush(ks_journal_writer *writer, ks_error *err);

#endif
