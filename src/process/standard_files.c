#include "process/standard_files.h"

#include <fcntl.h>
#include <unistd.h>

static bool was_closed[STDERR_FILENO + 1];

void ks_standard_files_reserve(void)
{
    /* `open` takes the lowest free number. */
    for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++)
        was_closed[fd] = fcntl(fd, F_GETFD) < 0 &&
                         open("/dev/null", fd == STDIN_FILENO ? O_WRONLY : O_RDONLY) == fd;
}

bool ks_standard_file_was_closed(int fd)
{
    return was_closed[fd];
}
