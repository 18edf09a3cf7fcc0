#include "process/child.h"

#include "base/clock.h"
#include "base/memory.h"
#include "process/output.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

enum { HEADER_BYTES = 8, READ_BYTES = 1 << 16, MAX_FRAME_BYTES = 1 << 30 };
static const double REAP_WAIT_S = 2;
static const double FORK_WAIT_S = 600; /* the server may still be starting, from a slow disk */

struct ks_child {
    pid_t pid;
    bool own_group, gone;
    double killed_s; /* or 0 */
    int socket, output;
    int keeper; /* of a forked one, else -1: see fork_server.h */
    ks_buf in, out;
    size_t in_used, out_used;
};

static char **make_environment(const ks_child_options *options, ks_arena *arena)
{
    size_t count = 0;
    size_t extra = 0;
    while (environ[count])
        count++;
    while (options->environment && options->environment[extra])
        extra++;
    const char **all = ks_arena_alloc(arena, count + extra + 1, sizeof *all);
    memcpy(all, environ, count * sizeof *all);
    for (size_t i = 0; i < extra; i++) {
        const char *setting = options->environment[i];
        size_t at = 0;
        while (all[at] && strncmp(all[at], setting, strcspn(setting, "=") + 1) != 0)
            at++;
        if (!all[at] || options->overrides)
            all[at] = setting;
    }
    return (char **)all;
}

/* Returns 0 or an errno. */
static int spawn(ks_child *child, const ks_child_options *options, int socket)
{
    posix_spawn_file_actions_t files;
    posix_spawn_file_actions_init(&files);
    if (!options->shares_stdout)
        posix_spawn_file_actions_adddup2(&files, child->output, STDOUT_FILENO);
    posix_spawn_file_actions_adddup2(&files, child->output, STDERR_FILENO);
    posix_spawn_file_actions_adddup2(&files, socket, KS_CHILD_FD);
    if (options->door)
        posix_spawn_file_actions_adddup2(&files, options->door, KS_DOOR_FD);
    else
        posix_spawn_file_actions_addclose(&files, KS_DOOR_FD);
    posix_spawn_file_actions_addopen(&files, STDIN_FILENO, "/dev/null", O_RDONLY, 0);

    sigset_t blocked;
    sigemptyset(&blocked);
    sigaddset(&blocked, SIGINT);
    sigaddset(&blocked, SIGTERM);
    sigaddset(&blocked, SIGUSR1);
    posix_spawnattr_t attributes;
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setsigmask(&attributes, &blocked);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK |
                                              (options->own_group ? POSIX_SPAWN_SETPGROUP : 0));

    /* /proc/self/exe is this program even after a rebuild has replaced its file. */
    ks_arena arena = {0};
    int cause =
        posix_spawnp(&child->pid, options->is_self ? "/proc/self/exe" : options->argv[0], &files,
                     &attributes, (char *const *)options->argv, make_environment(options, &arena));
    ks_arena_free(&arena);
    posix_spawnattr_destroy(&attributes);
    posix_spawn_file_actions_destroy(&files);
    return cause;
}

static void destroy(ks_child *child)
{
    if (child->socket >= 0)
        close(child->socket);
    if (child->output >= 0)
        close(child->output);
    if (child->keeper >= 0)
        close(child->keeper);
    ks_buf_free(&child->in);
    ks_buf_free(&child->out);
    free(child);
}

ks_child *ks_child_start(const ks_child_options *options, ks_error *err)
{
    ks_child *child = ks_alloc(1, sizeof *child);
    *child = (ks_child){.own_group = options->own_group, .socket = -1, .keeper = -1};
    int ends[2];
    int cause = 0;
    child->output = ks_output_create();
    if (child->output < 0 || socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) != 0) {
        cause = errno;
    } else {
        child->socket = ends[0];
        cause = spawn(child, options, ends[1]);
        close(ends[1]);
    }
    if (cause == 0)
        return child;
    ks_error_set(err, KS_FAILED, "cannot start %s: %s", options->argv[0], strerror(cause));
    destroy(child);
    return NULL;
}

static bool hear_keeper(const ks_child *child, double wait_s, int flags, int32_t *number)
{
    struct pollfd wanted = {.fd = child->keeper, .events = POLLIN};
    return poll(&wanted, 1, (int)(wait_s * 1e3)) > 0 &&
           recv(child->keeper, number, sizeof *number, flags) == sizeof *number;
}

