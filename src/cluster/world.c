#include "cluster/world.h"

#include "base/clock.h"
#include "base/memory.h"
#include "cluster/mpi_library.h"
#include "cluster/tasks.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/queue.h>

enum { GATHER_TAG = 1000, SHARE_TAG, PROBES = 2 /* a message can take two to show */ };
enum { TAGS_A_ROUND = 1024, ROUNDS = 32 }; /* MPI has at least that many tags */

/* A blocking MPI call would burn a core that a compiler could use, so ranks poll. */
static const double POLL_S = 0.001;
static const double BUSY_POLL_S = 0.0001;
static const double STALLED_S = 0.1; /* a transfer this old is waiting for its peer, not for us */

typedef struct parcel {
    TAILQ_ENTRY(parcel) link;
    int rank, tag;
    ks_buf body;
    MPI_Request request;
} parcel;

typedef TAILQ_HEAD(parcel_list, parcel) parcel_list;

struct ks_world {
    int rank, size;
    bool uses_mpi;
    parcel_list outgoing, incoming;
    ks_buf current; /* the body of the latest message */
    int round;
    uint64_t pass;     /* over the incoming messages */
    uint64_t *stalled; /* for each rank, the pass in which a message of its was unfinished */
    double last_transfer_s;
    char version[MPI_MAX_LIBRARY_VERSION_STRING];
};

static bool start_mpi(ks_world *world, ks_error *err)
{
    if (!ks_mpi_load(err))
        return !world->uses_mpi;
    int length = 0;
    ks_mpi.MPI_Get_library_version(world->version, &length);
    world->version[strcspn(world->version, ",\n")] = '\0';
    int provided = 0;
    return !world->uses_mpi ||
           (ks_mpi.MPI_Init_thread(NULL, NULL, MPI_THREAD_FUNNELED, &provided) == MPI_SUCCESS &&
            ks_mpi.MPI_Comm_rank(MPI_COMM_WORLD, &world->rank) == MPI_SUCCESS &&
            ks_mpi.MPI_Comm_size(MPI_COMM_WORLD, &world->size) == MPI_SUCCESS) ||
           ks_fail(err, KS_FAILED, "cannot start MPI");
}

ks_world *ks_world_join(ks_error *err)
{
    ks_world *world = ks_alloc(1, sizeof *world);
    *world = (ks_world){.size = 1, .uses_mpi = ks_tasks_need_mpi(), .version = "none"};
    TAILQ_INIT(&world->outgoing);
    TAILQ_INIT(&world->incoming);
    ks_error why;
    if (!start_mpi(world, &why)) {
        free(world);
        *err = why;
        return NULL;
    }
    world->stalled = ks_alloc((size_t)world->size, sizeof *world->stalled);
    return world;
}

static bool has_arrived(parcel *item)
{
    int done = 1;
    if (item->request != MPI_REQUEST_NULL)
        ks_mpi.MPI_Test(&item->request, &done, MPI_STATUS_IGNORE);
    return done;
}

static void retire_sent(ks_world *world)
{
    for (parcel *item = TAILQ_FIRST(&world->outgoing), *next; item; item = next) {
        next = TAILQ_NEXT(item, link);
        if (has_arrived(item)) {
            TAILQ_REMOVE(&world->outgoing, item, link);
            ks_buf_free(&item->body);
            free(item);
        }
    }
}

void ks_world_leave(ks_world *world, bool abandon, int status)
{
    if (!world)
        return;
    if (abandon && world->uses_mpi) {
        fflush(NULL);
        ks_mpi.MPI_Abort(MPI_COMM_WORLD, status);
    }
    for (ks_message unread; !TAILQ_EMPTY(&world->outgoing) || !TAILQ_EMPTY(&world->incoming);)
        if (!ks_world_receive(world, &unread))
            ks_sleep_s(BUSY_POLL_S);
    if (world->uses_mpi)
        ks_mpi.MPI_Finalize();
    ks_buf_free(&world->current);
    free(world->stalled);
    free(world);
}

int ks_world_rank(const ks_world *world)
{
    return world->rank;
}

int ks_world_size(const ks_world *world)
{
    return world->size;
}

const char *ks_world_mpi_version(const ks_world *world)
{
    return world->version;
}

void ks_world_send(ks_world *world, int rank, int tag, ks_buf *body)
{
    parcel *item = ks_alloc(1, sizeof *item);
    tag += world->round * TAGS_A_ROUND;
    *item = (parcel){.rank = rank, .tag = tag, .body = *body, .request = MPI_REQUEST_NULL};
    *body = (ks_buf){0};
    if (rank == world->rank) {
        TAILQ_INSERT_TAIL(&world->incoming, item, link);
        return;
    }
    ks_mpi.MPI_Isend(ks_buf_text(&item->body), (int)item->body.size, MPI_BYTE, rank, tag,
                     MPI_COMM_WORLD, &item->request);
    TAILQ_INSERT_TAIL(&world->outgoing, item, link);
    world->last_transfer_s = ks_now_s();
}

/* Starts to receive what has been sent. A long message needs its sender's help, and that rank may
 * have hung, so this never waits for one. */
