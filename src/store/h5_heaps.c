#include "store/h5_heaps.h"

#include "base/memory.h"

#include <stdlib.h>
#include <string.h>

enum { MOST_BYTES = 1 << 30, HEAD_BYTES = 16, ALIGNMENT = 8 };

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

bool ks_h5_heap_is_sound(ks_disk *disk, uint64_t offset, ks_bytes start, uint64_t end)
{
    static const char signature[] = {'G', 'C', 'O', 'L', 1, 0, 0, 0};
    if (start.size < HEAD_BYTES || memcmp(start.data, signature, sizeof signature) != 0)
        return true;
    uint64_t size = 0;
    memcpy(&size, (const char *)start.data + sizeof signature, sizeof size);
    if (size < HEAD_BYTES || size > end - offset || size > MOST_BYTES)
        return false;
    char *heap = ks_alloc(size, 1);
    bool sound = ks_disk_read(disk, offset, size, heap) &&
                 is_sound(ks_read((ks_bytes){heap + HEAD_BYTES, size - HEAD_BYTES}));
    free(heap);
    return sound;
}
