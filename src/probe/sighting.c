#include "probe/sighting.h"

enum { ALIGNMENT = 256 };

void ks_sighting_encode(ks_buf *out, const ks_sighting *sighting)
{
    ks_put_f64(out, sighting->time_ms);
    ks_put_f64(out, sighting->other_ms);
    ks_put_u8(out, sighting->is_late);
    ks_put_u8(out, sighting->knows_kernels);
    ks_put_text(out, sighting->shapes);
    ks_put_u32(out, (uint32_t)sighting->output_count);
    for (size_t i = 0; i < sighting->output_count; i++) {
        ks_put_u8(out, (uint8_t)sighting->outputs[i].scalar);
        ks_put_u64(out, sighting->outputs[i].count);
    }
    ks_put_u32(out, (uint32_t)sighting->kernel_count);
    for (size_t i = 0; i < sighting->kernel_count; i++) {
        ks_buf_add(out, &sighting->kernels[i], sizeof *sighting->kernels);
        ks_put_text(out, sighting->kernels[i].name);
    }
}

bool ks_sighting_decode(ks_bytes bytes, ks_arena *arena, ks_sighting *sighting)
{
    ks_reader in = ks_read((ks_bytes){ks_arena_copy(arena, bytes.data, bytes.size), bytes.size});
    sighting->time_ms = ks_get_f64(&in);
    sighting->other_ms = ks_get_f64(&in);
    sighting->is_late = ks_get_u8(&in);
    sighting->knows_kernels = ks_get_u8(&in);
    sighting->shapes = ks_get_text(&in);
    sighting->output_count = ks_get_count(&in, sizeof(uint64_t));
    ks_seen_output *outputs = ks_arena_alloc(arena, sighting->output_count, sizeof *outputs);
    for (size_t i = 0; i < sighting->output_count; i++) {
        outputs[i].scalar = (ks_scalar)ks_get_u8(&in);
        outputs[i].count = ks_get_u64(&in);
        in.failed |= outputs[i].scalar > KS_TYPE_FP8_E5M2;
    }
    sighting->kernel_count = ks_get_count(&in, sizeof(ks_seen_kernel));
    ks_seen_kernel *kernels = ks_arena_alloc(arena, sighting->kernel_count, sizeof *kernels);
    for (size_t i = 0; i < sighting->kernel_count; i++) {
        ks_get_raw(&in, &kernels[i], sizeof *kernels);
        kernels[i].name = ks_get_text(&in);
    }
    sighting->outputs = outputs;
    sighting->kernels = kernels;
    return !in.failed;
}

uint64_t ks_output_room_bytes(ks_seen_output output)
{
    return (output.count * ks_scalar_bytes(output.scalar) / ALIGNMENT + 1) * ALIGNMENT;
}
