#include "runner/clock_keeper.h"

#include "backend/sensors.h"
#include "process/parent.h"

#include <signal.h>
#include <stdlib.h>

static const double PATIENCE_S = 20;
static const double RESTORE_S = 4; /* a sweep must stop promptly, even if the driver hangs */

struct ks_clock_keeper {
    ks_child *child;
};

ks_clock_keeper *ks_clock_keeper_create(const char *uuid, ks_error *err)
{
    const char *argv[] = {"ksweep", KS_CLOCKS_ROLE, uuid, NULL};
    ks_clock_keeper keeper = {
        ks_child_start(&(ks_child_options){.argv = argv, .is_self = true, .own_group = true}, err)};
    return keeper.child ? ks_copy(&keeper, sizeof keeper) : NULL;
}

void ks_clock_keeper_destroy(ks_clock_keeper *keeper)
{
    if (keeper)
        ks_child_stop(keeper->child, RESTORE_S, NULL);
    free(keeper);
}

bool ks_clock_keeper_set(ks_clock_keeper *keeper, ks_clocks clocks, ks_error *err)
{
    ks_child_send(keeper->child, 0, (ks_bytes){&clocks, sizeof clocks});
    ks_frame answer;
    if (ks_child_receive(keeper->child, PATIENCE_S, &answer) != KS_CHILD_FRAME)
        return ks_fail(
            err, KS_BAD_INPUT,
            "the process that sets clocks has stopped answering; check them with nvidia-smi");
    return answer.tag == KS_OK || ks_fail(err, (ks_code)answer.tag, "%.*s", (int)answer.body.size,
                                          (const char *)answer.body.data);
}

int ks_clocks_main(int argc, char **argv)
{
    if (argc != 1 || !ks_parent_attach())
        return KS_BAD_INPUT;
    signal(SIGHUP, SIG_IGN);
    ks_error unusable;
    ks_sensors *sensors = ks_sensors_open(argv[0], &unusable);
    ks_buf storage = {0};
    ks_buf reply = {0};
    ks_error err;
    for (ks_frame frame; ks_parent_receive(&storage, &frame); ks_buf_truncate(&reply, 0)) {
        ks_reader in = ks_read(frame.body);
        ks_clocks clocks;
        ks_get_raw(&in, &clocks, sizeof clocks);
        bool set = sensors ? ks_sensors_set_clocks(sensors, clocks, &err)
                           : ks_fail(&err, KS_BAD_INPUT, "cannot set clocks: %s", unusable.message);
        ks_buf_add_text(&reply, set ? "" : err.message);
        ks_parent_send(set ? KS_OK : err.code, ks_buf_bytes(&reply));
    }
    bool restored = !sensors || ks_sensors_set_clocks(sensors, (ks_clocks){0}, &err);
    ks_sensors_close(sensors);
    ks_buf_free(&storage);
    ks_buf_free(&reply);
    return restored ? KS_OK : KS_FAILED;
}
