#include "process/parent.h"

#include "base/file.h"

#include <dirent.h>
#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

static void close_inherited(void)
{
    DIR *folder = opendir("/proc/self/fd");
    if (!folder)
        return;
    for (struct dirent *entry; (entry = readdir(folder));) {
        int fd = (int)strtol(entry->d_name, NULL, 10);
        if (fd > KS_DOOR_FD && fd != dirfd(folder))
            close(fd);
    }
    closedir(folder);
}

bool ks_parent_attach(void)
{
    struct stat status;
    if (fstat(KS_CHILD_FD, &status) != 0 || !S_ISSOCK(status.st_mode))
        return false;
    close_inherited();
    fcntl(KS_CHILD_FD, F_SETFD, FD_CLOEXEC);
    fcntl(KS_DOOR_FD, F_SETFD, FD_CLOEXEC);
    prctl(PR_SET_NAME, "ksweep");
    signal(SIGPIPE, SIG_IGN);
    /* A sweep may hold thousands of crashing variants. */
    setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0});
    ks_error ignored;
    ks_file_write("/proc/self/oom_score_adj", (ks_bytes){"800", 3}, &ignored);
    return true;
}

void ks_parent_die_with(void)
{
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    if (ks_parent_gone(0))
        _exit(KS_FAILED);
}

bool ks_parent_receive(ks_buf *storage, ks_frame *frame)
{
    uint32_t header[2];
    if (!ks_read_all(KS_CHILD_FD, header, sizeof header))
        return false;
    ks_buf_truncate(storage, 0);
    char *body = ks_buf_extend(storage, header[0]);
    *frame = (ks_frame){header[1], {body, header[0]}};
    return ks_read_all(KS_CHILD_FD, body, header[0]);
}

void ks_parent_send(uint32_t tag, ks_bytes body)
{
    ks_buf frame = {0};
    ks_put_u32(&frame, (uint32_t)body.size);
    ks_put_u32(&frame, tag);
    ks_buf_add(&frame, body.data, body.size);
    /* A failure means that the parent has gone, which the next receive reports. */
    ks_write_all(KS_CHILD_FD, frame.data, frame.size);
    ks_buf_free(&frame);
}

bool ks_parent_gone(double wait_s)
{
    struct pollfd wanted = {.fd = KS_CHILD_FD, .events = POLLRDHUP};
    return poll(&wanted, 1, (int)(wait_s * 1e3)) > 0;
}
