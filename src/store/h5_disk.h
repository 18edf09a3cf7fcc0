/* The bytes of an HDF5 file. One that is appended to changes all at once, at its commit: what is
 * written past its old end goes to the disk, where nobody looks yet, and the rest is held back.
 *
 * A reader holds a shared lock, and a commit takes an exclusive one. So a file never changes under
 * a reader, and a commit that was cut short reads as if it had ended. */
#ifndef KS_STORE_H5_DISK_H
#define KS_STORE_H5_DISK_H

#include "base/buffer.h"
#include "store/owner.h"

#include <stdatomic.h>

typedef struct ks_disk ks_disk;

typedef enum { KS_DISK_READ, KS_DISK_CREATE, KS_DISK_APPEND } ks_disk_mode;

/* What ends the writing of a file early. Both are borrowed, and may be NULL. */
typedef struct {
    const atomic_bool *cancelled; /* once any thread sets it */
    const ks_owner *owner;        /* once another run has taken the file over */
} ks_write_guard;

ks_disk *ks_disk_open(const char *path, ks_disk_mode mode, ks_write_guard guard); /* never NULL */
void ks_disk_close(ks_disk *disk); /* what was appended and not committed is cut off */

/* The errno of the first failure, or 0. EBUSY means that readers kept a commit from starting. */
int ks_disk_error(const ks_disk *disk);

uint64_t ks_disk_size(const ks_disk *disk);    /* at opening */
bool ks_disk_has_changed(const ks_disk *disk); /* since then, which takes a lock that failed us */

/* Where the old content ends. Until it is told, all writes to a file that is appended to are held.
 */
void ks_disk_append_at(ks_disk *disk, uint64_t end);

/* Writing never fails, since HDF5 does not recover from that: after an error, or once it is given
 * up, the file takes writes in memory. One thread at a time may call these three. */
bool ks_disk_read(ks_disk *disk, uint64_t offset, size_t size, void *out);
void ks_disk_write(ks_disk *disk, uint64_t offset, size_t size, const void *bytes);
void ks_disk_give_up(ks_disk *disk);

/* Lets bulk data move in large pieces, and without HDF5's lock. Until the next call of the first,
 * the second notes in `transfers` a read into `buffer` or a write from it, or is false. The third
 * does them and frees the notes, and may run beside other calls. */
void ks_disk_postpone(ks_disk *disk, ks_bytes buffer, ks_buf *transfers);
bool ks_disk_postpones(ks_disk *disk, uint64_t offset, size_t size, const void *bytes);
void ks_disk_transfer(ks_disk *disk, ks_buf *transfers);

/* The first is a write that waits for the next transfer, since a file system lets only one thread
 * write at a time. Its room must not be put to another use. Call the second often, outside HDF5's
 * lock, in case no transfer comes. */
void ks_disk_queue(ks_disk *disk, uint64_t offset, size_t size, const void *bytes);
void ks_disk_relieve(ks_disk *disk);

void ks_disk_set_end(ks_disk *disk, uint64_t end); /* of the new content */
void ks_disk_commit(ks_disk *disk);                /* which for a new file is a sync */

/* Whether a commit could start: locks work, and readers leave within a few seconds. */
bool ks_disk_is_free(const char *path, const atomic_bool *cancelled);

/* Ends a commit that was cut short, if there is one. For the holder of the output's lock. */
bool ks_disk_recover(const char *path, ks_error *err);

#endif
