#include "store/journal_overlay.h"

#include "store/replacements.h"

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
    const atomic_bool *cancelled; /* or NULL */
    schema_span latest;
    uint64_t *offsets; /* of the journal's rows */
    size_t offset_count, offset_capacity;
    size_t *places;   /* for each index; NULL when no row was replaced */
    ks_buf part_uses; /* of ks_part_use */

    /* Only while loading. */
    ks_map part_indexes; /* into part_uses */
    ks_replacements replacements;
    bool may_replace;
    size_t finalists_found;
    char *replaced;   /* a flag for each place */
    ks_map finalists; /* a point on a model, to its place plus 1, or to 0 */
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

static ks_row_identity identify(ks_overlay *overlay, const ks_row *row)
{
    return ks_identity_of(
        ks_point_key(row->workload, row->params, row->param_count, &overlay->scratch),
        ks_catalog_model(overlay->catalog, row->device), ks_arch_of_row(overlay->contents, row));
}

static void note_part(ks_overlay *overlay, ks_text_place text)
{
    ks_key key = {0, text.part};
    uint64_t index = ks_map_get(&overlay->part_indexes, key);
    if (index == KS_ABSENT) {
        ks_part_use first = {overlay->file->contents.row_count + overlay->offset_count, text};
        ks_map_put(&overlay->part_indexes, key, overlay->part_indexes.count);
        ks_buf_add(&overlay->part_uses, &first, sizeof first);
        return;
    }
    ks_part_use *use = (ks_part_use *)(void *)overlay->part_uses.data + index;
    if (text.offset > use->furthest.offset)
        use->furthest = text;
}

