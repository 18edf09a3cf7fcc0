/* The log is the pages, then the limit (u64), the log's own offset (u64), a CRC-32 of all that, and
 * the magic. src/python/ksweep/_hdf5.py looks for the magic too. */
#include "store/h5_patches.h"

#include "base/file.h"

#include <errno.h>
#include <string.h>
#include <unistd.h>
#include <zlib.h>

static const char magic[8] = {'k', 's', 'w', 'e', 'e', 'p', 'R', '\n'};

enum { PAGE_BYTES = 4096, ENTRY_BYTES = 8 + PAGE_BYTES, SUMMED_BYTES = 16, TRAILER_BYTES = 28 };

static bool read_padded(int fd, char *out, size_t size, uint64_t offset)
{
    for (size_t done = 0; done < size;) {
        ssize_t part = pread(fd, out + done, size - done, (off_t)(offset + done));
        if (part < 0 && errno != EINTR)
            return false;
        if (part == 0) {
            memset(out + done, 0, size - done);
            break;
        }
        done += (size_t)KS_MAX(part, 0);
    }
    return true;
}

static bool write_at(int fd, const char *bytes, size_t size, uint64_t offset)
{
    for (size_t done = 0; done < size;) {
        ssize_t part = pwrite(fd, bytes + done, size - done, (off_t)(offset + done));
        if (part < 0 && errno != EINTR)
            return false;
        done += (size_t)KS_MAX(part, 0);
    }
    return true;
}

/* The page that has this byte, or NULL. */
static char *page_of(const ks_patches *patches, uint64_t offset)
{
    uint64_t place = ks_map_get(&patches->places, (ks_key){0, offset - offset % PAGE_BYTES});
    return place == KS_ABSENT ? NULL : patches->pages.data + place;
}

/* How many bytes from `at` lie in its page, and before both `end` and the limit. */
static size_t part_at(const ks_patches *patches, uint64_t at, uint64_t end)
{
    end = KS_MIN(end, patches->limit);
    return at < end ? KS_MIN(end - at, PAGE_BYTES - at % PAGE_BYTES) : 0;
}

bool ks_patches_read(const ks_patches *patches, int fd, uint64_t offset, size_t size, void *out)
{
    if (!read_padded(fd, out, size, offset))
        return false;
    for (uint64_t at = offset, part = 0; (part = part_at(patches, at, offset + size)); at += part) {
        const char *page = page_of(patches, at);
        if (page)
            memcpy((char *)out + (at - offset), page + at % PAGE_BYTES, part);
    }
    return true;
}

static char *hold_page(ks_patches *patches, int fd, uint64_t offset)
{
    uint64_t start = offset - offset % PAGE_BYTES;
    ks_put_u64(&patches->pages, start);
    ks_map_put(&patches->places, (ks_key){0, start}, patches->pages.size);
    char *page = ks_buf_extend(&patches->pages, PAGE_BYTES);
    return read_padded(fd, page, PAGE_BYTES, start) ? page : NULL;
}

bool ks_patches_write(ks_patches *patches, int fd, uint64_t offset, size_t size, const void *bytes)
{
    uint64_t at = offset;
    for (uint64_t part = 0; (part = part_at(patches, at, offset + size)); at += part) {
        char *page = page_of(patches, at);
        if (!page && !(page = hold_page(patches, fd, at)))
            return false;
        memcpy(page + at % PAGE_BYTES, (const char *)bytes + (at - offset), part);
    }
    return write_at(fd, (const char *)bytes + (at - offset), size - (at - offset), at);
}

void ks_patches_lift_limit(ks_patches *patches, int fd)
{
    /* The page that the limit divides has not been kept up past it. */
    char *page = page_of(patches, patches->limit);
    size_t before = patches->limit % PAGE_BYTES;
    if (page)
        read_padded(fd, page + before, PAGE_BYTES - before, patches->limit);
    patches->limit = UINT64_MAX;
}

static uint32_t checksum(const ks_buf *pages, const char *trailer)
{
    uLong crc = crc32_z(0, (const Bytef *)ks_buf_text(pages), pages->size);
    return (uint32_t)crc32_z(crc, (const Bytef *)trailer, SUMMED_BYTES);
}

bool ks_patches_log(const ks_patches *patches, int fd, uint64_t end)
{
    const ks_buf *pages = &patches->pages;
    ks_buf trailer = {0};
    ks_put_u64(&trailer, patches->limit);
    ks_put_u64(&trailer, end);
    ks_put_u32(&trailer, checksum(pages, trailer.data));
    ks_buf_add(&trailer, magic, sizeof magic);
    bool ok = write_at(fd, pages->data, pages->size, end) &&
              write_at(fd, trailer.data, trailer.size, end + pages->size) && fsync(fd) == 0;
    ks_buf_free(&trailer);
    return ok;
}

static uint64_t offset_at(const ks_patches *patches, size_t entry)
{
    uint64_t offset = 0;
    memcpy(&offset, patches->pages.data + entry, sizeof offset);
    return offset;
}

bool ks_patches_apply(const ks_patches *patches, int fd, uint64_t end)
{
    for (size_t entry = 0; entry < patches->pages.size; entry += ENTRY_BYTES) {
        uint64_t offset = offset_at(patches, entry);
        if (!write_at(fd, patches->pages.data + entry + sizeof offset,
                      part_at(patches, offset, UINT64_MAX), offset))
            return false;
    }
    return fsync(fd) == 0 && ftruncate(fd, (off_t)end) == 0 && fsync(fd) == 0;
}

uint64_t ks_patches_load(ks_patches *patches, int fd, uint64_t size)
{
    char trailer[TRAILER_BYTES];
    if (size < sizeof trailer || !ks_read_at(fd, trailer, sizeof trailer, size - sizeof trailer) ||
        memcmp(trailer + sizeof trailer - sizeof magic, magic, sizeof magic) != 0)
        return size;
    ks_reader in = ks_read((ks_bytes){trailer, sizeof trailer});
    uint64_t limit = ks_get_u64(&in);
    uint64_t start = ks_get_u64(&in);
    uint64_t bytes = size - sizeof trailer - start;
    if (start > size - sizeof trailer || limit > start || bytes % ENTRY_BYTES != 0 ||
        !ks_read_at(fd, ks_buf_extend(&patches->pages, bytes), bytes, start) ||
        ks_get_u32(&in) != checksum(&patches->pages, trailer)) {
        ks_patches_free(patches);
        return size;
    }
    patches->limit = limit;
    for (size_t entry = 0; entry < bytes; entry += ENTRY_BYTES)
        ks_map_put(&patches->places, (ks_key){0, offset_at(patches, entry)}, entry + sizeof start);
    return start;
}

void ks_patches_free(ks_patches *patches)
{
    ks_buf_free(&patches->pages);
    ks_map_free(&patches->places);
    patches->limit = 0;
}
