/* HDF5 keeps strings of any length in heaps that have no checksum, and crashes on one whose sizes
 * are damaged. So the heaps are walked before it sees them. */
#ifndef KS_STORE_H5_HEAPS_H
#define KS_STORE_H5_HEAPS_H

#include <stdbool.h>

/* Looks at the start of the file, where those that the store reads lie, being written first. */
bool ks_h5_heaps_are_sound(int fd);

#endif
