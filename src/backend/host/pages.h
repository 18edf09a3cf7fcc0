/* Memory between inaccessible pages, so that a stray access crashes and corrupts nothing. */
#ifndef KS_BACKEND_HOST_PAGES_H
#define KS_BACKEND_HOST_PAGES_H

#include <stdbool.h>
#include <stddef.h>

typedef struct {
    char *data; /* zeros, aligned to 256 bytes, and as near to the upper fence as that allows */
    char *mapping;
    size_t mapping_bytes;
} ks_pages;

bool ks_pages_map(ks_pages *pages, size_t bytes, size_t fence_bytes); /* errno says why not */
void ks_pages_unmap(ks_pages *pages);                                 /* accepts {0} */

#endif
