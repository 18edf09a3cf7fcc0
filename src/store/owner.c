/* The record is one line: "ksweep PID HOST PLACE TOKEN BEAT". A pid means something only within its
 * place. The token is the claim's own, and the beat counts up. Clocks are never compared. */
#include "store/owner.h"

#include "base/clock.h"
#include "base/file.h"
#include "base/hash.h"
#include "store/system.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/eventfd.h>
#include <unistd.h>

#define START "ksweep "
#define SILENCE_S 8.0
#define SETTLE_S 0.2
enum { BEAT_MS = 1000, LINE_BYTES = 256 };

typedef struct {
    char text[LINE_BYTES];
} line;

struct ks_owner {
    const char *file;
    char *path;
    char *name; /* the record up to its beat */
    char *place;
    int fd, ending; /* or -1; the second is an eventfd */
    uint64_t beats;
    pthread_t thread;
    bool is_beating;
};

/* Empty, with errno, if it cannot be read. */
static line read_line(const char *path)
{
    line found = {0};
    int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (fd >= 0) {
        ks_read_all(fd, found.text, sizeof found.text - 1);
        close(fd);
    }
    return found;
}

/* The host, its boot and the namespace of its pids. */
static char *own_place(const char *host)
{
    line facts[2] = {read_line("/proc/sys/kernel/random/boot_id")};
    bool is_known = readlink("/proc/self/ns/pid", facts[1].text, LINE_BYTES) > 0;
    return ks_format(" %s %016" PRIx64 " ", host,
                     is_known ? ks_key_of(facts, sizeof facts).low : ks_new_id());
}

static long pid_in(const line *record, char **rest)
{
    return strtol(record->text + strlen(START), rest, 10);
}

static bool has_died_here(const ks_owner *self, const line *record)
{
    char *rest = NULL;
    long pid = pid_in(record, &rest);
    if (pid <= 0 || strncmp(rest, self->place, strlen(self->place)) != 0)
        return false;
    if (kill((pid_t)pid, 0) != 0)
        return errno == ESRCH;
    char *path = ks_format("/proc/%ld/stat", pid);
    const line status = read_line(path);
    free(path);
    const char *end = strrchr(status.text, ')');
    return end && strncmp(end, ") Z", strlen(") Z")) == 0; /* nobody has waited for it yet */
}

static void append_holder(const line *record, ks_error *err)
{
    char *rest = NULL;
    long pid = pid_in(record, &rest);
    if (pid > 0 && *rest++ == ' ')
        ks_error_append(err, " (process %ld on %.*s)", pid, (int)strcspn(rest, " \n"), rest);
}

/* Unlike flock's, these locks reach other nodes on GPFS. False only if another holds it. */
static bool lock(int fd, int command)
{
    struct flock last_byte = {
        .l_type = F_WRLCK, .l_whence = SEEK_SET, .l_start = INT_MAX, .l_len = 1};
    return fcntl(fd, command, &last_byte) == 0 || (errno != EAGAIN && errno != EACCES);
}

/* What a run that wants the file has seen of its owner. */
typedef struct {
    double start_s;
    line first;
    bool has_looked, has_changed, was_silent;
} watch;

/* Looks once at the record, and removes it if its owner is dead. False if it is to be left. */
static bool challenge(const ks_owner *self, int fd, watch *seen, ks_error *err)
{
    bool is_free = lock(fd, F_OFD_SETLK);
    line record = {0};
    ks_read_all(fd, record.text, sizeof record.text - 1);
    if (record.text[0] && strncmp(record.text, START, strlen(START)) != 0)
        return ks_fail(err, KS_BAD_INPUT, "%s is not ksweep's; move it away", self->path);
    seen->first = seen->has_looked ? seen->first : record;
    seen->has_looked = true;
    seen->has_changed |= strcmp(record.text, seen->first.text) != 0;
    double waited_s = ks_now_s() - seen->start_s;
    seen->was_silent = is_free && !seen->has_changed && waited_s > SILENCE_S;
    if (seen->was_silent || (is_free && has_died_here(self, &record)))
        return !ks_is_still_named(fd, self->path) || unlink(self->path) == 0 || errno == ENOENT ||
               ks_cannot_write(self->path, err);
    if ((is_free && !seen->has_changed) || waited_s < KS_LOCK_PATIENCE_S)
        return true;
    ks_error_set(err, KS_BAD_INPUT, "%s" KS_IN_USE, self->file);
    append_holder(&record, err);
    ks_error_append(err, KS_IN_USE_ADVICE);
    return false;
}

