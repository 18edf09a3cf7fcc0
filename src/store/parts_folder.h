/* The folder FILE.parts, with the texts that rows of FILE.journal refer to. A part is deflated
 * texts end to end; each reference has a checksum. `path` is always that of FILE, with links
 * followed. */
#ifndef KS_STORE_PARTS_FOLDER_H
#define KS_STORE_PARTS_FOLDER_H

#include "base/buffer.h"
#include "store/system.h"

#define KS_PARTS_SUFFIX ".parts"

char *ks_part_path(const char *path, uint64_t journal_id, uint64_t part); /* the caller frees it */
uint32_t ks_part_checksum(ks_bytes text);

/* These pass over files that are not named like a part. The deadline may be NULL. */
uint64_t ks_parts_bytes(const char *path);
void ks_parts_remove(const char *path, const ks_deadline *deadline);

#endif