static void start_receiving(ks_world *world, int tag)
{
    for (int misses = 0; misses < PROBES;) {
        int found = 0;
        int size = 0;
        MPI_Message handle;
        MPI_Status status;
        ks_mpi.MPI_Improbe(MPI_ANY_SOURCE, tag, MPI_COMM_WORLD, &found, &handle, &status);
        misses += !found;
        if (!found)
            continue;
        ks_mpi.MPI_Get_count(&status, MPI_BYTE, &size);
        parcel *item = ks_alloc(1, sizeof *item);
        *item = (parcel){.rank = status.MPI_SOURCE, .tag = status.MPI_TAG};
        ks_mpi.MPI_Imrecv(ks_buf_extend(&item->body, (size_t)size), size, MPI_BYTE, &handle,
                          &item->request);
        TAILQ_INSERT_TAIL(&world->incoming, item, link);
        world->last_transfer_s = ks_now_s();
    }
}

static parcel *first_arrived(ks_world *world)
{
    world->pass++;
    for (parcel *item = TAILQ_FIRST(&world->incoming); item; item = TAILQ_NEXT(item, link)) {
        if (world->stalled[item->rank] != world->pass && has_arrived(item))
            return item;
        world->stalled[item->rank] = world->pass;
    }
    return NULL;
}

static bool receive(ks_world *world, int tag, ks_message *message)
{
    int first_tag = world->round * TAGS_A_ROUND;
    for (;;) {
        parcel *item = first_arrived(world);
        if (!item && world->size > 1) {
            retire_sent(world);
            start_receiving(world, tag == MPI_ANY_TAG ? tag : first_tag + tag);
            item = first_arrived(world);
        }
        if (!item)
            return false;
        TAILQ_REMOVE(&world->incoming, item, link);
        ks_buf_free(&world->current);
        world->current = item->body;
        *message = (ks_message){item->rank, item->tag - first_tag, ks_buf_bytes(&world->current)};
        free(item);
        if (message->tag >= 0 && message->tag < TAGS_A_ROUND)
            return true;
    }
}

bool ks_world_is_sending(ks_world *world)
{
    retire_sent(world);
    return !TAILQ_EMPTY(&world->outgoing);
}

void ks_world_next_round(ks_world *world)
{
    world->round = (world->round + 1) % ROUNDS;
}

bool ks_world_receive(ks_world *world, ks_message *message)
{
    return receive(world, MPI_ANY_TAG, message);
}

double ks_world_patience_s(const ks_world *world)
{
    const parcel *first = TAILQ_FIRST(&world->incoming);
    if (first && first->request == MPI_REQUEST_NULL && world->stalled[first->rank] != world->pass)
        return 0;
    if (world->size == 1)
        return first ? 0 : 1;
    bool busy = (first || !TAILQ_EMPTY(&world->outgoing)) &&
                ks_now_s() - world->last_transfer_s < STALLED_S;
    return busy ? BUSY_POLL_S : POLL_S;
}

static ks_message await(ks_world *world, int tag)
{
    ks_message message;
    while (!receive(world, tag, &message))
        ks_sleep_s(ks_world_patience_s(world));
    return message;
}

static void send_copy(ks_world *world, int rank, int tag, ks_bytes bytes)
{
    ks_buf body = {0};
    ks_buf_add(&body, bytes.data, bytes.size);
    ks_world_send(world, rank, tag, &body);
}

static void finish_sending(ks_world *world)
{
    while (ks_world_is_sending(world))
        ks_sleep_s(ks_world_patience_s(world));
}

ks_buf *ks_world_gather(ks_world *world, ks_bytes own)
{
    send_copy(world, 0, GATHER_TAG, own);
    finish_sending(world);
    if (world->rank != 0)
        return NULL;
    ks_buf *all = ks_alloc((size_t)world->size, sizeof *all);
    for (int i = 0; i < world->size; i++) {
        ks_message message = await(world, GATHER_TAG);
        ks_buf_add(&all[message.rank], message.body.data, message.body.size);
    }
    return all;
}

void ks_world_free_gathered(const ks_world *world, ks_buf *all)
{
    for (int i = 0; all && i < world->size; i++)
        ks_buf_free(&all[i]);
    free(all);
}

/* Down a tree, since what is shared may itself grow with the ranks. */
void ks_world_share(ks_world *world, ks_buf *bytes)
{
    enum { BRANCHES = 16 };
    if (world->rank != 0) {
        ks_message message = await(world, SHARE_TAG);
        ks_buf_truncate(bytes, 0);
        ks_buf_add(bytes, message.body.data, message.body.size);
    }
    int first = world->rank * BRANCHES + 1;
    for (int rank = first; rank < KS_MIN(first + BRANCHES, world->size); rank++)
        send_copy(world, rank, SHARE_TAG, ks_buf_bytes(bytes));
    finish_sending(world);
}

bool ks_world_agree(ks_world *world, bool ok, ks_error *err)
{
    if (!ok && world->rank != 0)
        ks_error_prefix(err, "rank %d", world->rank);
    ks_buf *all = ks_world_gather(world, (ks_bytes){err, ok ? 0 : sizeof *err});
    ks_buf first = {0};
    for (int i = 0; all && i < world->size && !first.size; i++)
        ks_buf_add(&first, all[i].data, all[i].size);
    ks_world_free_gathered(world, all);
    ks_world_share(world, &first);
    bool agreed = first.size != sizeof *err;
    if (!agreed)
        memcpy(err, first.data, sizeof *err);
    ks_buf_free(&first);
    return agreed;
}
