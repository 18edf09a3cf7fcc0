#include "store/catalog_h5.h"

#include "store/value_column.h"

#include <string.h>

static ks_h5_type type_of(const ks_field *field)
{
    static const ks_h5_type types[] = {[KS_INT] = KS_H5_I64,
                                       [KS_FLOAT] = KS_H5_F64,
                                       [KS_BOOL] = KS_H5_U8,
                                       [KS_STRING] = KS_H5_TEXT};
    return types[ks_field_kind(field)];
}

/* A cell is the first bytes of a value's union. */
static size_t cell_bytes(const ks_field *field)
{
    return type_of(field) == KS_H5_U8 ? 1 : sizeof(int64_t);
}

static void write_table(ks_h5 *file, ks_table_id id, const ks_contents *contents, ks_arena *arena)
{
    const ks_table *table = &ks_tables[id];
    size_t count = ks_table_count(id, contents);
    ks_buf cells = {0};
    ks_h5_group(file, table->group);
    for (const ks_field *field = table->fields; field->name; field++) {
        ks_h5_spec spec = {.type = type_of(field), .unit = field->unit, .meaning = field->meaning};
        ks_buf_truncate(&cells, 0);
        for (size_t i = 0; i < count; i++) {
            ks_value value = ks_field_get(field, ks_table_item(id, contents, i), arena);
            ks_buf_add(&cells, &value.i, cell_bytes(field));
        }
        ks_h5_write(file, ks_h5_path(arena, table->group, field->name), spec, cells.data,
                    table->item_bytes > 0 ? count : KS_H5_SCALAR);
    }
    ks_buf_free(&cells);
}

static void write_constants(ks_h5 *file, const ks_manifest *manifest)
{
    ks_h5_group(file, "/kinds");
    ks_h5_drop(file, ks_constant_place.group);
    ks_h5_drop(file, ks_constant_place.kinds_group);
    ks_h5_group(file, ks_constant_place.group);
    ks_h5_group(file, ks_constant_place.kinds_group);
    for (size_t i = 0; i < manifest->constant_count; i++) {
        ks_value_writer writer = {0};
        for (size_t w = 0; w < manifest->workload_count; w++)
            ks_value_writer_show(&writer, manifest->workloads[w].constants[i]);
        ks_value_writer_create(&writer, file, &ks_constant_place, manifest->constants[i].name,
                               (ks_h5_size){.expected = manifest->workload_count});
        for (size_t w = 0; w < manifest->workload_count; w++)
            ks_value_writer_add(&writer, manifest->workloads[w].constants[i]);
        ks_value_writer_free(&writer);
    }
}

static void write_rounds(ks_h5 *file, const ks_contents *contents, ks_arena *arena)
{
    size_t count = contents->final_count;
    size_t *offsets = ks_arena_alloc(arena, count, sizeof *offsets);
    size_t *counts = ks_arena_alloc(arena, count, sizeof *counts);
    ks_buf rounds = {0};
    for (size_t i = 0; i < count; i++) {
        offsets[i] = rounds.size / sizeof(double);
        counts[i] = contents->finals[i].round_count;
        ks_buf_add(&rounds, contents->finals[i].rounds_ms, counts[i] * sizeof(double));
    }
    ks_h5_write(file, "/finals/round_offset",
                (ks_h5_spec){KS_H5_I64, .meaning = "its first round in /rounds_ms"}, offsets,
                count);
    ks_h5_write(file, "/finals/round_count",
                (ks_h5_spec){KS_H5_I64, .meaning = "number of its rounds"}, counts, count);
    ks_h5_write(file, "/rounds_ms",
                (ks_h5_spec){KS_H5_F64, .unit = "ms", .meaning = "each round of each finalist"},
                rounds.data, rounds.size / sizeof(double));
    ks_buf_free(&rounds);
}

/* HDF5 never frees a string, so a table that is written again and again makes the file grow. */
static bool has_changed(ks_table_id table, const ks_contents *contents, const ks_contents *old,
                        bool has_new_job)
{
    if (table == KS_TABLE_DEVICES || table == KS_TABLE_RANKS) /* which only grow */
        return !old || ks_table_count(table, contents) != ks_table_count(table, old);
    return has_new_job || table == KS_TABLE_RUNS || table == KS_TABLE_FINALS;
}

