/* Changes to a file that are held in memory, a page at a time, and their redo log.
 *
 * The log lies at the end of the file itself, past the end that HDF5 knows. So it goes wherever the
 * file is moved or copied to, and can never be applied to another file. */
#ifndef KS_STORE_H5_PATCHES_H
#define KS_STORE_H5_PATCHES_H

#include "base/buffer.h"
#include "base/map.h"

/* Starts as {0}. */
typedef struct {
    uint64_t limit; /* only bytes before it are patched */
    ks_buf pages;   /* each after its offset in the file */
    ks_map places;  /* from that offset to the page's in `pages` */
} ks_patches;

/* In all of these, errno tells why one is false. */

/* Reads the file as patched. What lies past its end is zeros. */
bool ks_patches_read(const ks_patches *patches, int fd, uint64_t offset, size_t size, void *out);

/* Holds the part before the limit, and writes the rest to the file. */
bool ks_patches_write(ks_patches *patches, int fd, uint64_t offset, size_t size, const void *bytes);

void ks_patches_lift_limit(ks_patches *patches, int fd);

/* Writes and syncs the log at `end`, where the file ends. From then on the patches count. */
bool ks_patches_log(const ks_patches *patches, int fd, uint64_t end);

/* Writes them in their places, syncs, and cuts off the log at `end`. May be repeated. */
bool ks_patches_apply(const ks_patches *patches, int fd, uint64_t end);

/* Loads a whole log, if a file of `size` bytes ends in one. Returns where it starts, else `size`.
 */
uint64_t ks_patches_load(ks_patches *patches, int fd, uint64_t size);

void ks_patches_free(ks_patches *patches);

#endif
