/* An open HDF5 file. Safe in any thread, whether the library is or not, while each column or stream
 * stays with one, and only one opens them. After a failure every call does nothing and gives zeros,
 * so a caller checks once, with ks_h5_ok. Columns and streams live as long as their file. */
#ifndef KS_STORE_H5_H
#define KS_STORE_H5_H

#include "base/buffer.h"
#include "base/memory.h"
#include "store/h5_disk.h"
#include "store/h5_filters.h"
#include "store/h5_types.h"

typedef struct ks_h5 ks_h5;

#define KS_H5_SCALAR SIZE_MAX /* as a count */

/* Never NULL. Errors name the file as `label`. */
ks_h5 *ks_h5_create(const char *path, const char *label, ks_write_guard guard);
ks_h5 *ks_h5_append(const char *path, ks_write_guard guard); /* see h5_disk.h */
ks_h5 *ks_h5_open(const char *path);
bool ks_h5_ok(const ks_h5 *file, ks_error *err);                      /* err may be NULL */
void ks_h5_reject(ks_h5 *file, const char *format, ...) KS_PRINTF(2); /* the content is wrong */
bool ks_h5_finish(ks_h5 *file, ks_error *err); /* writes all out, and commits */
void ks_h5_close(ks_h5 *file);                 /* accepts NULL */

/* A file fails by declining where it must be written in another way: a column
 * does not suit its new items, or readers keep it locked. It is then as it was. */
bool ks_h5_is_appended_to(const ks_h5 *file);
void ks_h5_decline(ks_h5 *file);
bool ks_h5_has_declined(const ks_h5 *file);

uint64_t ks_h5_used_bytes(ks_h5 *file); /* by the columns that are open */

const char *ks_h5_path(ks_arena *arena, const char *group, const char *name); /* escapes name */

/* The rest is for h5_read.c and h5_write.c. */

/* HDF5 is called only between these two. Entering is false after a failure, and must not be left
 * then. Leaving fails the file if any call failed, naming `what`. */
bool ks_h5_enter(ks_h5 *file);
void ks_h5_leave(ks_h5 *file, const char *what);

hid_t ks_h5_id(const ks_h5 *file);
void *ks_h5_alloc(ks_h5 *file, size_t count, size_t size); /* zeroed, and freed with the file */

/* An open dataset. Columns and streams start with one. */
typedef struct ks_h5_dataset {
    struct ks_h5_dataset *next;
    ks_h5 *file;
    const char *path;
    hid_t id, type;
    size_t lanes, item_bytes, element_bytes;
    ks_h5_memory memory;
    uint64_t length;
    void (*flush)(struct ks_h5_dataset *dataset); /* or NULL */
} ks_h5_dataset;

/* Allocates `size` bytes that start with a dataset, which the file will close. */
void *ks_h5_adopt(ks_h5 *file, size_t size, const char *path, ks_h5_spec spec);

/* These are called inside. */
hid_t ks_h5_temporary(hid_t id); /* returns it, and releases it on leaving; accepts a failed one */
hid_t ks_h5_make_access(void);   /* temporary */
hid_t ks_h5_make_space(uint64_t length, size_t lanes, bool unlimited); /* temporary */

void ks_h5_forgive(void); /* the calls that failed since entering */

/* The length of a dataset with `lanes` as its second dimension, or -1 for any other shape. */
int64_t ks_h5_length_of(hid_t id, size_t lanes);

/* How a dataset is stored. Any type but that of its spec, and any filters but ours, are "other". */
typedef enum { KS_H5_OTHER, KS_H5_SUMMED, KS_H5_DEFLATED, KS_H5_SHUFFLED } ks_h5_filter;
typedef struct {
    size_t chunk_items; /* 0 if it has no chunks */
    ks_h5_filter filter;
} ks_h5_layout;

ks_h5_layout ks_h5_layout_of(const ks_h5_dataset *dataset);

/* Reads or writes `count` items from `start`, through HDF5's own filters. */
bool ks_h5_transfer(const ks_h5_dataset *dataset, uint64_t start, size_t count, void *items,
                    bool writing);

/* After the first, raw chunks move to or from `buffer` only in the second, when the lock is free.
 */
void ks_h5_postpone(ks_h5 *file, ks_bytes buffer, ks_buf *transfers);
void ks_h5_leave_and_transfer(ks_h5 *file, const char *what, ks_buf *transfers);

#endif
