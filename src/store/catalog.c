#include "store/catalog.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

void ks_catalog_free(ks_catalog *catalog)
{
    ks_arena_free(&catalog->arena);
    free(catalog->models);
    ks_map_free(&catalog->first_devices);
    ks_map_free(&catalog->voided);
    *catalog = (ks_catalog){0};
}

static void set_count(ks_catalog *catalog, ks_table_id table, size_t count)
{
    memcpy((char *)&catalog->contents + ks_tables[table].count_offset, &count, sizeof count);
}

static void *blank(ks_catalog *catalog, ks_table_id table, void *item)
{
    for (const ks_field *field = ks_tables[table].fields; field->name; field++) {
        ks_kind kind = ks_field_kind(field);
        ks_value nothing = kind == KS_STRING  ? ks_string("")
                           : kind == KS_FLOAT ? ks_float(NAN)
                                              : ks_int(0);
        ks_field_set(field, item, nothing, &catalog->arena);
    }
    return item;
}

void ks_catalog_clear(ks_catalog *catalog)
{
    ks_map_free(&catalog->voided);
    for (ks_table_id table = 0; table < KS_TABLE_COUNT; table++) {
        catalog->capacity[table] = 0;
        if (ks_tables[table].item_bytes > 0)
            set_count(catalog, table, 0);
        else
            blank(catalog, table, ks_catalog_extend(catalog, table));
    }
}

void *ks_catalog_extend(ks_catalog *catalog, ks_table_id table)
{
    size_t size = ks_tables[table].item_bytes;
    char *place = (char *)&catalog->contents + ks_tables[table].offset;
    if (size == 0)
        return place;
    size_t count = ks_table_count(table, &catalog->contents);
    if (count >= catalog->capacity[table]) {
        catalog->capacity[table] = 2 * count + 4;
        void *items = ks_arena_alloc(&catalog->arena, catalog->capacity[table], size);
        if (count > 0)
            memcpy(items, ks_table_item(table, &catalog->contents, 0), count * size);
        memcpy(place, (const void *)&items, sizeof items);
    }
    set_count(catalog, table, count + 1);
    void *item = memset((void *)ks_table_item(table, &catalog->contents, count), 0, size);
    return blank(catalog, table, item);
}

static void put_values(ks_buf *out, const ks_value *values, size_t count)
{
    for (size_t i = 0; i < count; i++)
        ks_put_value(out, values[i]);
}

static const ks_value *get_values(ks_reader *in, ks_arena *arena, size_t count)
{
    ks_value *values = ks_arena_alloc(arena, count, sizeof *values);
    for (size_t i = 0; i < count; i++)
        values[i] = ks_value_copy(arena, ks_get_value(in, arena));
    return values;
}

void ks_catalog_encode_item(ks_buf *out, const ks_manifest *manifest, ks_table_id table,
                            const void *item)
{
    ks_arena scratch = {0};
    size_t count = ks_own_schema()->tables[table].fields.count;
    ks_put_u32(out, (uint32_t)count);
    for (size_t i = 0; i < count; i++)
        ks_put_value(out, ks_field_get(&ks_tables[table].fields[i], item, &scratch));
    ks_arena_free(&scratch);
    if (table == KS_TABLE_WORKLOADS)
        put_values(out, ((const ks_workload *)item)->constants, manifest->constant_count);
    if (table == KS_TABLE_FINALS) {
        const ks_final *final = item;
        put_values(out, final->params, manifest->param_count);
        ks_put_doubles(out, final->rounds_ms, final->round_count);
    }
}

void ks_catalog_decode_item(ks_reader *in, ks_catalog *catalog, ks_schema_table table)
{
    ks_arena *arena = &catalog->arena;
    const ks_manifest *manifest = &catalog->contents.manifest;
    void *item = table.id < 0 ? NULL : ks_catalog_extend(catalog, table.id);
    in->failed = ks_get_u32(in) != table.fields.count || in->failed;
    for (size_t i = 0; i < table.fields.count && !in->failed; i++) {
        ks_value value = ks_get_value(in, arena);
        if (table.fields.slots[i].index < 0)
            continue;
        const ks_field *field = &ks_tables[table.id].fields[table.fields.slots[i].index];
        if (value.kind == ks_field_kind(field))
            ks_field_set(field, item, value, arena);
        else
            in->failed = true;
    }
    if (table.id == KS_TABLE_WORKLOADS)
        ((ks_workload *)item)->constants = get_values(in, arena, manifest->constant_count);
    if (table.id == KS_TABLE_FINALS) {
        ks_final *final = item;
        final->params = get_values(in, arena, manifest->param_count);
        final->rounds_ms = ks_get_doubles(in, arena, &final->round_count);
    }
}

