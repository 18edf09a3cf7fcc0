#include "store/journal_overlay.h"

#include "base/map.h"

#include <stdlib.h>
#include <string.h>

/* A journal that several builds have written to has several schemas. */
typedef struct schema_span {
    const ks_schema *schema;
    uint64_t start;
    const struct schema_span *before;
} schema_span;

struct ks_overlay {
    ks_journal *journal;
    const ks_results_file *file;
    ks_catalog *catalog;
    ks_contents *contents; /* the catalog's */
    ks_journal_extent *extent;
    schema_span latest;
    uint64_t *offsets; /* of the journal's rows */
    size_t offset_count, offset_capacity;
    size_t *places; /* for each index; NULL when no row was replaced */

    /* Only while loading. */
    ks_map newest;   /* a point on a model, to its place; the file's only where finals need them */
    ks_buf replaced; /* a flag for each place */
    ks_buf scratch;
    ks_arena row_arena;
};

/* Sets them in `metrics`, unless that is NULL. */
static void get_imported_metrics(ks_reader *in, const ks_manifest *manifest, double *metrics)
{
    for (size_t left = ks_get_count(in, 13); left > 0; left--) {
        const char *name = ks_get_text(in);
        double value = ks_get_f64(in);
        for (size_t i = 0; metrics && i < manifest->metric_count; i++)
            if (strcmp(manifest->metrics[i].name, name) == 0)
                metrics[i] = value;
    }
}

static bool decode_row(const ks_overlay *overlay, uint64_t offset, ks_reader *in, ks_arena *arena,
                       ks_row *row, double *metrics)
{
    const schema_span *span = &overlay->latest;
    while (span->start > offset)
        span = span->before;
    ks_row_decode_head(span->schema->numbers, span->schema->texts, in, arena, row);
    get_imported_metrics(in, &overlay->contents->manifest, metrics);
    ks_row_decode_launches(span->schema->launches, in, arena, row);
    for (size_t kind = 0; kind < KS_TEXT_COUNT; kind++)
        in->failed = in->failed || !(ks_text_is_deflated(row->texts[kind]) ||
                                     ks_text_is_reference(row->texts[kind]));
    return !in->failed && row->param_count <= overlay->contents->manifest.param_count &&
           ks_contents_admit(overlay->contents, row);
}

static ks_key key_of(ks_overlay *overlay, const ks_row *row)
{
    return ks_point_key(row->workload, row->params, row->param_count, &overlay->scratch);
}

static void replace(ks_overlay *overlay, uint64_t place)
{
    if (place != KS_ABSENT)
        overlay->replaced.data[place] = 1;
}

static bool apply_row(ks_overlay *overlay, ks_reader *in, uint64_t offset)
{
    ks_row row;
    ks_arena_reset(&overlay->row_arena);
    if (!decode_row(overlay, offset, in, &overlay->row_arena, &row, NULL))
        return false;
    ks_key point = key_of(overlay, &row);
    ks_key key = ks_key_on_model(point, ks_catalog_model(overlay->catalog, row.device));
    replace(overlay, ks_map_get(&overlay->newest, ks_key_on_model(point, -1)));
    replace(overlay, ks_map_put(&overlay->newest, key, overlay->replaced.size));
    ks_put_u8(&overlay->replaced, 0);
    overlay->offsets = ks_grow(overlay->offsets, &overlay->offset_capacity,
                               overlay->offset_count + 1, sizeof *overlay->offsets);
    overlay->offsets[overlay->offset_count++] = offset;
    ks_catalog_void_finals(overlay->catalog, row.workload, row.device);
    return true;
}

/* Earlier rows keep their meaning only while tables just grow. */
static bool apply_catalog(ks_overlay *overlay, ks_reader *in)
{
    const ks_contents before = *overlay->contents;
    const ks_contents *after = overlay->contents;
    ks_catalog_decode(in, overlay->catalog, overlay->latest.schema);
    return before.manifest.workload_count == 0 ||
           (after->manifest.param_count >= before.manifest.param_count &&
            after->manifest.workload_count >= before.manifest.workload_count &&
            after->device_count >= before.device_count && after->run_count >= before.run_count);
}

static bool apply_item(ks_overlay *overlay, ks_reader *in)
{
    size_t line = ks_get_u8(in);
    if (line >= overlay->latest.schema->table_count)
        return false;
    ks_schema_table table = overlay->latest.schema->tables[line];
    if (table.id == KS_TABLE_DEVICES || table.id == KS_TABLE_RUNS || table.id == KS_TABLE_RANKS)
        ks_catalog_decode_item(in, overlay->catalog, table);
    else if (table.id >= 0)
        return false;
    return true;
}

