#include "store/h5_heaps.h"

#include "base/file.h"
#include "base/memory.h"

#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

enum { SEARCHED_BYTES = 4 << 20, HEAD_BYTES = 16, ALIGNMENT = 8 };

/* Objects follow each other with rising indexes, and one of index 0 takes the room that is left. */
static bool is_sound(ks_reader objects)
{
    for (uint32_t last = 0; objects.left >= HEAD_BYTES;) {
        uint32_t index = ks_get_u64(&objects) & UINT16_MAX;
        uint64_t size = ks_get_u64(&objects);
        if (index == 0)
            return size == objects.left + HEAD_BYTES;
        if (index <= last || size > objects.left)
            return false;
        last = index;
        size = KS_MIN((size + ALIGNMENT - 1) / ALIGNMENT * ALIGNMENT, objects.left);
        objects.at += size;
        objects.left -= size;
    }
    return true;
}

bool ks_h5_heaps_are_sound(int fd)
{
    static const char signature[] = {'G', 'C', 'O', 'L', 1, 0, 0, 0};
    struct stat status;
    if (fstat(fd, &status) != 0)
        return true;
    size_t file_bytes = (size_t)status.st_size;
    size_t searched = KS_MIN(file_bytes, (size_t)SEARCHED_BYTES);
    char *start = ks_alloc(searched, 1);
    bool sound = ks_read_at(fd, start, searched, 0);
    for (size_t at = 0; sound && at < searched;) {
        const char *heap = memmem(start + at, searched - at, signature, sizeof signature);
        if (!heap)
            break;
        at = (size_t)(heap - start);
        ks_reader in =
            ks_read((ks_bytes){heap + sizeof signature, searched - at - sizeof signature});
        uint64_t size = ks_get_u64(&in);
        if (in.failed)
            break;
        sound = size >= HEAD_BYTES && size <= file_bytes - at &&
                (size > searched - at || is_sound(ks_read((ks_bytes){in.at, size - HEAD_BYTES})));
        at += size;
    }
    free(start);
    return sound;
}
