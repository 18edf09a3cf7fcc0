#include "store/results.h"

#include "base/file.h"
#include "store/journal_overlay.h"
#include "store/part_reader.h"
#include "store/plain_launch.h"
#include "store/system.h"

#include <errno.h>
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

struct ks_results {
    char *path;
    const atomic_bool *cancelled; /* or NULL; only while loading */
    ks_catalog catalog;
    ks_results_file file;
    const int32_t *file_metrics; /* for each metric, its index in the file or -1 */
    ks_journal *journal;         /* this and the overlay are NULL unless they add to the file */
    ks_overlay *overlay;
    ks_part_reader *parts;
    ks_journal_extent extent;
    ks_scorer *scorer;
    ks_column_set launch_columns;
    ks_arena arena, row_arena;
    ks_buf row_texts[KS_TEXT_COUNT];
    size_t keyed_place; /* plus 1: the journal's row that the keys are of */
    ks_key text_keys[KS_TEXT_COUNT];
    ks_model_archs archs;
};

static void close_journal(ks_results *results)
{
    ks_part_reader_destroy(results->parts);
    results->parts = NULL;
    ks_overlay_destroy(results->overlay);
    ks_journal_close(results->journal);
    results->overlay = NULL;
    results->journal = NULL;
}

static bool read_journal(ks_results *results, uint64_t limit, ks_error *err)
{
    const ks_results_file *file = &results->file;
    ks_journal_head head = ks_journal_head_of(results->journal);
    if (file->h5 && file->journal_id != head.id && file->journal_id != head.base_id)
        return ks_fail(err, KS_BAD_INPUT,
                       "%s" KS_JOURNAL_SUFFIX " is the journal of another file than the present "
                       "%s; move one of the two away",
                       results->path, results->path);
    results->parts = ks_part_reader_create(results->path, head.id);
    bool ok = ks_overlay_load(&results->overlay, results->journal, limit, results->cancelled, file,
                              &results->catalog, &results->extent, err);
    if (!results->extent.has_news)
        close_journal(results);
    return ok;
}

static bool prepare_metrics(ks_results *results, ks_error *err)
{
    const ks_manifest *manifest = &results->catalog.contents.manifest;
    results->file_metrics =
        ks_manifest_renumber(manifest, &results->file.contents.manifest, &results->arena).metrics;
    results->scorer = ks_scorer_create(manifest, err);
    if (!results->scorer)
        ks_error_prefix(err, "%s", results->path);
    return results->scorer != NULL;
}

/* The journal is opened first and measured last. It is then never behind the file, whatever a
 * writer does meanwhile. */
static bool read_both(ks_results *results, uint64_t limit, ks_error *err)
{
    const char *journal_path =
        ks_arena_format(&results->arena, "%s" KS_JOURNAL_SUFFIX, results->path);
    return ks_journal_open(journal_path, &results->journal, err) &&
           ks_results_file_open(&results->file, results->path, err) &&
           (!results->file.h5 || ks_results_file_read(&results->file, &results->catalog, err)) &&
           (!results->journal || read_journal(results, limit, err)) &&
           ((!results->file.h5 && !results->journal) || prepare_metrics(results, err));
}

bool ks_results_are_known(const ks_results *results, ks_error *err)
{
    const ks_schema *schema = results->file.schema;
    const char *name = schema && schema->unknown ? schema->unknown : results->extent.unknown;
    return !name || ks_fail(err, KS_BAD_INPUT,
                            "%s holds '%s', which this ksweep does not know, and was left as it "
                            "is; use a newer ksweep",
                            results->path, name);
}

/* What looks like damage, such as a status or a metric that makes no sense, may only be new. */
static bool blame_the_unknown(const ks_results *results, ks_error *err)
{
    ks_results_are_known(results, err);
    return false;
}

bool ks_results_load(const char *path, uint64_t limit, ks_results **results, ks_error *err)
{
    return ks_results_load_unless(path, limit, NULL, results, err);
}

bool ks_results_load_unless(const char *path, uint64_t limit, const atomic_bool *cancelled,
                            ks_results **results, ks_error *err)
{
    ks_results *loaded = ks_alloc(1, sizeof *loaded);
    loaded->cancelled = cancelled;
    loaded->path = ks_follow_links(path);
    loaded->launch_columns = ks_plain_launch_columns();
    bool ok = read_both(loaded, limit, err) || blame_the_unknown(loaded, err);
    *results = ok && (loaded->file.h5 || loaded->journal) ? loaded : NULL;
    if (!*results)
        ks_results_close(loaded);
    return ok;
}

ks_results *ks_results_open(const char *path, ks_error *err)
{
    /* A run that starts just now can replace the journal, or cut its torn tail, under us. */
    enum { ATTEMPTS = 3 };
    ks_results *results = NULL;
    bool ok = false;
    for (int i = 0; i < ATTEMPTS && !ok; i++)
        ok = ks_results_load(path, UINT64_MAX, &results, err);
    if (ok && !results)
        ks_error_set(err, KS_BAD_INPUT, "cannot read %s: %s", path,
                     ks_file_exists(path) ? "it is empty" : strerror(ENOENT));
    return results;
}