static bool apply_row(ks_overlay *overlay, ks_reader *in, uint64_t offset)
{
    ks_row row;
    ks_arena_reset(&overlay->row_arena);
    if (!decode_row(overlay, offset, in, &overlay->row_arena, &row, NULL) ||
        overlay->offset_count == KS_MAX_JOURNAL_ROWS)
        return false;
    for (size_t kind = 0; kind < KS_TEXT_COUNT; kind++)
        if (ks_text_is_reference(row.texts[kind]))
            note_part(overlay, ks_text_place_of(row.texts[kind]));
    ks_replacements_add(&overlay->replacements, identify(overlay, &row));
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

/* Checks only the ranks and finals that came after `before`, since a record may add one of many. */
static bool is_still_sound(const ks_contents *before, ks_contents added)
{
    added.rank_count -= before->rank_count;
    added.final_count -= before->final_count;
    added.ranks = added.rank_count ? added.ranks + before->rank_count : NULL;
    added.finals = added.final_count ? added.finals + before->final_count : NULL;
    return ks_contents_are_sound(&added);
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
    if (record->type > KS_RECORD_NEW_ROW) {
        note_unknown(overlay, ks_arena_format(&overlay->catalog->arena, "record %d", record->type));
        return true;
    }
    overlay->extent->has_news = true;
    overlay->may_replace |= record->type == KS_RECORD_ROW;
    if (record->type == KS_RECORD_ROW || record->type == KS_RECORD_NEW_ROW)
        return apply_row(overlay, &in, offset);
    const ks_contents before =
        record->type == KS_RECORD_CATALOG ? (ks_contents){0} : *overlay->contents;
    bool ok = (record->type == KS_RECORD_CATALOG && apply_catalog(overlay, &in)) ||
              (record->type == KS_RECORD_ITEM && apply_item(overlay, &in)) ||
              (record->type == KS_RECORD_FINALS && apply_finals(overlay, &in));
    if (!ok || in.failed || !is_still_sound(&before, *overlay->contents))
        return false;
    ks_catalog_find_models(overlay->catalog);
    return true;
}

static bool goes_on(const ks_overlay *overlay, ks_error *err)
{
    return !overlay->cancelled || !*overlay->cancelled ||
           ks_fail(err, KS_STOPPED, "reading the journal was cancelled");
}

static bool apply_all(ks_overlay *overlay, uint64_t offset, ks_error *err)
{
    ks_journal *journal = overlay->journal;
    for (ks_record record; goes_on(overlay, err) && ks_journal_next(journal, offset, &record, err);
         offset = record.end) {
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
    const ks_row row = {.workload = final->workload,
                        .device = final->device,
                        .run = -1,
                        .params = final->params,
                        .param_count = overlay->contents->manifest.param_count};
    const ks_row_identity identity = identify(overlay, &row);
    return ks_identity_key(&identity);
}

static void match_finalist(ks_overlay *overlay, const ks_row_identity *row, size_t place)
{
    ks_key key = ks_identity_key(row);
    if (!overlay->replaced[place] && ks_map_get(&overlay->finalists, key) != KS_ABSENT)
        overlay->finalists_found += ks_map_put(&overlay->finalists, key, place + 1) == 0;
}

static bool match_file_row(ks_overlay *overlay, size_t place, ks_error *err)
{
    ks_row row;
    ks_arena_reset(&overlay->row_arena);
    if (!goes_on(overlay, err) || !ks_results_file_row(overlay->file, place, ks_arch_columns(),
                                                       &overlay->row_arena, &row, err))
        return false;
    const ks_row_identity identity = identify(overlay, &row);
    if (overlay->may_replace)
        overlay->replaced[place] = (char)ks_replacements_hit(&overlay->replacements, &identity);
    match_finalist(overlay, &identity, place);
    return true;
}

static int compare_places(const void *a, const void *b)
{
    return (*(const size_t *)a > *(const size_t *)b) - (*(const size_t *)a < *(const size_t *)b);
}

/* In order, so that no block of the file is read twice. */
static bool try_finals_rows(ks_overlay *overlay, ks_error *err)
{
    const ks_contents *contents = overlay->contents;
    ks_arena arena = {0};
    const size_t *order = ks_finals_by_row(contents, &arena);
    bool ok = true;
    for (size_t i = 0; ok && i < contents->final_count; i++) {
        size_t place = (size_t)contents->finals[order[i]].row;
        ok = place >= overlay->file->contents.row_count || match_file_row(overlay, place, err);
    }
    ks_arena_free(&arena);
    return ok;
}

/* Finds which rows are replaced, and where those of the finalists are. The file's rows are searched
 * only if one may be replaced, or a finalist is not where it was said to be. */
static bool match_rows(ks_overlay *overlay, ks_error *err)
{
    size_t file_rows = overlay->file->contents.row_count;
    overlay->replaced = ks_alloc(file_rows + overlay->offset_count + 1, 1);
    if (overlay->may_replace)
        ks_replacements_settle(&overlay->replacements, overlay->replaced + file_rows);
    ks_catalog_drop_void_finals(overlay->catalog);
    for (size_t i = 0; i < overlay->contents->final_count; i++)
        ks_map_put(&overlay->finalists, key_of_final(overlay, &overlay->contents->finals[i]), 0);
    for (size_t i = 0; i < overlay->offset_count; i++)
        match_finalist(overlay, &overlay->replacements.rows[i], file_rows + i);
    bool ok = try_finals_rows(overlay, err);
    for (size_t place = 0;
         ok && place < file_rows &&
         (overlay->may_replace || overlay->finalists_found < overlay->finalists.count);
         place++)
        ok = match_file_row(overlay, place, err);
    return ok;
}

static void number_rows(ks_overlay *overlay)
{
    size_t total = overlay->file->contents.row_count + overlay->offset_count;
    overlay->contents->row_count = total;
    if (!overlay->may_replace || !memchr(overlay->replaced, 1, total))
        return;
    overlay->places = ks_alloc(total, sizeof *overlay->places);
    overlay->contents->row_count = 0;
    for (size_t place = 0; place < total; place++)
        if (!overlay->replaced[place])
            overlay->places[overlay->contents->row_count++] = place;
}

/* Finals whose rows are gone, because the file is, go too. */
static void number_finals(ks_overlay *overlay)
{
    const size_t *places = overlay->places;
    ks_final *finals = (ks_final *)overlay->contents->finals;
    for (size_t i = 0; i < overlay->contents->final_count; i++) {
        size_t place = ks_map_get(&overlay->finalists, key_of_final(overlay, &finals[i]));
        if (place-- == 0)
            ks_catalog_void_finals(overlay->catalog, finals[i].workload, finals[i].device);
        else if (places)
            finals[i].row = (const size_t *)bsearch(&place, places, overlay->contents->row_count,
                                                    sizeof place, compare_places) -
                            places;
        else
            finals[i].row = (int64_t)place;
    }
    ks_catalog_drop_void_finals(overlay->catalog);
}

bool ks_overlay_load(ks_overlay **loaded, ks_journal *journal, uint64_t limit,
                     const atomic_bool *cancelled, const ks_results_file *file, ks_catalog *catalog,
                     ks_journal_extent *extent, ks_error *err)
{
    ks_overlay *overlay = *loaded = ks_alloc(1, sizeof *overlay);
    *overlay = (ks_overlay){
        journal, file, catalog, &catalog->contents, .extent = extent, .cancelled = cancelled};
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
    bool ok = apply_all(overlay, start, err) && (!extent->has_news || match_rows(overlay, err));
    ks_replacements_free(&overlay->replacements);
    if (ok && extent->has_news) {
        overlay->contents->complete = false;
        extent->has_rows = overlay->offset_count > 0;
        number_rows(overlay);
        number_finals(overlay);
    }
    ks_map_free(&overlay->finalists);
    ks_map_free(&overlay->part_indexes);
    free(overlay->replaced);
    ks_buf_free(&overlay->scratch);
    ks_arena_free(&overlay->row_arena);
    return ok;
}

void ks_overlay_destroy(ks_overlay *overlay)
{
    if (!overlay)
        return;
    free(overlay->places);
    ks_buf_free(&overlay->part_uses);
    free(overlay->offsets);
    free(overlay);
}

size_t ks_overlay_place(const ks_overlay *overlay, size_t index)
{
    return overlay->places ? overlay->places[index] : index;
}

const ks_part_use *ks_overlay_parts(const ks_overlay *overlay, size_t *count)
{
    *count = overlay->part_uses.size / sizeof(ks_part_use);
    return (const void *)overlay->part_uses.data;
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
