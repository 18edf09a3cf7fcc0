/* Private to search/: the trials that a model is fitted to, with their costs turned into merits. */
#ifndef KS_SEARCH_EVIDENCE_H
#define KS_SEARCH_EVIDENCE_H

#include "search/trials.h"

/* A fit takes time in the cube of its spots, so their number is bounded. */
enum { KS_MOST_KNOWN = 160, KS_MOST_PENDING = 48 };

typedef struct {
    const uint32_t *spot;
    double merit;  /* up to 1, for the best of its source */
    size_t source; /* 0 for the search's own trials, else which of its peers, from 1 */
} ks_witness;

/* Starts as {0}. */
typedef struct {
    /* Those with a merit come first. The others only show where there is no need to look: they are
     * pending, or have failed. */
    ks_witness all[KS_MOST_KNOWN + KS_MOST_PENDING];
    size_t rated, count;
} ks_evidence;

/* All finished trials while they fit; after that the best, the latest, and a sample of the rest.
 * The peers' results fill some of the room that is left. */
void ks_evidence_gather(ks_trials *trials, ks_arena *scratch, ks_evidence *evidence);

/* The latest trials, none of them with a merit. */
void ks_evidence_gather_blind(const ks_trials *trials, ks_evidence *evidence);

#endif
