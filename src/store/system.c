#include "store/system.h"

#include "base/clock.h"
#include "base/file.h"
#include "base/memory.h"
#include "base/random.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <math.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/random.h>
#include <sys/stat.h>
#include <unistd.h>

bool ks_is_still_named(int fd, const char *path)
{
    struct stat held;
    struct stat named;
    return fstat(fd, &held) == 0 && stat(path, &named) == 0 && held.st_ino == named.st_ino &&
           held.st_dev == named.st_dev;
}

int ks_lock_file(const char *path, const char *label, ks_error *err)
{
    for (double deadline_s = ks_now_s() + KS_LOCK_PATIENCE_S; ks_now_s() < deadline_s;) {
        int fd = open(path, O_RDWR | O_CREAT | O_CLOEXEC, 0666);
        if (fd < 0) {
            ks_cannot_write(path, err);
            return -1;
        }
        /* Any other failure means a file system without locks, such as some Lustre mounts. */
        bool busy = flock(fd, LOCK_EX | LOCK_NB) != 0 && (errno == EWOULDBLOCK || errno == EINTR);
        if (!busy && ks_is_still_named(fd, path))
            return fd;
        close(fd);
        ks_sleep_s(KS_LOCK_RETRY_S);
    }
    ks_error_set(err, KS_BAD_INPUT, "%s" KS_IN_USE KS_IN_USE_ADVICE, label);
    return -1;
}

uint64_t ks_new_id(void)
{
    uint64_t id = 0;
    if (getrandom(&id, sizeof id, GRND_NONBLOCK) != sizeof id)
        id = ks_mix((uint64_t)(ks_unix_s() * 1e9)) ^ (uint64_t)getpid();
    return id >> 1 | 1; /* positive as an int64, and never 0 */
}

double ks_time_left_s(const ks_deadline *deadline)
{
    return deadline ? deadline->at_s - ks_now_s() : INFINITY;
}

char *ks_follow_links(const char *path)
{
    enum { MAX_LINKS = 40 };
    char *current = ks_strdup(path);
    char target[PATH_MAX];
    for (int i = 0; i < MAX_LINKS; i++) {
        ssize_t length = readlink(current, target, sizeof target - 1);
        if (length < 0)
            break;
        target[length] = '\0';
        char *folder = ks_path_folder(current);
        free(current);
        current = ks_path_join(folder, target);
        free(folder);
    }
    return current;
}

bool ks_cannot_write(const char *path, ks_error *err)
{
    return ks_fail(err, KS_FAILED, "cannot write %s: %s", path, strerror(errno ? errno : EIO));
}

void ks_sync_folder_of(const char *path)
{
    char *folder = ks_path_folder(path);
    int fd = open(folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (fd >= 0) {
        fsync(fd); /* which some network file systems refuse, having no need of it */
        close(fd);
    }
    free(folder);
}

bool ks_start_thread(pthread_t *thread, void *(*run)(void *), void *argument, ks_error *err)
{
    sigset_t all;
    sigset_t before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    int cause = pthread_create(thread, NULL, run, argument);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    return cause == 0 || ks_fail(err, KS_FAILED, "cannot start a thread: %s", strerror(cause));
}
