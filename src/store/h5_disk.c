#include "store/h5_disk.h"

#include "base/clock.h"
#include "store/h5_patches.h"
#include "store/system.h"

#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#define PATIENCE_S 3.0 /* with readers */
#define RETRY_S 0.02

enum { WRITEBACK_BYTES = 16 << 20, MOST_QUEUED_BYTES = 4 << 20, CACHED_BYTES = 1 << 30 };

typedef struct {
    uint64_t offset;
    char *bytes;
    size_t size;
} transfer;

struct ks_disk {
    int fd;
    ks_disk_mode mode;
    ks_write_guard guard;
    atomic_int error;
    struct stat opened;
    uint64_t size, end;
    uint64_t old_end; /* to go back to; 0 if there is nothing to cut off */
    ks_patches patches;
    ks_bytes postponed;
    ks_buf *transfers;

    pthread_mutex_t queue_lock;
    ks_buf queue; /* of writes: each one's offset, then its bytes with their length */
    atomic_size_t queued_bytes;

    pthread_mutex_t write_lock; /* keeps the queue's writes in order, and guards the rest */
    ks_buf writing;
    size_t unpaced_bytes;
};

static bool check(ks_disk *disk, bool ok)
{
    if (!ok)
        atomic_compare_exchange_strong(&disk->error, &(int){0}, errno ? errno : EIO);
    return ok;
}

/* A run that was frozen, and taken for dead, must not write over what the next one has appended. */
static bool is_ours(ks_disk *disk)
{
    if (disk->mode != KS_DISK_APPEND || ks_owner_check(disk->guard.owner, &(ks_error){0}))
        return true;
    errno = ESTALE;
    return check(disk, false);
}

static int lock_range(int fd, int command, short type)
{
    return fcntl(fd, command, &(struct flock){.l_type = type, .l_whence = SEEK_SET});
}

/* ksweep's readers take fcntl's lock, which reaches other nodes. HDF5 itself takes flock's. */
static bool lock_out_readers(int fd, const atomic_bool *cancelled)
{
    double deadline_s = ks_now_s() + PATIENCE_S;
    while (lock_range(fd, F_OFD_SETLK, F_WRLCK) != 0 || flock(fd, LOCK_EX | LOCK_NB) != 0) {
        bool is_held = errno == EWOULDBLOCK || errno == EACCES;
        lock_range(fd, F_OFD_SETLK, F_UNLCK);
        if (!is_held || ks_now_s() > deadline_s || (cancelled && *cancelled)) {
            errno = EBUSY;
            return false;
        }
        ks_sleep_s(RETRY_S);
    }
    return true;
}

/* Closing would not do while a child that is just being started has the descriptor too. */
static void unlock_and_close(int fd)
{
    lock_range(fd, F_OFD_SETLK, F_UNLCK);
    flock(fd, LOCK_UN);
    close(fd);
}

bool ks_disk_is_free(const char *path, const atomic_bool *cancelled)
{
    int fd = open(path, O_RDWR | O_CLOEXEC);
    if (fd < 0)
        return false;
    bool is_free = lock_out_readers(fd, cancelled);
    unlock_and_close(fd);
    return is_free;
}

ks_disk *ks_disk_open(const char *path, ks_disk_mode mode, ks_write_guard guard)
{
    static const int flags[] = {[KS_DISK_READ] = O_RDONLY,
                                [KS_DISK_CREATE] = O_RDWR | O_CREAT | O_TRUNC,
                                [KS_DISK_APPEND] = O_RDWR};
    ks_disk *disk = ks_alloc(1, sizeof *disk);
    disk->mode = mode;
    disk->guard = guard;
    pthread_mutex_init(&disk->queue_lock, NULL);
    pthread_mutex_init(&disk->write_lock, NULL);
    disk->fd = open(path, flags[mode] | O_CLOEXEC, 0666);
    if (disk->fd >= 0 && mode == KS_DISK_READ)
        lock_range(disk->fd, F_OFD_SETLKW, F_RDLCK); /* without locks, nobody appends either */
    if (!check(disk, disk->fd >= 0 && fstat(disk->fd, &disk->opened) == 0))
        return disk;
    disk->size = ks_patches_load(&disk->patches, disk->fd, (uint64_t)disk->opened.st_size);
    if (mode != KS_DISK_APPEND)
        return disk;
    if (disk->patches.limit > 0)
        check(disk, ks_patches_apply(&disk->patches, disk->fd, disk->size));
    ks_patches_free(&disk->patches);
    disk->patches.limit = UINT64_MAX;
    return disk;
}

