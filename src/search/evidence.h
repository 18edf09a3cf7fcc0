/* Private to search/: the trials that a model is fitted to, with their costs turned into merits. */
#ifndef KS_SEARCH_EVIDENCE_H
#define KS_SEARCH_EVIDENCE_H

#include "search/trials.h"

/* A fit takes time in the cube of its spots, so their number is bounded. */
enum { KS_MOST_KNOWN = 160, KS_MOST_PENDING = 48 };

typedef struct {
    const uint32_t *spots[KS_MOST_KNOWN + KS_MOST_PENDING]; /* the known, then the pending */
    double merits[KS_MOST_KNOWN];                           /* up to 1, for the best */
    size_t known, pending;
} ks_evidence;

/* All finished trials while they fit; after that the best, the latest, and a sample of the rest.
 * At least one trial must have succeeded. */
void ks_evidence_gather(ks_trials *trials, ks_evidence *evidence);

#endif