void ks_catalog_encode(ks_buf *out, const ks_contents *contents)
{
    for (ks_table_id table = 0; table < KS_TABLE_COUNT; table++) {
        size_t count = ks_table_count(table, contents);
        ks_put_u32(out, (uint32_t)count);
        for (size_t i = 0; i < count; i++)
            ks_catalog_encode_item(out, &contents->manifest, table,
                                   ks_table_item(table, contents, i));
    }
}

void ks_catalog_decode(ks_reader *in, ks_catalog *catalog, const ks_schema *schema)
{
    ks_catalog_clear(catalog);
    int32_t last = -1;
    for (size_t t = 0; t < schema->table_count && !in->failed; t++) {
        ks_schema_table table = schema->tables[t];
        size_t count = ks_get_count(in, 4);
        /* Out of order, a table could grow after the items that have a value for each of its own.
         */
        if (table.id >= 0 &&
            (table.id <= last || (ks_tables[table.id].item_bytes == 0 && count != 1)))
            in->failed = true;
        last = KS_MAX(last, table.id);
        for (size_t i = 0; i < count && !in->failed; i++)
            ks_catalog_decode_item(in, catalog, table);
    }
}

void ks_catalog_copy(ks_catalog *catalog, const ks_contents *contents)
{
    ks_buf bytes = {0};
    ks_catalog_encode(&bytes, contents);
    ks_reader in = ks_read(ks_buf_bytes(&bytes));
    ks_catalog_decode(&in, catalog, ks_own_schema());
    ks_buf_free(&bytes);
}

ks_key ks_catalog_key(ks_table_id table, const void *item)
{
    ks_buf bytes = {0};
    ks_catalog_encode_item(&bytes, &(ks_manifest){0}, table, item);
    ks_key key = ks_key_of(bytes.data, bytes.size);
    ks_buf_free(&bytes);
    return key;
}

static ks_key manifest_key(const ks_manifest *manifest)
{
    ks_buf bytes = {0};
    ks_catalog_encode(&bytes, &(ks_contents){.manifest = *manifest});
    ks_key key = ks_key_of(bytes.data, bytes.size);
    ks_buf_free(&bytes);
    return key;
}

bool ks_same_manifest(const ks_manifest *a, const ks_manifest *b)
{
    return ks_key_equal(manifest_key(a), manifest_key(b));
}

void ks_catalog_find_models(ks_catalog *catalog)
{
    const ks_contents *contents = &catalog->contents;
    for (size_t i = catalog->model_count; i < contents->device_count; i = ++catalog->model_count) {
        ks_buf names = {0};
        ks_put_text(&names, contents->devices[i].kind);
        ks_put_text(&names, contents->devices[i].name);
        ks_key key = ks_key_of(names.data, names.size);
        ks_buf_free(&names);
        if (ks_map_get(&catalog->first_devices, key) == KS_ABSENT)
            ks_map_put(&catalog->first_devices, key, i);
        catalog->models =
            ks_grow(catalog->models, &catalog->model_capacity, i + 1, sizeof *catalog->models);
        catalog->models[i] = (int32_t)ks_map_get(&catalog->first_devices, key);
    }
}

int32_t ks_catalog_model(const ks_catalog *catalog, int32_t device)
{
    return device < 0 ? -1 : catalog->models[device];
}

static ks_key group_key(ks_catalog *catalog, int32_t workload, int32_t device)
{
    ks_catalog_find_models(catalog);
    return (ks_key){(uint64_t)workload, (uint64_t)ks_catalog_model(catalog, device)};
}

void ks_catalog_void_finals(ks_catalog *catalog, int32_t workload, int32_t device)
{
    size_t count = catalog->contents.final_count;
    if (count > 0)
        ks_map_put(&catalog->voided, group_key(catalog, workload, device), count);
}

void ks_catalog_drop_void_finals(ks_catalog *catalog)
{
    ks_contents *contents = &catalog->contents;
    ks_final *finals = (ks_final *)contents->finals;
    size_t kept = 0;
    for (size_t i = 0; i < contents->final_count; i++) {
        uint64_t first_good =
            ks_map_get(&catalog->voided, group_key(catalog, finals[i].workload, finals[i].device));
        if (first_good == KS_ABSENT || i >= first_good)
            finals[kept++] = finals[i];
    }
    contents->final_count = kept;
    ks_map_free(&catalog->voided);
}
