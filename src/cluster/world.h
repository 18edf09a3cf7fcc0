/* The ranks of this run, and messages between them. Nothing here waits on another rank unless it
 * says so. Without a launcher, or with one rank, MPI is never started. */
#ifndef KS_CLUSTER_WORLD_H
#define KS_CLUSTER_WORLD_H

#include "base/buffer.h"

typedef struct ks_world ks_world;

ks_world *ks_world_join(ks_error *err);

/* Every rank calls this. With `abandon`, which is for when some rank no longer answers, rank 0
 * instead ends all ranks, and itself, with that exit status. */
void ks_world_leave(ks_world *world, bool abandon, int status);

int ks_world_rank(const ks_world *world);
int ks_world_size(const ks_world *world);
const char *ks_world_mpi_version(const ks_world *world);

typedef struct {
    int rank; /* the sender */
    int tag;  /* from 0 to 999 */
    ks_bytes body;
} ks_message;

/* Takes over body, and leaves it empty. A rank may send to itself. */
void ks_world_send(ks_world *world, int rank, int tag, ks_buf *body);

/* Messages from one rank come in order. This one is good until the next call. */
bool ks_world_receive(ks_world *world, ks_message *message);

bool ks_world_is_sending(ks_world *world); /* some message has not left yet */

/* Every rank calls this between two sweeps. What the first has left unread is then dropped. */
void ks_world_next_round(ks_world *world);

/* How long the caller may sleep before it should look for messages again. */
double ks_world_patience_s(const ks_world *world);

/* All ranks call these together, before any other message, and wait. A share follows each gather.
 */
ks_buf *ks_world_gather(ks_world *world, ks_bytes own); /* on rank 0, each rank's; elsewhere NULL */
void ks_world_free_gathered(const ks_world *world, ks_buf *all);
void ks_world_share(ks_world *world, ks_buf *bytes); /* from rank 0 to all */

/* Whether all ranks are ok. If not, every rank's err is that of the first that failed. */
bool ks_world_agree(ks_world *world, bool ok, ks_error *err);

#endif
