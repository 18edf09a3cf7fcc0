/* The virtual file driver through which HDF5 reaches a ks_disk. Call it with HDF5's lock held. */
#ifndef KS_STORE_H5_DRIVER_H
#define KS_STORE_H5_DRIVER_H

#include "store/h5_disk.h"

#include <hdf5.h>

/* Borrows disk until the file is closed. `path` is only its name. Negative on failure. */
hid_t ks_h5_driver_open(const char *path, ks_disk *disk, ks_disk_mode mode);

#endif
