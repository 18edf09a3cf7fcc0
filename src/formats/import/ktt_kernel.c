#include "formats/import/ktt_kernel.h"

#include <string.h>

/* KTT uses OpenCL's words: its local memory is CUDA's shared, and its private is CUDA's local. */
void ks_ktt_add_resources(const json_t *resources, const ks_ktt_keys *keys, ks_row *row)
{
    int64_t registers = ks_tuner_count(json_object_get(resources, keys->registers));
    int64_t shared = ks_tuner_count(json_object_get(resources, keys->local_memory));
    int64_t local = ks_tuner_count(json_object_get(resources, keys->private_memory));
    if (registers > 0 && registers <= INT16_MAX) /* only CUDA tells; the others leave 0 */
        row->registers = KS_MAX(row->registers, (int32_t)registers);
    row->static_shared_bytes = KS_MAX(row->static_shared_bytes, shared);
    row->local_bytes = KS_MAX(row->local_bytes, local);
}

/* The sizes are those that the API got, whatever GlobalSizeType says: threads for OpenCL, and
 * blocks for the others. */
void ks_ktt_read_geometry(const ks_tuner_header *header, const json_t *sizes,
                          const ks_ktt_keys *keys, int64_t grid[3], int64_t block[3])
{
    int64_t global[3];
    int64_t local[3];
    for (size_t i = 0; i < 3; i++) {
        const char *axis = keys->axes[i];
        global[i] =
            ks_tuner_count(json_object_get(json_object_get(sizes, keys->global_size), axis));
        local[i] = ks_tuner_count(json_object_get(json_object_get(sizes, keys->local_size), axis));
        if (global[i] <= 0 || local[i] <= 0)
            return;
        if (header->is_opencl)
            global[i] = (global[i] + local[i] - 1) / local[i];
    }
    memcpy(grid, global, sizeof global);
    memcpy(block, local, sizeof local);
}
