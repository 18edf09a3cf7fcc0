#include "sweep/sweep.h"

#include "sweep/coordinator.h"
#include "sweep/messages.h"
#include "sweep/worker.h"

enum { MESSAGES_A_TURN = 256 };

/* Under a launcher, the others wait for this: a rank that left early with an error would get rank 0
 * killed while it writes the file. */
static void dismiss_ranks(ks_world *world, ks_code code)
{
    for (int rank = 1; rank < ks_world_size(world); rank++) {
        ks_buf body = {0};
        ks_put_u8(&body, (uint8_t)code);
        ks_world_send(world, rank, KS_MESSAGE_EXIT, &body);
    }
}

static bool follow(ks_world *world, ks_worker *worker, const volatile sig_atomic_t *caught,
                   ks_error *err)
{
    ks_message message = {0};
    while (message.tag != KS_MESSAGE_EXIT) {
        if (ks_world_receive(world, &message)) {
            ks_worker_receive(worker, &message);
            continue;
        }
        ks_worker_step(worker, *caught);
        ks_worker_wait(worker, (struct pollfd){.fd = -1}, ks_world_patience_s(world));
    }
    ks_worker_destroy(worker);
    ks_reader in = ks_read(message.body);
    *err = (ks_error){.code = (ks_code)ks_get_u8(&in)};
    return err->code == KS_OK;
}

/* Rank 0 is a worker too, in the same loop. */
static void lead(ks_world *world, ks_coordinator *coordinator, ks_worker *worker,
                 const volatile sig_atomic_t *caught)
{
    while (!ks_coordinator_is_over(coordinator)) {
        ks_worker_step(worker, *caught);
        ks_message message;
        for (int i = 0; i < MESSAGES_A_TURN && ks_world_receive(world, &message); i++) {
            if (message.tag >= KS_FIRST_TO_COORDINATOR)
                ks_coordinator_receive(coordinator, &message);
            else
                ks_worker_receive(worker, &message);
        }
        double rest_s = ks_coordinator_step(coordinator);
        ks_worker_wait(worker, ks_coordinator_pollfd(coordinator),
                       KS_MIN(rest_s, ks_world_patience_s(world)));
    }
}

bool ks_sweep(const ks_cluster *cluster, ks_children children, const ks_prepared_job *job,
              const ks_sweep_options *options, const ks_observer *observer,
              const volatile sig_atomic_t *caught, ks_tally *tally, ks_error *err)
{
    ks_world *world = cluster->world;
    ks_worker *worker = ks_worker_create(cluster, children);
    if (!job)
        return follow(world, worker, caught, err);
    ks_coordinator *coordinator = ks_coordinator_create(cluster, job, options, observer);
    lead(world, coordinator, worker, caught);
    ks_worker_destroy(worker);
    bool ok = ks_coordinator_finish(coordinator, tally, err);
    dismiss_ranks(world, ok ? KS_OK : err->code);
    return ok;
}
