/* What the files behind h5.h share. */
#ifndef KS_STORE_H5_PRIVATE_H
#define KS_STORE_H5_PRIVATE_H

#include "store/h5.h"

#include <hdf5.h>

/* An open dataset. Columns and streams start with one. */
typedef struct ks_h5_dataset {
    struct ks_h5_dataset *next;
    ks_h5 *file;
    const char *path;
    hid_t id, type;
    size_t lanes, item_bytes;
    uint64_t length;
    void (*flush)(struct ks_h5_dataset *dataset); /* or NULL */
} ks_h5_dataset;

struct ks_h5 {
    hid_t id;
    int fd;
    const char *label;
    bool writing, failed;
    ks_error error;
    ks_h5_dataset *datasets;
    ks_arena arena;
};

/* HDF5 is called only between these two. Entering is false after a failure, and must not be left
 * then. Leaving fails the file if any call failed, naming `what`. */
bool ks_h5_enter(ks_h5 *file);
void ks_h5_leave(ks_h5 *file, const char *what);

void ks_h5_check_heaps(ks_h5 *file);

/* These are called inside. */
void ks_h5_release(hid_t id); /* of any kind; accepts a failed one */
hid_t ks_h5_make_type(ks_h5_spec spec);
hid_t ks_h5_make_space(uint64_t length, size_t lanes, bool unlimited);
hid_t ks_h5_make_access(void);
hid_t ks_h5_select(const ks_h5_dataset *dataset, uint64_t start, uint64_t count);

/* Allocates `size` bytes that start with a dataset, which the file will close. */
void *ks_h5_adopt(ks_h5 *file, size_t size, const char *path, ks_h5_spec spec);

#endif
