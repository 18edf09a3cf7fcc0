#include "variant/artifact.h"

void ks_build_free(ks_build *build)
{
    ks_buf_free(&build->ptx);
    ks_buf_free(&build->binary);
    ks_buf_free(&build->entry);
    ks_buf_free(&build->function_params);
    ks_buf_free(&build->function_types);
    ks_buf_free(&build->log);
    ks_buf_free(&build->param_sources);
}

ks_artifact ks_artifact_bare(ks_status status, const char *log)
{
    return (ks_artifact){.status = status,
                         .log = log,
                         .entry = "",
                         .registers = -1,
                         .static_shared_bytes = -1,
                         .local_bytes = -1,
                         .spill_store_bytes = -1,
                         .spill_load_bytes = -1};
}

static void put_type(ks_buf *out, ks_param_type type)
{
    ks_put_u8(out, type.pointers);
    ks_put_u8(out, (uint8_t)type.element.scalar);
    ks_put_u8(out, (uint8_t)type.element.lanes);
    ks_put_text(out, type.name);
}

static ks_param_type get_type(ks_reader *in)
{
    ks_param_type type = {.pointers = ks_get_u8(in)};
    type.element.scalar = (ks_scalar)ks_get_u8(in);
    type.element.lanes = ks_get_u8(in);
    type.name = ks_get_text(in);
    in->failed |= type.element.scalar > KS_TYPE_FP8_E5M2;
    return type;
}

static void put_entry(ks_buf *out, const ks_compiled_entry *entry)
{
    ks_put_text(out, entry->mangled);
    ks_put_u64(out, (uint64_t)entry->static_shared_bytes);
    ks_buf_add(out, entry->cluster, sizeof entry->cluster);
    ks_put_u8(out, entry->syncs_grid);
    ks_put_u32(out, (uint32_t)entry->param_count);
    for (size_t i = 0; i < entry->param_count; i++) {
        ks_put_u32(out, entry->param_bytes[i]);
        put_type(out, entry->param_types ? entry->param_types[i] : (ks_param_type){0});
    }
}

static void get_entry(ks_reader *in, ks_arena *arena, ks_compiled_entry *entry)
{
    entry->mangled = ks_get_text(in);
    entry->static_shared_bytes = (int64_t)ks_get_u64(in);
    ks_get_raw(in, entry->cluster, sizeof entry->cluster);
    entry->syncs_grid = ks_get_u8(in);
    entry->param_count = ks_get_count(in, sizeof(uint32_t));
    uint32_t *param_bytes = ks_arena_alloc(arena, entry->param_count, sizeof *param_bytes);
    ks_param_type *param_types = ks_arena_alloc(arena, entry->param_count, sizeof *param_types);
    for (size_t i = 0; i < entry->param_count; i++) {
        param_bytes[i] = ks_get_u32(in);
        param_types[i] = get_type(in);
    }
    entry->param_types = param_types;
    entry->param_bytes = param_bytes;
}

void ks_artifact_encode(ks_buf *out, const ks_artifact *artifact)
{
    ks_put_u64(out, artifact->stamp);
    ks_put_u8(out, (uint8_t)artifact->status);
    ks_put_u8(out, artifact->transient);
    ks_put_f64(out, artifact->compile_ms);
    ks_put_text(out, artifact->log);
    ks_put_text(out, artifact->entry);
    ks_put_bytes(out, artifact->ptx);
    ks_put_bytes(out, artifact->packed_entry);
    ks_put_bytes(out, artifact->binary);
    ks_buf_add(out, &artifact->needs, sizeof artifact->needs);
    ks_put_bytes(out, artifact->param_sources);
    ks_put_u32(out, (uint32_t)artifact->registers);
    ks_put_u64(out, (uint64_t)artifact->static_shared_bytes);
    ks_put_u64(out, (uint64_t)artifact->local_bytes);
    ks_put_u64(out, (uint64_t)artifact->spill_store_bytes);
    ks_put_u64(out, (uint64_t)artifact->spill_load_bytes);
    ks_put_bytes(out, artifact->packed_compiler);
    ks_put_bytes(out, artifact->packed_options);
    ks_put_u32(out, (uint32_t)artifact->entry_count);
    for (size_t i = 0; i < artifact->entry_count; i++)
        put_entry(out, &artifact->entries[i]);
    ks_put_u32(out, (uint32_t)artifact->symbol_count);
    for (size_t i = 0; i < artifact->symbol_count; i++) {
        ks_put_text(out, artifact->symbols[i].mangled);
        ks_put_u64(out, artifact->symbols[i].bytes);
    }
}

uint64_t ks_artifact_stamp(ks_bytes bytes)
{
    ks_reader in = ks_read(bytes);
    return ks_get_u64(&in);
}

bool ks_artifact_decode(ks_bytes bytes, ks_arena *arena, ks_artifact *artifact)
{
    ks_reader in = ks_read(bytes);
    artifact->stamp = ks_get_u64(&in);
    artifact->status = (ks_status)ks_get_u8(&in);
    artifact->transient = ks_get_u8(&in);
    artifact->compile_ms = ks_get_f64(&in);
    artifact->log = ks_get_text(&in);
    artifact->entry = ks_get_text(&in);
    artifact->ptx = ks_get_bytes(&in);
    artifact->packed_entry = ks_get_bytes(&in);
    artifact->binary = ks_get_bytes(&in);
    ks_get_raw(&in, &artifact->needs, sizeof artifact->needs);
    artifact->param_sources = ks_get_bytes(&in);
    artifact->registers = (int32_t)ks_get_u32(&in);
    artifact->static_shared_bytes = (int64_t)ks_get_u64(&in);
    artifact->local_bytes = (int64_t)ks_get_u64(&in);
    artifact->spill_store_bytes = (int64_t)ks_get_u64(&in);
    artifact->spill_load_bytes = (int64_t)ks_get_u64(&in);
    artifact->packed_compiler = ks_get_bytes(&in);
    artifact->packed_options = ks_get_bytes(&in);
    artifact->entry_count = ks_get_count(&in, sizeof(uint64_t));
    ks_compiled_entry *entries = ks_arena_alloc(arena, artifact->entry_count, sizeof *entries);
    for (size_t i = 0; i < artifact->entry_count; i++)
        get_entry(&in, arena, &entries[i]);
    artifact->entries = entries;
    artifact->symbol_count = ks_get_count(&in, sizeof(uint64_t));
    ks_symbol_place *symbols = ks_arena_alloc(arena, artifact->symbol_count, sizeof *symbols);
    for (size_t i = 0; i < artifact->symbol_count; i++) {
        symbols[i].mangled = ks_get_text(&in);
        symbols[i].bytes = ks_get_u64(&in);
    }
    artifact->symbols = symbols;
    return !in.failed && artifact->status < KS_STATUS_COUNT;
}