static bool apply_finals(ks_overlay *overlay, ks_reader *in)
{
    ks_row group = {.workload = (int32_t)ks_get_u32(in), .run = -1};
    group.device = (int32_t)ks_get_u32(in);
    if (!ks_contents_admit(overlay->contents, &group))
        return false;
    ks_catalog_void_finals(overlay->catalog, group.workload, group.device);
    ks_schema_table table = {KS_TABLE_FINALS,
                             ks_schema_fields(overlay->latest.schema, KS_TABLE_FINALS)};
    for (size_t left = ks_get_count(in, 4); left > 0 && !in->failed; left--)
        ks_catalog_decode_item(in, overlay->catalog, table);
    return true;
}

static void note_unknown(ks_overlay *overlay, const char *name)
{
    if (!overlay->extent->unknown)
        overlay->extent->unknown = name;
}

static bool apply_schema(ks_overlay *overlay, ks_reader *in, uint64_t offset)
{
    ks_arena *arena = &overlay->catalog->arena;
    const char *text = ks_get_text(in);
    if (strcmp(text, overlay->latest.schema->text) != 0)
        overlay->latest =
            (schema_span){ks_schema_parse(text, arena), offset,
                          ks_arena_copy(arena, &overlay->latest, sizeof(schema_span))};
    note_unknown(overlay, overlay->latest.schema->unknown);
    return !in->failed;
}

static bool apply(ks_overlay *overlay, const ks_record *record, uint64_t offset)
{
    ks_reader in = ks_read(record->payload);
    if (record->type == KS_RECORD_MARK) {
        ks_mark mark = ks_journal_get_mark(&in);
        if ((size_t)mark.run < overlay->contents->run_count)
            ((ks_run_info *)overlay->contents->runs)[mark.run].end_s = mark.time_s;
        return !in.failed;
    }
    if (record->type == KS_RECORD_SCHEMA)
        return apply_schema(overlay, &in, offset);
    if (record->type > KS_RECORD_SCHEMA) {
        note_unknown(overlay, ks_arena_format(&overlay->catalog->arena, "record %d", record->type));
        return true;
    }
    overlay->extent->has_news = true;
    if (record->type == KS_RECORD_ROW)
        return apply_row(overlay, &in, offset);
    bool ok = (record->type == KS_RECORD_CATALOG && apply_catalog(overlay, &in)) ||
              (record->type == KS_RECORD_ITEM && apply_item(overlay, &in)) ||
              (record->type == KS_RECORD_FINALS && apply_finals(overlay, &in));
    if (!ok || in.failed || !ks_contents_are_sound(overlay->contents))
        return false;
    ks_catalog_find_models(overlay->catalog);
    return true;
}

static bool apply_all(ks_overlay *overlay, uint64_t offset, ks_error *err)
{
    ks_journal *journal = overlay->journal;
    for (ks_record record; ks_journal_next(journal, offset, &record, err); offset = record.end) {
        if (record.type == 0) {
            overlay->extent->end = offset;
            return true;
        }
        if (!apply(overlay, &record, offset))
            return ks_journal_damaged(journal, offset, err);
    }
    return false;
}

static ks_key key_of_final(ks_overlay *overlay, const ks_final *final)
{
    ks_key point = ks_point_key(final->workload, final->params,
                                overlay->contents->manifest.param_count, &overlay->scratch);
    return ks_key_on_model(point, ks_catalog_model(overlay->catalog, final->device));
}

static bool is_superseded(const ks_overlay *overlay, ks_key point, int32_t model)
{
    bool found = ks_map_get(&overlay->newest, ks_key_on_model(point, model)) != KS_ABSENT;
    for (int32_t other = 0; model < 0 && !found && (size_t)other < overlay->catalog->model_count;
         other++)
        found = overlay->catalog->models[other] == other &&
                ks_map_get(&overlay->newest, ks_key_on_model(point, other)) != KS_ABSENT;
    return found;
}

