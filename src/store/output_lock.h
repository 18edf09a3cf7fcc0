/* The right to write one results file: its journal, locked, and what the two held. */
#ifndef KS_STORE_OUTPUT_LOCK_H
#define KS_STORE_OUTPUT_LOCK_H

#include "store/journal.h"
#include "store/owner.h"
#include "store/results.h"
#include "store/system.h"

typedef struct {
    char *path, *journal_path;
    ks_owner *owner;      /* for ks_owner_check, before a file is changed */
    int fd;               /* of the journal, or -1 */
    ks_results *previous; /* or NULL */
    ks_journal_head head; /* of the journal to write */
    uint64_t end;         /* of what is to be kept of it */
} ks_output_lock;

/* Changes nothing that was there. Release the lock even on failure. */
bool ks_output_lock_take(ks_output_lock *lock, const char *path, bool overwrite, ks_error *err);

/* Makes it start afresh, whatever the two held. */
void ks_output_lock_forget(ks_output_lock *lock);

/* Clears away what the new run replaces. */
bool ks_output_lock_commit(ks_output_lock *lock, ks_error *err);

/* Removes the journal, and then its parts, of which those stay that the deadline (or NULL) leaves
 * no time for. Nothing may be written after that. */
void ks_output_lock_remove_journal(ks_output_lock *lock, const ks_deadline *deadline);

/* An empty journal is removed in any case. */
void ks_output_lock_release(ks_output_lock *lock, bool remove_journal);

#endif
