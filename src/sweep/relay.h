/* A team's rows on their way to rank 0. Their texts go to a part beside the results file, and a row
 * is passed on only once they are safe there. */
#ifndef KS_SWEEP_RELAY_H
#define KS_SWEEP_RELAY_H

#include "sweep/program_table.h"

typedef struct {
    uint32_t ticket;
    bool has_row; /* else the variant was dropped, and the rest is not set */
    int rank;
    ks_program_origin origin;
    const char *reason; /* the first line of its log, if it failed */
    ks_row row;
} ks_relayed;

typedef struct ks_relay ks_relay;

/* Fails unless this node sees that journal of the output. */
ks_relay *ks_relay_create(const char *output, uint64_t journal_id, ks_error *err);
void ks_relay_destroy(ks_relay *relay); /* accepts NULL */

void ks_relay_add(ks_relay *relay, const ks_relayed *relayed);

/* Never waits. Gives the encoded rows that may be sent now, often none; good until the next call.
 */
bool ks_relay_take(ks_relay *relay, ks_bytes *rows, ks_error *err);

/* Reads the next of those, which borrows from the input and the arena. */
ks_relayed ks_relayed_decode(ks_reader *in, ks_arena *arena);

#endif
