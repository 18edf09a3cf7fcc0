#include "process/output.h"

#include "base/file.h"
#include "base/memory.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

enum { CAPACITY_BYTES = 1 << 16 };

int ks_output_create(void)
{
    int fd = memfd_create("ksweep-output", MFD_CLOEXEC | MFD_ALLOW_SEALING);
    /* Sealed, so that a kernel which prints for ever cannot fill the machine's memory. */
    if (fd >= 0 &&
        (ftruncate(fd, CAPACITY_BYTES) != 0 || fcntl(fd, F_ADD_SEALS, F_SEAL_GROW) != 0)) {
        close(fd);
        return -1;
    }
    return fd;
}

void ks_output_take(int fd, size_t max_bytes, ks_buf *out)
{
    off_t written = lseek(fd, 0, SEEK_CUR);
    if (written <= 0)
        return;
    size_t before = out->size;
    size_t size = KS_MIN((size_t)written, max_bytes);
    if (!ks_read_at(fd, ks_buf_extend(out, size), size, 0))
        ks_buf_truncate(out, before);
    lseek(fd, 0, SEEK_SET);
}
