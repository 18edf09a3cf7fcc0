#include "process/fork_server.h"

#include <errno.h>
#include <fcntl.h>
#include <stdatomic.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

static ks_child *server;
static int door;
static atomic_long forked_pid;

/* A child's own descriptors are put in place before the door, and must not land on it. */
static int moved_up(int fd)
{
    int moved = fcntl(fd, F_DUPFD_CLOEXEC, KS_DOOR_FD + 1);
    close(fd);
    return moved;
}

bool ks_fork_server_start(const char *const *argv, ks_error *err)
{
    /* There is a process for each core, so none needs a pool of threads to start with. */
    static const char *const environment[] = {"OPENBLAS_NUM_THREADS=1", NULL};
    int ends[2];
    ks_fork_server_stop();
    if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) != 0)
        return ks_fail(err, KS_FAILED, "cannot start %s: %s", argv[0], strerror(errno));
    door = moved_up(ends[0]);
    ks_child_options options = {
        .argv = argv, .environment = environment, .own_group = true, .door = moved_up(ends[1])};
    server = ks_child_start(&options, err);
    close(options.door);
    if (!server)
        ks_fork_server_stop();
    return server != NULL;
}

void ks_fork_server_stop(void)
{
    ks_child_stop(server, 0, NULL);
    if (door > 0)
        close(door);
    server = NULL;
    door = 0;
}

int ks_fork_server_door(void)
{
    return door;
}

bool ks_fork_server_runs(ks_error *err)
{
    ks_frame none;
    if (!server || ks_child_receive(server, 0, &none) != KS_CHILD_GONE)
        return true;
    ks_child_end end;
    ks_child_stop(server, 1, &end);
    server = NULL;
    return ks_fail(err, KS_FAILED, "the Python that holds PyTorch %s", end.text);
}

ks_child *ks_fork(ks_error *err)
{
    ks_child *child = ks_child_fork(KS_DOOR_FD, err);
    forked_pid = child ? ks_child_pid(child) : 0;
    return child;
}

long ks_forked_pid(void)
{
    return forked_pid;
}