/* A stop must not wait for gigabytes to be freed. The next append cuts them off, as after a kill.
 */
static bool is_left_for_later(const ks_disk *disk)
{
    struct stat status;
    return disk->guard.cancelled && *disk->guard.cancelled && fstat(disk->fd, &status) == 0 &&
           (uint64_t)status.st_size > disk->old_end + KS_FREED_IN_GRACE_BYTES;
}

void ks_disk_close(ks_disk *disk)
{
    if (disk->old_end > 0 && !is_left_for_later(disk) && is_ours(disk))
        check(disk, ftruncate(disk->fd, (off_t)disk->old_end) == 0);
    if (disk->fd >= 0)
        unlock_and_close(disk->fd);
    ks_patches_free(&disk->patches);
    ks_buf_free(&disk->queue);
    ks_buf_free(&disk->writing);
    pthread_mutex_destroy(&disk->queue_lock);
    pthread_mutex_destroy(&disk->write_lock);
    free(disk);
}

bool ks_disk_recover(const char *path, ks_error *err)
{
    ks_disk *disk = ks_disk_open(path, KS_DISK_READ, (ks_write_guard){0});
    bool was_cut_short = disk->patches.limit > 0;
    ks_disk_close(disk);
    if (!was_cut_short)
        return true;
    disk = ks_disk_open(path, KS_DISK_APPEND, (ks_write_guard){0});
    int error = disk->error;
    ks_disk_close(disk);
    return error == 0 || ks_fail(err, KS_FAILED, "cannot write %s: %s", path, strerror(error));
}

int ks_disk_error(const ks_disk *disk)
{
    return disk->error;
}

uint64_t ks_disk_size(const ks_disk *disk)
{
    return disk->size;
}

bool ks_disk_has_changed(const ks_disk *disk)
{
    struct stat now;
    return fstat(disk->fd, &now) == 0 && now.st_size != disk->opened.st_size;
}

void ks_disk_append_at(ks_disk *disk, uint64_t end)
{
    /* An append that was killed leaves its part past the end. */
    if (disk->error == 0 && check(disk, disk->size <= end || ftruncate(disk->fd, (off_t)end) == 0))
        disk->patches.limit = disk->old_end = end;
}

bool ks_disk_postpones(ks_disk *disk, uint64_t offset, size_t size, const void *bytes)
{
    if ((uintptr_t)bytes - (uintptr_t)disk->postponed.data >= disk->postponed.size ||
        offset < disk->patches.limit)
        return false;
    ks_buf *notes = disk->transfers;
    transfer *last = notes->size > 0 ? (transfer *)(notes->data + notes->size) - 1 : NULL;
    if (last && last->offset + last->size == offset && last->bytes + last->size == bytes)
        last->size += size;
    else
        ks_buf_add(notes, &(transfer){offset, (char *)bytes, size}, sizeof(transfer));
    return true;
}

void ks_disk_postpone(ks_disk *disk, ks_bytes buffer, ks_buf *transfers)
{
    disk->postponed = buffer;
    disk->transfers = transfers;
}

static void write_through(ks_disk *disk, uint64_t offset, size_t size, const void *bytes)
{
    if (disk->error != 0 || !is_ours(disk) ||
        !check(disk, ks_patches_write(&(ks_patches){0}, disk->fd, offset, size, bytes)))
        return;
    disk->unpaced_bytes += size;
    if (disk->unpaced_bytes < WRITEBACK_BYTES)
        return;
    /* Keeps the disk busy meanwhile, so that the last sync is short and does not hold up the
     * journal's. An error that this meets is not told again by fsync. */
    disk->unpaced_bytes = 0;
    if (sync_file_range(disk->fd, 0, 0, SYNC_FILE_RANGE_WAIT_BEFORE | SYNC_FILE_RANGE_WRITE) != 0)
        check(disk, errno == ENOSYS || errno == EINVAL || errno == EOPNOTSUPP);
    /* A huge file would push its sources out of the cache, and take seconds to remove. */
    posix_fadvise(disk->fd, (off_t)disk->size + CACHED_BYTES, 0, POSIX_FADV_DONTNEED);
}