static bool knock(int door, const int descriptors[3])
{
    union {
        struct cmsghdr head;
        char bytes[CMSG_SPACE(3 * sizeof(int))];
    } rights = {{CMSG_LEN(3 * sizeof(int)), SOL_SOCKET, SCM_RIGHTS}};
    memcpy(CMSG_DATA(&rights.head), descriptors, 3 * sizeof(int));
    struct msghdr message = {.msg_iov = &(struct iovec){"", 1},
                             .msg_iovlen = 1,
                             .msg_control = &rights,
                             .msg_controllen = sizeof rights};
    return sendmsg(door, &message, MSG_NOSIGNAL) == 1;
}

ks_child *ks_child_fork(int door, ks_error *err)
{
    ks_child *child = ks_alloc(1, sizeof *child);
    int frames[2] = {-1, -1};
    int keeper[2] = {-1, -1};
    child->output = ks_output_create();
    bool asked = child->output >= 0 &&
                 socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, frames) == 0 &&
                 socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, keeper) == 0 &&
                 knock(door, (int[]){frames[1], child->output, keeper[1]});
    ks_error_set(err, KS_FAILED, "cannot fork a process from Python: %s",
                 asked ? "it gave no answer" : strerror(errno));
    child->socket = frames[0];
    child->keeper = keeper[0];
    if (frames[1] >= 0)
        close(frames[1]);
    if (keeper[1] >= 0)
        close(keeper[1]);
    if (asked && hear_keeper(child, FORK_WAIT_S, 0, &child->pid) && child->pid > 0)
        return child;
    if (child->pid < 0)
        ks_error_set(err, KS_FAILED, "cannot fork a process from Python: %s",
                     strerror(-child->pid));
    destroy(child);
    return NULL;
}

long ks_child_pid(const ks_child *child)
{
    return child->pid;
}

static void drop_used(ks_buf *buf, size_t *used)
{
    if (*used == 0 || *used < buf->size / 2)
        return;
    memmove(buf->data, buf->data + *used, buf->size - *used);
    ks_buf_truncate(buf, buf->size - *used);
    *used = 0;
}

static void flush(ks_child *child)
{
    while (child->out_used < child->out.size) {
        ssize_t sent = send(child->socket, child->out.data + child->out_used,
                            child->out.size - child->out_used, MSG_DONTWAIT | MSG_NOSIGNAL);
        if (sent < 0 && (errno == EAGAIN || errno == EINTR))
            break;
        child->out_used = sent < 0 ? child->out.size : child->out_used + (size_t)sent;
    }
    drop_used(&child->out, &child->out_used);
}

void ks_child_send(ks_child *child, uint32_t tag, ks_bytes body)
{
    ks_put_u32(&child->out, (uint32_t)body.size);
    ks_put_u32(&child->out, tag);
    ks_buf_add(&child->out, body.data, body.size);
    flush(child);
}

static bool take_frame(ks_child *child, ks_frame *frame)
{
    ks_reader in = ks_read(
        (ks_bytes){ks_buf_text(&child->in) + child->in_used, child->in.size - child->in_used});
    size_t size = ks_get_u32(&in);
    uint32_t tag = ks_get_u32(&in);
    child->gone = child->gone || size > MAX_FRAME_BYTES;
    if (in.failed || size > in.left)
        return false;
    *frame = (ks_frame){tag, {in.at, size}};
    child->in_used += HEADER_BYTES + size;
    return true;
}

/* Returns whether anything came. */
static bool read_more(ks_child *child)
{
    drop_used(&child->in, &child->in_used);
    size_t before = child->in.size;
    ssize_t got =
        recv(child->socket, ks_buf_extend(&child->in, READ_BYTES), READ_BYTES, MSG_DONTWAIT);
    child->gone = got == 0 || (got < 0 && errno != EAGAIN && errno != EINTR);
    ks_buf_truncate(&child->in, before + (size_t)KS_MAX(got, 0));
    return got > 0;
}

