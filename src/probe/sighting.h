/* What the probe saw of one call of a model. */
#ifndef KS_PROBE_SIGHTING_H
#define KS_PROBE_SIGHTING_H

#include "backend/backend.h"

typedef struct {
    ks_scalar scalar;
    uint64_t count;
} ks_seen_output;

typedef struct {
    double time_ms;
    bool is_late;       /* it gave the device work outside the call */
    const char *shapes; /* of its outputs: "(float[64, 256], int64[])" */
    const ks_seen_output *outputs;
    size_t output_count;
    bool knows_kernels;
    const ks_seen_kernel *kernels;
    size_t kernel_count;
    double other_ms; /* that the device was busy outside those */
} ks_sighting;

void ks_sighting_encode(ks_buf *out, const ks_sighting *sighting);
bool ks_sighting_decode(ks_bytes bytes, ks_arena *arena, ks_sighting *sighting); /* copies it all */

/* Outputs lie one after the other in shared memory, and each takes this much. */
uint64_t ks_output_room_bytes(ks_seen_output output);

#endif
