/* What KTT says of one launch of a kernel. Its two formats differ only in their keys. */
#ifndef KS_FORMATS_IMPORT_KTT_KERNEL_H
#define KS_FORMATS_IMPORT_KTT_KERNEL_H

#include "formats/import/tuner_entry.h"

typedef struct {
    const char *registers, *local_memory, *private_memory, *global_size, *local_size, *axes[3];
} ks_ktt_keys;

/* Raises the row's registers and memory to this kernel's. */
void ks_ktt_add_resources(const json_t *resources, const ks_ktt_keys *keys, ks_row *row);

/* Leaves grid and block alone unless `sizes` has both. */
void ks_ktt_read_geometry(const ks_tuner_header *header, const json_t *sizes,
                          const ks_ktt_keys *keys, int64_t grid[3], int64_t block[3]);

#endif
