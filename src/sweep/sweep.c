#include "sweep/sweep.h"

#include "sweep/coordinator.h"
#include "sweep/messages.h"
#include "sweep/team_lead.h"
#include "sweep/worker.h"

enum { MESSAGES_A_TURN = 256 };

/* Under a launcher, the others wait for this: a rank that left early with an error would get rank 0
 * killed while it writes the file. */
void ks_sweep_dismiss(ks_world *world, ks_dismissal dismissal)
{
    for (int rank = 1; rank < ks_world_size(world); rank++) {
        ks_buf body = {0};
        ks_put_u8(&body, (uint8_t)dismissal.code);
        ks_put_u8(&body, dismissal.goes_on);
        ks_world_send(world, rank, KS_MESSAGE_EXIT, &body);
    }
    ks_world_next_round(world);
}

ks_dismissal ks_sweep_follow(const ks_cluster *cluster, ks_children children,
                             const volatile sig_atomic_t *caught)
{
    ks_world *world = cluster->world;
    ks_worker *worker = ks_worker_create(cluster, children);
    ks_team_lead *lead = ks_team_lead_create(cluster);
    ks_message message = {0};
    for (int taken = 0; message.tag != KS_MESSAGE_EXIT;) {
        if (taken++ < MESSAGES_A_TURN && ks_world_receive(world, &message)) {
            if (message.tag < KS_FIRST_ANSWER)
                ks_worker_receive(worker, &message);
            if (message.tag >= KS_FIRST_ANSWER || message.tag == KS_MESSAGE_STOP)
                ks_team_lead_receive(lead, &message);
            continue;
        }
        ks_worker_step(worker, *caught);
        bool is_busy = ks_team_lead_step(lead) || taken > MESSAGES_A_TURN;
        ks_worker_wait(worker, (struct pollfd){.fd = -1}, is_busy ? 0 : ks_world_patience_s(world));
        taken = 0;
    }
    ks_team_lead_destroy(lead);
    ks_worker_destroy(worker);
    ks_reader in = ks_read(message.body);
    ks_dismissal dismissal = {.code = (ks_code)ks_get_u8(&in)};
    dismissal.goes_on = ks_get_u8(&in);
    ks_world_next_round(world);
    return dismissal;
}

/* Rank 0 is a worker too, in the same loop. */
bool ks_sweep_lead(const ks_cluster *cluster, ks_children children, ks_sweep_job *const *jobs,
                   size_t job_count, const ks_observer *observer,
                   const volatile sig_atomic_t *caught, bool *abandon, ks_error *err)
{
    ks_world *world = cluster->world;
    ks_worker *worker = ks_worker_create(cluster, children);
    ks_coordinator *coordinator = ks_coordinator_create(cluster, jobs, job_count, observer);
    for (double rest_s = 0; !ks_coordinator_is_over(coordinator);) {
        ks_worker_wait(worker, ks_coordinator_pollfd(coordinator),
                       KS_MIN(rest_s, ks_world_patience_s(world)));
        ks_worker_step(worker, *caught);
        ks_message message;
        for (int i = 0; i < MESSAGES_A_TURN && ks_world_receive(world, &message); i++) {
            if (message.tag >= KS_FIRST_ANSWER)
                ks_coordinator_receive(coordinator, &message);
            else
                ks_worker_receive(worker, &message);
        }
        rest_s = ks_coordinator_step(coordinator);
    }
    ks_worker_destroy(worker);
    return ks_coordinator_finish(coordinator, abandon, err);
}