void ks_results_close(ks_results *results)
{
    if (!results)
        return;
    ks_scorer_destroy(results->scorer);
    close_journal(results);
    ks_h5_close(results->file.h5);
    ks_catalog_free(&results->catalog);
    ks_map_free(&results->archs.known);
    for (size_t kind = 0; kind < KS_TEXT_COUNT; kind++)
        ks_buf_free(&results->row_texts[kind]);
    ks_arena_free(&results->row_arena);
    ks_arena_free(&results->arena);
    free(results->path);
    free(results);
}

const ks_contents *ks_results_contents(const ks_results *results)
{
    return &results->catalog.contents;
}

int32_t ks_results_model(const ks_results *results, int32_t device)
{
    return ks_catalog_model(&results->catalog, device);
}

ks_arena *ks_results_arena(ks_results *results)
{
    return &results->arena;
}

ks_model_archs *ks_results_archs(ks_results *results)
{
    return &results->archs;
}

ks_scorer *ks_results_scorer(ks_results *results)
{
    return results->scorer;
}

const ks_results_file *ks_results_file_of(const ks_results *results)
{
    return &results->file;
}

const ks_journal_extent *ks_results_journal(const ks_results *results)
{
    return &results->extent;
}

size_t ks_results_place(const ks_results *results, size_t index)
{
    return results->overlay ? ks_overlay_place(results->overlay, index) : index;
}

static bool row_from_file(ks_results *results, size_t place, ks_column_set columns, int parts,
                          ks_row *row, double *metrics, ks_error *err)
{
    const ks_results_file *file = &results->file;
    if (!ks_results_file_row(file, place, columns, &results->row_arena, row, err))
        return false;
    for (size_t i = 0; i < results->catalog.contents.manifest.metric_count; i++)
        if (results->file_metrics[i] >= 0)
            metrics[i] = ks_variant_metric(file->variants, place, (size_t)results->file_metrics[i]);
    if (parts & KS_READ_SAMPLES)
        ks_variant_samples(file->variants, place, &results->row_arena, row);
    if (parts & KS_READ_LAUNCHES && file->launches)
        ks_launch_reader_get(file->launches, place, &results->row_arena, row);
    for (ks_text_kind kind = 0; parts & KS_READ_TEXTS && kind < KS_TEXT_COUNT; kind++) {
        ks_buf_truncate(&results->row_texts[kind], 0);
        ks_results_file_text(file, place, kind, &results->row_texts[kind]);
        row->texts[kind] = ks_buf_bytes(&results->row_texts[kind]);
    }
    return ks_h5_ok(file->h5, err);
}

static bool advise_on_part(const ks_results *results, size_t place, ks_error *err)
{
    ks_error_append(
        err,
        ". If a run has just ended, try again. Otherwise put the part back; or, to go on "
        "with the rows before, keep a copy and run: truncate -s %" PRIu64 " '%s" KS_JOURNAL_SUFFIX
        "'",
        ks_overlay_offset(results->overlay, place), results->path);
    return false;
}

/* Adds a text of the journal's row at `place` to out, deflated. */
static bool fetch_text(ks_results *results, size_t place, ks_text text, ks_buf *out, ks_error *err)
{
    if (ks_text_is_reference(text))
        return ks_part_reader_get(results->parts, ks_text_place_of(text), out, err) ||
               advise_on_part(results, place, err);
    ks_buf_add(out, text.data, text.size);
    return true;
}

bool ks_results_check_parts(ks_results *results, ks_error *err)
{
    size_t count = 0;
    const ks_part_use *uses = results->overlay ? ks_overlay_parts(results->overlay, &count) : NULL;
    ks_buf text = {0};
    bool ok = true;
    for (size_t i = 0; ok && i < count; i++, ks_buf_truncate(&text, 0))
        ok = ks_part_reader_get(results->parts, uses[i].furthest, &text, err) ||
             advise_on_part(results, uses[i].first_place, err);
    ks_buf_free(&text);
    return ok;
}

static void keep_text_keys(ks_results *results, size_t place, const ks_row *row)
{
    results->keyed_place = place + 1;
    for (size_t kind = 0; kind < KS_TEXT_COUNT; kind++) {
        results->text_keys[kind] = (ks_key){0, UINT64_MAX};
        if (row->texts[kind].size > 0) {
            ks_digest digest = ks_text_digest(row->texts[kind]);
            results->text_keys[kind] = ks_digest_key(&digest);
        }
    }
}

