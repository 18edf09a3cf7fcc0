#include "backend/host/pages.h"

#include <sys/mman.h>
#include <unistd.h>

static size_t round_up(size_t bytes, size_t unit)
{
    return (bytes + unit - 1) / unit * unit;
}

bool ks_pages_map(ks_pages *pages, size_t bytes, size_t fence_bytes)
{
    size_t page = (size_t)sysconf(_SC_PAGESIZE);
    size_t fence = round_up(fence_bytes, page), inside = round_up(bytes, page);
    char *mapping = mmap(NULL, inside + 2 * fence, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (mapping == MAP_FAILED)
        return false;
    *pages = (ks_pages){.data = mapping + fence + inside - round_up(bytes, 256),
                        .mapping = mapping,
                        .mapping_bytes = inside + 2 * fence};
    if (mprotect(mapping + fence, inside, PROT_READ | PROT_WRITE) == 0)
        return true;
    ks_pages_unmap(pages);
    return false;
}

void ks_pages_unmap(ks_pages *pages)
{
    if (pages->mapping)
        munmap(pages->mapping, pages->mapping_bytes);
    *pages = (ks_pages){0};
}
