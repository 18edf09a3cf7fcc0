/* HDF5 keeps strings of any length in heaps that have no checksum, and has no call that checks one.
 * Version 1.10.8 crashes on about a quarter of damaged sizes and indexes, so the heaps are walked
 * before it sees them. Strings of fixed length need no heap, but h5py gives such an attribute as
 * bytes, which would break users' scripts; and files of format version 1 must still be read. */
#ifndef KS_STORE_H5_HEAPS_H
#define KS_STORE_H5_HEAPS_H

#include "store/h5_disk.h"

/* False if `start`, which was just read at `offset`, starts a damaged heap. The file ends at `end`.
 */
bool ks_h5_heap_is_sound(ks_disk *disk, uint64_t offset, ks_bytes start, uint64_t end);

#endif
