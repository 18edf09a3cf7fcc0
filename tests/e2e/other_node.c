/* Preloaded, it makes a process seem to run on the host NODE_NAME, where each lock gives the errno
 * LOCK_ERRNO. With 0 they succeed and reach nobody, as between nodes under Lustre's localflock. */
#include <errno.h>
#include <fcntl.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/file.h>
#include <sys/syscall.h>
#include <unistd.h>

int gethostname(char *name, size_t size)
{
    snprintf(name, size, "%s", getenv("NODE_NAME"));
    return 0;
}

int flock(int fd, int operation)
{
    (void)fd, (void)operation;
    const char *number = getenv("LOCK_ERRNO");
    errno = number ? (int)strtol(number, NULL, 10) : 0;
    return errno ? -1 : 0;
}

/* With GLOBAL_FCNTL set these are real, as on GPFS. */
int fcntl(int fd, int command, ...)
{
    va_list args;
    va_start(args, command);
    void *argument = va_arg(args, void *);
    va_end(args);
    if ((command == F_OFD_SETLK || command == F_OFD_SETLKW) && !getenv("GLOBAL_FCNTL"))
        return flock(fd, 0);
    return (int)syscall(SYS_fcntl, fd, command, argument);
}

int fcntl64(int fd, int command, ...) __attribute__((alias("fcntl")));