ks_child_news ks_child_receive(ks_child *child, double wait_s, ks_frame *frame)
{
    double deadline_s = ks_now_s() + wait_s;
    for (;;) {
        flush(child);
        if (take_frame(child, frame))
            return KS_CHILD_FRAME;
        if (child->gone)
            return KS_CHILD_GONE;
        if (read_more(child) || child->gone)
            continue;
        double left_s = deadline_s - ks_now_s();
        if (left_s <= 0)
            return KS_CHILD_QUIET;
        struct pollfd wanted = ks_child_pollfd(child);
        poll(&wanted, 1, (int)KS_MIN(left_s * 1e3 + 1, 1e3));
    }
}

struct pollfd ks_child_pollfd(const ks_child *child)
{
    bool sending = child->out_used < child->out.size;
    return (struct pollfd){.fd = child->socket, .events = POLLIN | (sending ? POLLOUT : 0)};
}

void ks_child_take_output(ks_child *child, size_t max_bytes, ks_buf *out)
{
    ks_output_take(child->output, max_bytes, out);
}

void ks_child_kill(ks_child *child)
{
    if (!child)
        return;
    child->killed_s = child->killed_s > 0 ? child->killed_s : ks_now_s();
    if (child->keeper >= 0)
        shutdown(child->keeper, SHUT_WR);
    else
        kill(child->own_group ? -child->pid : child->pid, SIGKILL);
}

static bool await_keeper(const ks_child *child, double wait_s, siginfo_t *info)
{
    int32_t status = 0;
    if (!hear_keeper(child, wait_s, MSG_PEEK, &status))
        return false;
    info->si_pid = child->pid;
    info->si_code = WIFEXITED(status) ? CLD_EXITED : CLD_KILLED;
    info->si_status = WIFEXITED(status) ? WEXITSTATUS(status) : WTERMSIG(status);
    return true;
}

/* Leaves the child unreaped, so that its number cannot pass to another process yet. */
static bool await_end(const ks_child *child, double wait_s, siginfo_t *info)
{
    if (child->keeper >= 0)
        return await_keeper(child, wait_s, info);
    double deadline_s = ks_now_s() + wait_s;
    for (;;) {
        info->si_pid = 0;
        if (waitid(P_PID, (id_t)child->pid, info, WEXITED | WNOHANG | WNOWAIT) != 0 || info->si_pid)
            return true;
        if (ks_now_s() >= deadline_s)
            return false;
        ks_sleep_s(0.0005);
    }
}

bool ks_child_has_ended(const ks_child *child)
{
    siginfo_t info;
    return await_end(child, 0, &info);
}

static void describe_end(const ks_child *child, const siginfo_t *info, ks_child_end *end)
{
    bool exited = info->si_pid && info->si_code == CLD_EXITED;
    end->status = exited ? info->si_status : 0;
    end->signal = exited ? 0 : info->si_pid ? info->si_status : SIGKILL;
    ks_buf text = {0};
    if (exited)
        ks_buf_printf(&text, "exited with status %d\n", end->status);
    else
        ks_buf_printf(&text, "was ended by signal %d (%s)\n", end->signal, strsignal(end->signal));
    ks_output_take(child->output, sizeof end->text, &text);
    while (text.data[text.size - 1] == '\n')
        ks_buf_truncate(&text, text.size - 1);
    snprintf(end->text, sizeof end->text, "%s", text.data);
    ks_buf_free(&text);
}

void ks_child_stop(ks_child *child, double grace_s, ks_child_end *end)
{
    if (!child)
        return;
    siginfo_t info = {0};
    shutdown(child->socket, SHUT_RDWR);
    await_end(child, grace_s, &info);
    ks_child_kill(child);
    await_end(child, KS_MAX(child->killed_s + REAP_WAIT_S - ks_now_s(), 0), &info);
    if (child->keeper < 0)
        waitpid(child->pid, NULL, WNOHANG);
    if (end)
        describe_end(child, &info, end);
    destroy(child);
}

bool ks_child_run(const ks_child_options *options, ks_buf *output, ks_child_end *end, ks_error *err)
{
    ks_child *child = ks_child_start(options, err);
    if (!child)
        return false;
    siginfo_t info;
    while (waitid(P_PID, (id_t)child->pid, &info, WEXITED | WNOWAIT) != 0 && errno == EINTR)
        continue;
    ks_output_take(child->output, SIZE_MAX, output);
    ks_child_stop(child, 0, end);
    return true;
}