static bool match_file_rows(ks_overlay *overlay, ks_error *err)
{
    ks_map finalists = {0};
    for (size_t i = 0; i < overlay->contents->final_count; i++)
        ks_map_put(&finalists, key_of_final(overlay, &overlay->contents->finals[i]), i);
    size_t count =
        finalists.count + overlay->offset_count > 0 ? overlay->file->contents.row_count : 0;
    bool ok = true;
    for (size_t place = 0; place < count; place++) {
        ks_row row;
        ks_arena_reset(&overlay->row_arena);
        ok = ks_results_file_row(overlay->file, place, 0, &overlay->row_arena, &row, err);
        if (!ok)
            break;
        ks_key point = key_of(overlay, &row);
        int32_t model = ks_catalog_model(overlay->catalog, row.device);
        if (is_superseded(overlay, point, model))
            replace(overlay, place);
        else if (ks_map_get(&finalists, ks_key_on_model(point, model)) != KS_ABSENT)
            ks_map_put(&overlay->newest, ks_key_on_model(point, model), place);
    }
    ks_map_free(&finalists);
    return ok;
}

static void number_rows(ks_overlay *overlay)
{
    size_t *places = ks_alloc(overlay->replaced.size, sizeof *places);
    size_t count = 0;
    for (size_t place = 0; place < overlay->replaced.size; place++)
        if (!overlay->replaced.data[place])
            places[count++] = place;
    overlay->contents->row_count = count;
    if (count < overlay->replaced.size)
        overlay->places = places;
    else
        free(places);
}

static int compare_places(const void *a, const void *b)
{
    return (*(const size_t *)a > *(const size_t *)b) - (*(const size_t *)a < *(const size_t *)b);
}

/* Finals whose rows are gone, because the file is, go too. */
static void number_finals(ks_overlay *overlay)
{
    const size_t *places = overlay->places;
    ks_final *finals = (ks_final *)overlay->contents->finals;
    for (size_t i = 0; i < overlay->contents->final_count;) {
        size_t place = ks_map_get(&overlay->newest, key_of_final(overlay, &finals[i]));
        if (place == KS_ABSENT || overlay->replaced.data[place]) {
            ks_catalog_void_finals(overlay->catalog, finals[i].workload, finals[i].device);
            i = 0;
        } else if (places) {
            finals[i++].row = (const size_t *)bsearch(&place, places, overlay->contents->row_count,
                                                      sizeof place, compare_places) -
                              places;
        } else {
            finals[i++].row = (int64_t)place;
        }
    }
}

bool ks_overlay_load(ks_overlay **loaded, ks_journal *journal, uint64_t limit,
                     const ks_results_file *file, ks_catalog *catalog, ks_journal_extent *extent,
                     ks_error *err)
{
    ks_overlay *overlay = *loaded = ks_alloc(1, sizeof *overlay);
    *overlay = (ks_overlay){journal, file, catalog, &catalog->contents, .extent = extent};
    *extent = (ks_journal_extent){.head = ks_journal_head_of(journal)};
    uint64_t start = KS_JOURNAL_HEAD_BYTES;
    overlay->latest.schema = ks_version_1_schema();
    if (file->journal_id == extent->head.id) {
        /* The build that made the file is the one that was writing the journal at that point. */
        start = KS_MAX(start, file->journal_bytes);
        overlay->latest.schema = file->schema;
    }
    if (ks_journal_measure(journal, limit) < start)
        return true;
    size_t file_rows = file->contents.row_count;
    overlay->replaced = (ks_buf){ks_alloc(file_rows + 1, 1), file_rows, file_rows + 1};
    bool ok =
        apply_all(overlay, start, err) && (!extent->has_news || match_file_rows(overlay, err));
    if (ok && extent->has_news) {
        overlay->contents->complete = false;
        extent->has_rows = overlay->offset_count > 0;
        number_rows(overlay);
        number_finals(overlay);
    }
    ks_map_free(&overlay->newest);
    ks_buf_free(&overlay->replaced);
    ks_buf_free(&overlay->scratch);
    ks_arena_free(&overlay->row_arena);
    return ok;
}

void ks_overlay_destroy(ks_overlay *overlay)
{
    if (!overlay)
        return;
    free(overlay->places);
    free(overlay->offsets);
    free(overlay);
}

size_t ks_overlay_place(const ks_overlay *overlay, size_t index)
{
    return overlay->places ? overlay->places[index] : index;
}

uint64_t ks_overlay_offset(const ks_overlay *overlay, size_t place)
{
    return overlay->offsets[place - overlay->file->contents.row_count];
}

bool ks_overlay_row(ks_overlay *overlay, size_t place, ks_arena *arena, ks_row *row,
                    double *metrics, ks_error *err)
{
    uint64_t offset = ks_overlay_offset(overlay, place);
    ks_record record;
    if (!ks_journal_again(overlay->journal, offset, &record, err))
        return false;
    ks_reader in = ks_read(record.payload);
    return decode_row(overlay, offset, &in, arena, row, metrics) ||
           ks_journal_damaged(overlay->journal, offset, err);
}