void ks_catalog_write(ks_h5 *file, const ks_contents *contents, const ks_contents *old)
{
    ks_arena arena = {0};
    bool has_new_job = !old || !ks_same_manifest(&contents->manifest, &old->manifest);
    for (ks_table_id table = 0; table < KS_TABLE_COUNT; table++)
        if (has_changed(table, contents, old, has_new_job))
            write_table(file, table, contents, &arena);
    if (has_new_job) {
        ks_hex identity = ks_manifest_identity(&contents->manifest);
        ks_h5_write(file, "/job/identity",
                    (ks_h5_spec){KS_H5_TEXT, .meaning = "SHA-256 over /job/facets"},
                    (const void *)&(const char *){identity.text}, KS_H5_SCALAR);
        write_constants(file, &contents->manifest);
    }
    write_rounds(file, contents, &arena);
    ks_arena_free(&arena);
}

static void read_table(ks_h5 *file, ks_table_id id, ks_slots stored, ks_catalog *catalog,
                       ks_arena *scratch)
{
    const ks_table *table = &ks_tables[id];
    bool is_first = true;
    for (const ks_field *field = table->fields; field->name; field++) {
        if (!ks_slots_have(stored, (size_t)(field - table->fields)))
            continue;
        const char *path = ks_h5_path(scratch, table->group, field->name);
        size_t count = 0;
        const char *cells =
            ks_h5_read(file, path, (ks_h5_spec){.type = type_of(field)}, scratch, &count);
        for (size_t i = 0; is_first && i < count; i++)
            ks_catalog_extend(catalog, id);
        is_first = false;
        if (count != ks_table_count(id, &catalog->contents)) {
            ks_h5_reject(file, "%s has the wrong length", path);
            return;
        }
        for (size_t i = 0; i < count; i++) {
            ks_value value = {.kind = ks_field_kind(field)};
            memcpy(&value.i, cells + i * cell_bytes(field), cell_bytes(field));
            ks_field_set(field, (void *)ks_table_item(id, &catalog->contents, i), value,
                         &catalog->arena);
        }
    }
}

static void read_constants(ks_h5 *file, ks_catalog *catalog)
{
    const ks_manifest *manifest = &catalog->contents.manifest;
    size_t count = manifest->constant_count;
    ks_value *values =
        ks_arena_alloc(&catalog->arena, manifest->workload_count * count, sizeof *values);
    for (size_t i = 0; i < count; i++) {
        ks_value_reader reader =
            ks_value_reader_open(file, &ks_constant_place, manifest->constants[i].name);
        for (size_t w = 0; w < manifest->workload_count; w++)
            values[w * count + i] = ks_value_reader_at(&reader, w, &catalog->arena);
    }
    for (size_t w = 0; w < manifest->workload_count; w++)
        ((ks_workload *)manifest->workloads)[w].constants = values + w * count;
}

static void read_rounds(ks_h5 *file, ks_catalog *catalog, ks_arena *scratch)
{
    const ks_h5_spec whole = {.type = KS_H5_I64};
    size_t offset_count = 0;
    size_t count = 0;
    size_t total = 0;
    const size_t *offsets = ks_h5_read(file, "/finals/round_offset", whole, scratch, &offset_count);
    const size_t *counts = ks_h5_read(file, "/finals/round_count", whole, scratch, &count);
    const double *rounds_ms =
        ks_h5_read(file, "/rounds_ms", (ks_h5_spec){.type = KS_H5_F64}, &catalog->arena, &total);
    for (size_t i = 0; i < catalog->contents.final_count; i++) {
        if (!rounds_ms || i >= KS_MIN(count, offset_count) || offsets[i] > total ||
            counts[i] > total - offsets[i]) {
            ks_h5_reject(file, "/finals points outside /rounds_ms");
            return;
        }
        ks_final *final = (ks_final *)&catalog->contents.finals[i];
        final->rounds_ms = rounds_ms + offsets[i];
        final->round_count = counts[i];
    }
}

void ks_catalog_read(ks_h5 *file, ks_catalog *catalog, const ks_schema *schema)
{
    ks_arena scratch = {0};
    ks_catalog_clear(catalog);
    for (ks_table_id table = 0; table < KS_TABLE_COUNT; table++)
        read_table(file, table, ks_schema_fields(schema, table), catalog, &scratch);
    if (ks_h5_ok(file, NULL)) {
        read_constants(file, catalog);
        read_rounds(file, catalog, &scratch);
    }
    if (!ks_contents_are_sound(&catalog->contents))
        ks_h5_reject(file, "its tables do not fit each other");
    ks_catalog_find_models(catalog);
    ks_arena_free(&scratch);
}