static void write_out(ks_disk *disk, const transfer *more, size_t count)
{
    pthread_mutex_lock(&disk->write_lock);
    pthread_mutex_lock(&disk->queue_lock);
    ks_buf queued = disk->queue;
    disk->queue = disk->writing;
    disk->queued_bytes = 0;
    pthread_mutex_unlock(&disk->queue_lock);
    for (ks_reader in = ks_read(ks_buf_bytes(&queued)); in.left > 0;) {
        uint64_t offset = ks_get_u64(&in);
        ks_bytes bytes = ks_get_bytes(&in);
        write_through(disk, offset, bytes.size, bytes.data);
    }
    ks_buf_truncate(&queued, 0);
    disk->writing = queued;
    for (size_t i = 0; i < count; i++)
        write_through(disk, more[i].offset, more[i].size, more[i].bytes);
    pthread_mutex_unlock(&disk->write_lock);
}

void ks_disk_transfer(ks_disk *disk, ks_buf *transfers)
{
    const transfer *all = (const void *)transfers->data;
    size_t count = transfers->size / sizeof *all;
    if (disk->mode != KS_DISK_READ)
        write_out(disk, all, count);
    for (size_t i = 0; disk->mode == KS_DISK_READ && i < count; i++)
        check(disk, ks_patches_read(&(ks_patches){0}, disk->fd, all[i].offset, all[i].size,
                                    all[i].bytes));
    ks_buf_free(transfers);
}

bool ks_disk_read(ks_disk *disk, uint64_t offset, size_t size, void *out)
{
    if (disk->mode != KS_DISK_READ)
        write_out(disk, NULL, 0);
    return check(disk, ks_patches_read(&disk->patches, disk->fd, offset, size, out));
}

void ks_disk_give_up(ks_disk *disk)
{
    ks_patches_lift_limit(&disk->patches, disk->fd);
}

void ks_disk_write(ks_disk *disk, uint64_t offset, size_t size, const void *bytes)
{
    if (is_ours(disk) &&
        check(disk, ks_patches_write(&disk->patches, disk->fd, offset, size, bytes)))
        return;
    ks_disk_give_up(disk);
    ks_patches_write(&disk->patches, disk->fd, offset, size, bytes);
}

void ks_disk_queue(ks_disk *disk, uint64_t offset, size_t size, const void *bytes)
{
    if (offset < disk->patches.limit) {
        ks_disk_write(disk, offset, size, bytes);
        return;
    }
    pthread_mutex_lock(&disk->queue_lock);
    ks_put_u64(&disk->queue, offset);
    ks_put_bytes(&disk->queue, (ks_bytes){bytes, size});
    disk->queued_bytes = disk->queue.size;
    pthread_mutex_unlock(&disk->queue_lock);
}

void ks_disk_relieve(ks_disk *disk)
{
    if (disk->queued_bytes > MOST_QUEUED_BYTES)
        write_out(disk, NULL, 0);
}

void ks_disk_set_end(ks_disk *disk, uint64_t end)
{
    disk->end = KS_MAX(end, disk->old_end);
}

void ks_disk_commit(ks_disk *disk)
{
    int fd = disk->fd;
    write_out(disk, NULL, 0);
    if (disk->error != 0 || !is_ours(disk) ||
        !check(disk, ftruncate(fd, (off_t)disk->end) == 0 && fsync(fd) == 0) ||
        disk->mode == KS_DISK_CREATE)
        return;
    if (!check(disk, lock_out_readers(fd, disk->guard.cancelled)) || !is_ours(disk) ||
        !check(disk, ks_patches_log(&disk->patches, fd, disk->end)))
        return;
    disk->old_end = 0;
    check(disk, ks_patches_apply(&disk->patches, fd, disk->end));
}
