#include "store/file_builder.h"

#include "store/catalog_h5.h"
#include "store/journal.h"
#include "store/results.h"
#include "store/results_file.h"
#include "store/system.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

typedef struct {
    ks_results *source;
    const ks_contents *contents;
    const ks_results_file *old;
    ks_h5 *file;
    ks_error *err;
    ks_variant_writer *variants;
    ks_launch_writer *launches;
    ks_text_writer *texts;
} builder;

static bool read_row(builder *build, size_t index, ks_column_set columns, int parts, ks_row *row)
{
    return ks_h5_ok(build->file, build->err) &&
           ks_results_columns(build->source, index, columns, parts, row, build->err);
}

/* A column's type must be known before its first value is written. */
static bool survey(builder *build, ks_value_writer *params, size_t *longest_kernel)
{
    const ks_results_file *old = build->old;
    *longest_kernel = old->launches ? ks_launch_reader_longest(old->launches) : 0;
    for (size_t i = 0; i < build->contents->row_count; i++) {
        bool is_known =
            old->launches && ks_results_place(build->source, i) < old->contents.row_count;
        ks_row row;
        if (!read_row(build, i, 0, is_known ? 0 : KS_READ_LAUNCHES, &row))
            return false;
        for (size_t n = 0; n < row.launch_count; n++)
            *longest_kernel = KS_MAX(*longest_kernel, strlen(row.launches[n].kernel));
        for (size_t p = 0; p < row.param_count; p++)
            ks_value_writer_show(&params[p], row.params[p]);
    }
    return true;
}

static bool inherit_rows(builder *build, ks_column_set scored)
{
    const ks_results_file *old = build->old;
    ks_variant_writer_inherit(build->variants, old->variants);
    if (old->launches)
        ks_launch_writer_inherit(build->launches, old->launches);
    for (size_t i = 0; i < old->contents.row_count; i++) {
        ks_row row;
        if (!read_row(build, i, scored, old->launches ? 0 : KS_READ_LAUNCHES, &row))
            return false;
        ks_variant_writer_complete(build->variants, &row);
        if (!old->launches)
            ks_launch_writer_add(build->launches, &row);
    }
    return true;
}

static bool copy_rows(builder *build, ks_column_set scored)
{
    /* While no row of the file is replaced, its columns are copied whole, which is far faster. */
    size_t old_rows = build->old->contents.row_count;
    bool whole = old_rows > 0 && old_rows <= build->contents->row_count &&
                 ks_results_place(build->source, old_rows - 1) == old_rows - 1;
    if (whole && !inherit_rows(build, scored))
        return false;
    for (size_t i = whole ? old_rows : 0; i < build->contents->row_count; i++) {
        size_t place = ks_results_place(build->source, i);
        bool in_file = place < old_rows;
        ks_row row;
        if (!read_row(build, i, KS_ALL_COLUMNS, KS_READ_ALL & ~(in_file ? KS_READ_TEXTS : 0), &row))
            return false;
        int64_t indexes[KS_TEXT_COUNT];
        for (ks_text_kind kind = 0; kind < KS_TEXT_COUNT; kind++)
            indexes[kind] = in_file ? ks_variant_text(build->old->variants, place, kind)
                                    : ks_text_writer_add(build->texts, row.texts[kind]);
        ks_variant_writer_add(build->variants, &row, indexes);
        ks_launch_writer_add(build->launches, &row);
    }
    return !build->old->h5 || ks_h5_ok(build->old->h5, build->err);
}

static bool write_rows(builder *build)
{
    const ks_contents *contents = build->contents;
    ks_arena arena = {0};
    ks_value_writer *params =
        ks_arena_alloc(&arena, contents->manifest.param_count, sizeof *params);
    build->texts = ks_text_writer_create(build->file, 2 * contents->row_count);
    ks_scorer *scorer = ks_results_scorer(build->source);
    if (build->old->h5)
        ks_text_writer_inherit(build->texts, &build->old->texts,
                               ks_results_journal(build->source)->has_rows);
    size_t longest_kernel = 0;
    bool ok = survey(build, params, &longest_kernel);
    if (ok) {
        build->variants = ks_variant_writer_create(build->file, contents, params, scorer, &arena);
        build->launches =
            ks_launch_writer_create(build->file, contents->row_count, longest_kernel, &arena);
        ok = copy_rows(build, ks_scorer_columns(scorer));
    }
    ks_text_writer_close(build->texts);
    for (size_t i = 0; i < contents->manifest.param_count; i++)
        ks_value_writer_free(&params[i]);
    ks_arena_free(&arena);
    return ok;
}

static bool write_file(const ks_build_order *order, ks_results *source, const char *path,
                       const atomic_bool *cancelled, ks_error *err)
{
    ks_h5 *file = ks_h5_create(path, order->path, cancelled);
    builder build = {source, ks_results_contents(source), ks_results_file_of(source), file,
                     .err = err};
    struct stat status;
    if (build.old->h5 && stat(order->path, &status) == 0)
        chmod(path, status.st_mode & ACCESSPERMS);
    ks_h5_set_attribute(file, "format", ks_string("ksweep"));
    ks_h5_set_attribute(file, "format_version", ks_int(KS_FORMAT_VERSION));
    ks_h5_set_attribute(file, "complete", ks_int(order->complete));
    ks_h5_set_attribute(file, "journal_id", ks_int((int64_t)order->journal_id));
    ks_h5_set_attribute(file, "journal_bytes", ks_int((int64_t)order->journal_bytes));
    /* A string of fixed length, because only those are under a checksum. */
    const char *schema = ks_own_schema()->text;
    ks_h5_spec spec = {KS_H5_CHARS, strlen(schema) + 1,
                       .meaning = "the columns and tables that ksweep wrote"};
    ks_h5_write(file, KS_SCHEMA_PATH, spec, schema, KS_H5_SCALAR);
    ks_catalog_write(file, build.contents);
    bool ok = write_rows(&build) && ks_h5_finish(file, err);
    ks_h5_close(file);
    return ok;
}

static bool check_source(const ks_build_order *order, const ks_results *source, ks_error *err)
{
    ks_journal_extent journal = source ? *ks_results_journal(source) : (ks_journal_extent){0};
    bool has_journal = journal.head.id == order->journal_id && journal.end == order->journal_bytes;
    if (has_journal && (ks_results_file_of(source)->h5 || !order->needs_file))
        return true;
    return ks_fail(err, KS_BAD_INPUT,
                   "%s%s was removed or changed during the run; run again to measure what was lost",
                   order->path, has_journal ? "" : KS_JOURNAL_SUFFIX);
}

bool ks_build_file(const ks_build_order *order, const atomic_bool *cancelled, ks_error *err)
{
    char *building = ks_format("%s" KS_BUILDING_SUFFIX, order->path);
    ks_results *source = NULL;
    bool ok = ks_results_load(order->path, order->journal_bytes, &source, err) &&
              check_source(order, source, err) &&
              write_file(order, source, building, cancelled, err);
    ks_results_close(source);
    if (ok && rename(building, order->path) != 0)
        ok = ks_fail(err, KS_FAILED, "cannot write %s: %s", order->path, strerror(errno));
    if (ok)
        ks_sync_folder_of(order->path);
    else
        unlink(building);
    free(building);
    return ok;
}
