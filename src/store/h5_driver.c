#include "store/h5_driver.h"

#include "store/h5_heaps.h"

#include <stdlib.h>

enum { DRIVER_NUMBER = 491 }; /* those from 256 to 511 need no registration; no file holds it */

typedef struct {
    H5FD_t base;
    ks_disk *disk;
    haddr_t allocated, written; /* HDF5's "end of address space" and "end of file" */
} driver_file;

static driver_file *last_opened;

static H5FD_t *open_file(const char *name, unsigned flags, hid_t access, haddr_t most)
{
    (void)name, (void)flags, (void)most;
    driver_file *file = last_opened = ks_alloc(1, sizeof *file);
    file->disk = *(ks_disk *const *)H5Pget_driver_info(access);
    file->written = ks_disk_size(file->disk);
    return &file->base;
}

static herr_t close_file(H5FD_t *base)
{
    driver_file *file = (driver_file *)base;
    ks_disk_set_end(file->disk, file->allocated);
    free(file);
    return 0;
}

static herr_t query(const H5FD_t *base, unsigned long *flags)
{
    (void)base;
    *flags = H5FD_FEAT_AGGREGATE_METADATA | H5FD_FEAT_AGGREGATE_SMALLDATA;
    return 0;
}

static haddr_t get_eoa(const H5FD_t *base, H5FD_mem_t type)
{
    (void)type;
    return ((const driver_file *)base)->allocated;
}

static herr_t set_eoa(H5FD_t *base, H5FD_mem_t type, haddr_t end)
{
    (void)type;
    ((driver_file *)base)->allocated = end;
    return 0;
}

static haddr_t get_eof(const H5FD_t *base, H5FD_mem_t type)
{
    (void)type;
    return ((const driver_file *)base)->written;
}

static herr_t read_bytes(H5FD_t *base, H5FD_mem_t type, hid_t transfer, haddr_t offset, size_t size,
                         void *out)
{
    (void)type, (void)transfer;
    ks_disk *disk = ((driver_file *)base)->disk;
    if (ks_disk_postpones(disk, offset, size, out))
        return 0;
    if (!ks_disk_read(disk, offset, size, out))
        return -1;
    if (ks_h5_heap_is_sound(disk, offset, (ks_bytes){out, size}, get_eoa(base, type)))
        return 0;
    H5Epush2(H5E_DEFAULT, __FILE__, __func__, __LINE__, H5E_ERR_CLS, H5E_VFL, H5E_READERROR,
             "a heap of strings does not add up");
    return -1;
}

static herr_t write_bytes(H5FD_t *base, H5FD_mem_t type, hid_t transfer, haddr_t offset,
                          size_t size, const void *bytes)
{
    (void)transfer;
    driver_file *file = (driver_file *)base;
    /* Only the data of datasets and strings can wait: it is not freed in the opening that wrote it.
     */
    if (type != H5FD_MEM_DRAW)
        ks_disk_write(file->disk, offset, size, bytes);
    else if (!ks_disk_postpones(file->disk, offset, size, bytes))
        ks_disk_queue(file->disk, offset, size, bytes);
    file->written = KS_MAX(file->written, offset + size);
    return 0;
}

static const H5FD_class_t driver_class = {
#ifdef H5FD_CLASS_VERSION
    .version = H5FD_CLASS_VERSION,
    .value = DRIVER_NUMBER,
#endif
    .name = "ksweep",
    .maxaddr = INT64_MAX,
    .fc_degree = H5F_CLOSE_STRONG,
    .fapl_size = sizeof(ks_disk *),
    .open = open_file,
    .close = close_file,
    .query = query,
    .get_eoa = get_eoa,
    .set_eoa = set_eoa,
    .get_eof = get_eof,
    .read = read_bytes,
    .write = write_bytes,
    .fl_map = H5FD_FLMAP_DICHOTOMY,
};

hid_t ks_h5_driver_open(const char *path, ks_disk *disk, ks_disk_mode mode)
{
    static hid_t driver;
    if (driver <= 0)
        driver = H5FDregister(&driver_class);
    hid_t access = H5Pcreate(H5P_FILE_ACCESS);
    H5Pset_driver(access, driver, (const void *)&disk);
    /* The layout of 1.10 is the first with a checksum on each of its structures. */
    if (mode != KS_DISK_READ)
        H5Pset_libver_bounds(access, H5F_LIBVER_V110, H5F_LIBVER_V110);
    hid_t id = mode == KS_DISK_CREATE
                   ? H5Fcreate(path, H5F_ACC_TRUNC, H5P_DEFAULT, access)
                   : H5Fopen(path, mode == KS_DISK_READ ? H5F_ACC_RDONLY : H5F_ACC_RDWR, access);
    if (id >= 0 && mode == KS_DISK_APPEND)
        ks_disk_append_at(disk, last_opened->allocated);
    H5Pclose(access);
    return id;
}
