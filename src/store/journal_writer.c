#include "store/journal_writer.h"

#include "base/clock.h"
#include "base/file.h"

#include <unistd.h>

/* The head is synced alone, so that records are never found behind a torn one. An old journal gets
 * it too, which raises its version: an older release must refuse the records that follow, not take
 * them for damage. It lies within one sector, so it changes whole or not at all. */
static bool prepare(ks_journal_writer *writer, ks_error *err)
{
    const ks_output_lock *lock = writer->lock;
    int fd = lock->fd;
    ks_buf head = {0};
    ks_journal_put_head(&head, lock->head);
    bool ok = (ftruncate(fd, (off_t)lock->end) == 0 && lseek(fd, 0, SEEK_SET) == 0 &&
               ks_write_all(fd, head.data, head.size) && fsync(fd) == 0) ||
              ks_cannot_write(lock->journal_path, err);
    ks_sync_folder_of(lock->journal_path);
    writer->end = KS_MAX(lock->end, head.size);
    ks_buf_free(&head);
    return ok;
}

static bool put(ks_journal_writer *writer, const ks_buf *bytes, ks_error *err)
{
    const ks_output_lock *lock = writer->lock;
    if (!ks_owner_check(lock->owner, err))
        return false;
    /* The first release knows no owner, and its lock may not reach this node. */
    off_t end = lseek(lock->fd, 0, SEEK_END);
    if (end >= 0 && (uint64_t)end != writer->end)
        return ks_fail(err, KS_BAD_INPUT,
                       "%s was changed during the run, perhaps by another run of ksweep, so this "
                       "run writes no more to it",
                       lock->journal_path);
    writer->end += bytes->size;
    return ks_write_all(lock->fd, bytes->data, bytes->size) ||
           ks_cannot_write(lock->journal_path, err);
}

bool ks_journal_write(void *file, ks_buf *batch, uint64_t *end, ks_error *err)
{
    ks_journal_writer *writer = file;
    const ks_output_lock *lock = writer->lock;
    ks_records_seal(batch, 0, lock->head.id);
    if ((writer->end == 0 && !prepare(writer, err)) || !put(writer, batch, err))
        return false;
    if (fdatasync(lock->fd) != 0)
        return ks_cannot_write(lock->journal_path, err);
    ks_buf_truncate(batch, 0);
    ks_journal_put_mark(batch, lock->head.id, (ks_mark){ks_unix_s(), writer->run});
    bool ok = put(writer, batch, err);
    *end = writer->end;
    return ok;
}
