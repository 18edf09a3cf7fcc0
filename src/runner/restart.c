#include "runner/restart.h"

#include "base/clock.h"

#include <math.h>
#include <stdlib.h>

/* After so many faults in a row. A GPU in exclusive mode is busy until the driver has cleared the
 * last context away. */
static const double PAUSES_S[KS_FAULTS_THAT_RETIRE] = {0, 0, 0.5, 2};

static const double DYING_S = 10; /* after which the next child tries its luck beside a stuck one */
static const double PATIENCE_S = 120;
static const double SHORTEST_WAIT_S = 0.1, LONGEST_WAIT_S = 3;

struct ks_restart {
    ks_child *dying;
    double lost_s;
    double waiting_since_s, wait_s; /* the second is 0 unless it waits for something to pass */
};

ks_restart *ks_restart_create(void)
{
    return ks_alloc(1, sizeof(ks_restart));
}

void ks_restart_destroy(ks_restart *restart)
{
    ks_child_stop(restart->dying, 0, NULL);
    free(restart);
}

void ks_restart_note_loss(ks_restart *restart, ks_child *hung)
{
    restart->lost_s = ks_awake_s();
    ks_child_kill(hung);
    restart->dying = hung ? hung : restart->dying;
}

bool ks_restart_may_wait(ks_restart *restart)
{
    double now_s = ks_awake_s();
    if (restart->wait_s == 0)
        restart->waiting_since_s = now_s;
    double waited_s = now_s - restart->waiting_since_s;
    restart->wait_s = fmin(SHORTEST_WAIT_S + waited_s / 4, LONGEST_WAIT_S);
    return waited_s < PATIENCE_S;
}

void ks_restart_note_success(ks_restart *restart)
{
    restart->wait_s = 0;
}

bool ks_restart_is_due(ks_restart *restart, int faults)
{
    double waited_s = ks_awake_s() - restart->lost_s;
    if (restart->dying && !ks_child_has_ended(restart->dying) && waited_s < DYING_S)
        return false;
    ks_child_stop(restart->dying, 0, NULL);
    restart->dying = NULL;
    return waited_s >= fmax(PAUSES_S[faults], restart->wait_s);
}