/* Nothing may point into the journal's window, which ks_results_text moves. */
static bool detach(ks_results *results, size_t place, int parts, ks_row *row, ks_error *err)
{
    keep_text_keys(results, place, row);
    ks_value *params = (ks_value *)row->params;
    for (size_t i = 0; i < row->param_count; i++)
        params[i] = ks_value_copy(&results->row_arena, params[i]);
    for (size_t kind = 0; kind < KS_TEXT_COUNT; kind++) {
        ks_buf *copy = &results->row_texts[kind];
        ks_buf_truncate(copy, 0);
        if (parts & KS_READ_TEXTS && !fetch_text(results, place, row->texts[kind], copy, err))
            return false;
        row->texts[kind] = ks_buf_bytes(copy);
    }
    if (!(parts & KS_READ_SAMPLES))
        row->sample_count = 0;
    if (!(parts & KS_READ_LAUNCHES))
        row->launch_count = 0;
    return true;
}

static bool add_plain_launch(ks_results *results, size_t index, ks_row *row, ks_error *err)
{
    ks_buf text = {0};
    bool is_outside = row->candidate_key >= 0;
    bool ok = !is_outside || ks_results_text(results, index, KS_TEXT_ENTRY, &text, err);
    ks_add_plain_launch(&results->catalog.contents.manifest,
                        is_outside ? ks_buf_keep(&text, &results->row_arena) : NULL,
                        &results->row_arena, row);
    return ok;
}

static bool check_index(const ks_results *results, size_t index, ks_error *err)
{
    size_t count = results->catalog.contents.row_count;
    return index < count ||
           ks_fail(err, KS_BAD_INPUT, "%s has no row %zu: it has %zu, numbered from 0",
                   results->path, index, count);
}

bool ks_results_columns(ks_results *results, size_t index, ks_column_set columns, int parts,
                        ks_row *row, ks_error *err)
{
    if (!check_index(results, index, err))
        return false;
    ks_arena_reset(&results->row_arena);
    size_t count = results->catalog.contents.manifest.metric_count;
    double *metrics = ks_arena_alloc(&results->row_arena, count, sizeof *metrics);
    for (size_t i = 0; i < count; i++)
        metrics[i] = NAN;
    /* A journal may have changed the metrics, so they are worked out again. */
    columns |= results->journal ? ks_scorer_columns(results->scorer) : 0;
    columns |= parts & KS_READ_LAUNCHES ? results->launch_columns : 0;
    size_t place = ks_results_place(results, index);
    bool in_file = place < results->file.contents.row_count;
    if (!(in_file
              ? row_from_file(results, place, columns, parts, row, metrics, err)
              : ks_overlay_row(results->overlay, place, &results->row_arena, row, metrics, err)))
        return blame_the_unknown(results, err);
    if (!in_file && !detach(results, place, parts, row, err))
        return false;
    size_t param_count = results->catalog.contents.manifest.param_count;
    row->params = ks_pad_params(row->params, row->param_count, param_count, &results->row_arena);
    row->param_count = param_count;
    row->metrics = metrics;
    row->metric_count = count;
    if (results->journal && count > 0)
        memcpy(metrics, ks_scorer_metrics(results->scorer, row), count * sizeof *metrics);
    return !(parts & KS_READ_LAUNCHES) || row->launch_count > 0 ||
           add_plain_launch(results, index, row, err);
}

bool ks_results_row(ks_results *results, size_t index, int parts, ks_row *row, ks_error *err)
{
    return ks_results_columns(results, index, KS_ALL_COLUMNS, parts, row, err);
}

bool ks_results_text(ks_results *results, size_t index, ks_text_kind kind, ks_buf *out,
                     ks_error *err)
{
    if (!check_index(results, index, err))
        return false;
    size_t place = ks_results_place(results, index);
    ks_arena arena = {0};
    ks_buf packed = {0};
    ks_row row = {0};
    bool ok = false;
    if (place < results->file.contents.row_count) {
        ks_results_file_text(&results->file, place, kind, &packed);
        ok = ks_h5_ok(results->file.h5, err);
    } else {
        ok = ks_overlay_row(results->overlay, place, &arena, &row, NULL, err) &&
             fetch_text(results, place, row.texts[kind], &packed, err);
    }
    if (ok && !ks_text_unpack(ks_buf_bytes(&packed), out))
        ok = ks_fail(err, KS_BAD_INPUT, "%s is damaged (the %s of row %zu)", results->path,
                     ks_text_names[kind], index);
    ks_buf_free(&packed);
    ks_arena_free(&arena);
    return ok;
}

bool ks_results_text_key(ks_results *results, size_t index, ks_text_kind kind, ks_key *key,
                         ks_error *err)
{
    size_t place = ks_results_place(results, index);
    if (place < results->file.contents.row_count) {
        *key = (ks_key){0, (uint64_t)ks_variant_text(results->file.variants, place, kind)};
        return ks_h5_ok(results->file.h5, err);
    }
    if (results->keyed_place != place + 1) {
        ks_row row;
        if (!ks_overlay_row(results->overlay, place, &results->row_arena, &row, NULL, err))
            return false;
        keep_text_keys(results, place, &row);
    }
    *key = results->text_keys[kind];
    return true;
}
