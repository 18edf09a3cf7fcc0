/* Preloaded by disk_faults.py. It watches the calls that change a file whose name ends in $WATCHED.
 * It adds each to the file $TRACE; or, at number $FAULT_AT, meets $FAULT: kill, full or freeze. */
#include <errno.h>
#include <limits.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

static const char *setting(const char *name)
{
    const char *value = getenv(name);
    return value ? value : "";
}

static bool is_watched(int fd)
{
    char link[64];
    char path[PATH_MAX];
    const char *end = setting("WATCHED");
    snprintf(link, sizeof link, "/proc/self/fd/%d", fd);
    ssize_t length = readlink(link, path, sizeof path) - (ssize_t)strlen(end);
    return length >= 0 && memcmp(path + length, end, strlen(end)) == 0;
}

/* False if the call is to fail. */
static bool note(char kind, int fd, off_t offset, const void *bytes, size_t size)
{
    static atomic_long calls;
    if (!is_watched(fd))
        return true;
    const char *trace = getenv("TRACE");
    if (trace) {
        FILE *file = fopen(trace, "ae");
        fwrite((const int64_t[]){kind, offset, (int64_t)size}, sizeof(int64_t), 3, file);
        fwrite(bytes, 1, size, file);
        fclose(file);
        return true;
    }
    long late = calls++ - strtol(setting("FAULT_AT"), NULL, 10);
    bool freezes = strcmp(setting("FAULT"), "freeze") == 0;
    if (freezes && late == 0)
        raise(SIGSTOP);
    if (freezes || late < 0)
        return true;
    if (strcmp(setting("FAULT"), "kill") == 0) {
        syscall(SYS_pwrite64, fd, bytes, size / 2, offset);
        kill(getpid(), SIGKILL);
        pause();
    }
    errno = ENOSPC;
    return kind == 't' && offset <= lseek(fd, 0, SEEK_END); /* a full disk still gives room back */
}

ssize_t pwrite(int fd, const void *bytes, size_t size, off_t offset)
{
    return note('w', fd, offset, bytes, size) ? syscall(SYS_pwrite64, fd, bytes, size, offset) : -1;
}

int ftruncate(int fd, off_t size)
{
    return note('t', fd, size, "", 0) ? (int)syscall(SYS_ftruncate, fd, size) : -1;
}

int fsync(int fd)
{
    return note('s', fd, 0, "", 0) ? (int)syscall(SYS_fsync, fd) : -1;
}