static bool make_record(ks_owner *self, watch *seen, ks_error *err)
{
    while ((self->fd = open(self->path, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0666)) < 0) {
        if (errno != EEXIST)
            return ks_cannot_write(self->path, err);
        int fd = open(self->path, O_RDWR | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK);
        if (fd < 0 && errno != ENOENT)
            return ks_cannot_write(self->path, err);
        bool may_go_on = fd < 0 || challenge(self, fd, seen, err);
        if (fd >= 0)
            close(fd);
        if (!may_go_on)
            return false;
        ks_sleep_s(KS_LOCK_RETRY_S);
    }
    return true;
}

/* Other nodes may see it only once it is synced. */
static bool beat(ks_owner *self, bool sync)
{
    line record;
    int size = snprintf(record.text, LINE_BYTES, "%s%" PRIu64 "\n", self->name, self->beats++);
    return lseek(self->fd, 0, SEEK_SET) == 0 && ks_write_all(self->fd, record.text, (size_t)size) &&
           (!sync || fdatasync(self->fd) == 0);
}

static void *keep_beating(void *argument)
{
    ks_owner *self = argument;
    while (poll(&(struct pollfd){self->ending, POLLIN, 0}, 1, BEAT_MS) <= 0)
        beat(self, true);
    return NULL;
}

static bool claim(ks_owner *self, ks_error *err)
{
    watch seen = {.start_s = ks_now_s()};
    if (!make_record(self, &seen, err))
        return false;
    if (!beat(self, false)) {
        ks_cannot_write(self->path, err);
        unlink(self->path);
        return false;
    }
    lock(self->fd, F_OFD_SETLKW); /* a challenger holds it for a moment only */
    if (seen.was_silent)          /* without locks, another may be replacing the same record */
        ks_sleep_s(SETTLE_S);
    self->ending = eventfd(0, EFD_CLOEXEC);
    self->is_beating = (self->ending >= 0 || ks_cannot_write(self->path, err)) &&
                       ks_start_thread(&self->thread, keep_beating, self, err);
    return self->is_beating && ks_owner_check(self, err);
}

ks_owner *ks_owner_claim(const char *path, ks_error *err)
{
    char host[HOST_NAME_MAX + 1] = "";
    gethostname(host, sizeof host);
    ks_owner *self = ks_alloc(1, sizeof *self);
    *self = (ks_owner){path, ks_format("%s.owner", path), .place = own_place(host), .fd = -1,
                       .ending = -1};
    self->name = ks_format(START "%ld%s%016" PRIx64 " ", (long)getpid(), self->place, ks_new_id());
    if (claim(self, err))
        return self;
    ks_owner_release(self);
    return NULL;
}

void ks_owner_release(ks_owner *self)
{
    if (!self)
        return;
    if (self->is_beating) {
        eventfd_write(self->ending, 1);
        pthread_join(self->thread, NULL);
    }
    if (self->ending >= 0)
        close(self->ending);
    if (self->fd >= 0) {
        close(self->fd); /* first, or NFS would keep it under another name */
        if (ks_owner_check(self, &(ks_error){0}))
            unlink(self->path);
    }
    free(self->name);
    free(self->place);
    free(self->path);
    free(self);
}

bool ks_owner_check(const ks_owner *self, ks_error *err)
{
    if (!self)
        return true;
    const line record = read_line(self->path);
    if (strncmp(record.text, self->name, strlen(self->name)) == 0)
        return true;
    if (!record.text[0] && errno != 0 && errno != ENOENT && errno != ESTALE)
        return ks_fail(err, KS_FAILED, "cannot read %s: %s", self->path, strerror(errno));
    ks_error_set(err, KS_BAD_INPUT, "%s was taken over by another run of ksweep", self->file);
    append_holder(&record, err);
    ks_error_append(
        err, "%s%s, so this run writes no more to it. The rows recorded so far are kept",
        record.text[0] ? "" : ", or someone removed ", record.text[0] ? "" : self->path);
    return false;
}
