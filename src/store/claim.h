/* The right to write one results file: its journal, locked, and what the two held. */
#ifndef KS_STORE_CLAIM_H
#define KS_STORE_CLAIM_H

#include "store/journal.h"
#include "store/store.h"

typedef struct {
    char *path, *journal_path;
    int fd;               /* of the journal, or -1 */
    ks_results *previous; /* or NULL */
    ks_journal_head head; /* of the journal to write */
    uint64_t end;         /* of what is to be kept of it */
} ks_claim;

/* Changes nothing that was there. Release the claim even on failure. */
bool ks_claim_take(ks_claim *claim, const char *path, ks_store_mode mode, ks_error *err);

/* Makes it a claim to start afresh. */
void ks_claim_forget(ks_claim *claim);

/* Clears away what the new run replaces. */
bool ks_claim_commit(ks_claim *claim, ks_error *err);

/* An empty journal is removed in any case. */
void ks_claim_release(ks_claim *claim, bool remove_journal);

#endif
