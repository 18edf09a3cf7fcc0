#include "store/publisher.h"

#include "base/clock.h"
#include "store/disk.h"
#include "store/results_private.h"

#include <errno.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

struct ks_publisher {
    ks_edition edition;
    pthread_t thread;
    atomic_bool cancelled, done;

    /* The thread's own, until it is done. */
    ks_results *source;
    ks_h5 *file;
    bool ok;
    ks_error error;
    double took_s;
};

static bool may_go_on(ks_publisher *publisher)
{
    return !publisher->cancelled && ks_h5_ok(publisher->file, &publisher->error);
}

/* A column's type must be known before its first value is written. */
static bool survey_params(ks_publisher *publisher, ks_value_writer *params)
{
    ks_results *source = publisher->source;
    for (size_t i = 0; i < source->catalog.contents.row_count; i++) {
        size_t place = ks_results_place(source, i);
        ks_row row;
        if (!may_go_on(publisher) ||
            !(place < source->in_file.row_count
                  ? ks_results_file_row(source, place, 0, &row, &publisher->error)
                  : ks_results_columns(source, i, 0, 0, &row, &publisher->error)))
            return false;
        for (size_t p = 0; p < row.param_count; p++)
            ks_value_writer_show(&params[p], row.params[p]);
    }
    return true;
}

static bool inherit_texts(ks_publisher *publisher, ks_text_writer *texts)
{
    const ks_results *source = publisher->source;
    for (bool more = source->file != NULL; more;) {
        more = ks_text_writer_inherit(texts, &source->texts, source->offset_count > 0);
        if (!may_go_on(publisher) || !ks_h5_ok(source->file, &publisher->error))
            return false;
    }
    return true;
}

/* While no row of the file is replaced, its columns are copied whole, which is far faster. Gives
 * the number of rows that were. */
static bool inherit_rows(ks_publisher *publisher, ks_variant_writer *variants, size_t *count)
{
    ks_results *source = publisher->source;
    size_t rows = source->in_file.row_count;
    *count = rows > 0 && rows <= source->catalog.contents.row_count &&
                     ks_results_place(source, rows - 1) == rows - 1
                 ? rows
                 : 0;
    while (*count > 0 && may_go_on(publisher) &&
           ks_variant_writer_inherit(variants, source->variants))
        continue;
    for (size_t i = 0; i < *count; i++) {
        ks_row row;
        if (!may_go_on(publisher) ||
            !ks_results_columns(source, i, ks_scorer_columns(source->scorer), 0, &row,
                                &publisher->error))
            return false;
        ks_variant_writer_complete(variants, &row);
    }
    return true;
}

static bool copy_rows(ks_publisher *publisher, ks_variant_writer *variants, ks_text_writer *texts)
{
    ks_results *source = publisher->source;
    size_t inherited = 0;
    if (!inherit_rows(publisher, variants, &inherited))
        return false;
    for (size_t i = inherited; i < source->catalog.contents.row_count; i++) {
        size_t place = ks_results_place(source, i);
        bool in_file = place < source->in_file.row_count;
        int parts = KS_READ_SAMPLES | (in_file ? 0 : KS_READ_TEXTS);
        ks_row row;
        if (!may_go_on(publisher) || !ks_results_row(source, i, parts, &row, &publisher->error))
            return false;
        int64_t indexes[KS_TEXT_COUNT];
        for (ks_text_kind kind = 0; kind < KS_TEXT_COUNT; kind++)
            indexes[kind] = in_file ? ks_variant_text(source->variants, place, kind)
                                    : ks_text_writer_add(texts, row.texts[kind]);
        ks_variant_writer_add(variants, &row, indexes);
    }
    return !source->file || ks_h5_ok(source->file, &publisher->error);
}

static bool write_rows(ks_publisher *publisher)
{
    const ks_contents *contents = &publisher->source->catalog.contents;
    ks_arena arena = {0};
    ks_value_writer *params =
        ks_arena_alloc(&arena, contents->manifest.param_count, sizeof *params);
    ks_text_writer *texts = ks_text_writer_create(publisher->file, 2 * contents->row_count);
    bool ok = survey_params(publisher, params) && inherit_texts(publisher, texts) &&
              copy_rows(publisher,
                        ks_variant_writer_create(publisher->file, contents, params,
                                                 publisher->source->scorer, &arena),
                        texts);
    ks_text_writer_close(texts);
    for (size_t i = 0; i < contents->manifest.param_count; i++)
        ks_value_writer_free(&params[i]);
    ks_arena_free(&arena);
    return ok;
}

static bool build(ks_publisher *publisher, const char *building)
{
    ks_h5 *file = publisher->file = ks_h5_create(building, publisher->edition.path);
    struct stat status;
    if (publisher->source->file && stat(publisher->edition.path, &status) == 0)
        chmod(building, status.st_mode & ACCESSPERMS);
    ks_h5_set_text(file, "format", "ksweep");
    ks_h5_set_number(file, "format_version", KS_FORMAT_VERSION);
    ks_h5_set_number(file, "complete", publisher->edition.complete);
    ks_h5_set_number(file, "journal_id", (int64_t)publisher->edition.id);
    ks_h5_set_number(file, "journal_bytes", (int64_t)publisher->edition.end);
    ks_catalog_write(file, &publisher->source->catalog.contents);
    bool ok = write_rows(publisher) && ks_h5_finish(file, &publisher->error);
    ks_h5_close(file);
    return ok;
}

static bool load_source(ks_publisher *publisher)
{
    const ks_edition *edition = &publisher->edition;
    if (!ks_results_load(edition->path, edition->end, &publisher->source, &publisher->error))
        return false;
    const ks_results *source = publisher->source;
    bool has_journal =
        source && source->journal_id == edition->id && source->journal_end == edition->end;
    if (has_journal && (source->file || !edition->needs_file))
        return true;
    return ks_fail(&publisher->error, KS_BAD_INPUT,
                   "%s%s was removed or changed during the run; run again to measure what was lost",
                   edition->path, has_journal ? "" : KS_JOURNAL_SUFFIX);
}

static void *publish(void *argument)
{
    ks_publisher *publisher = argument;
    double start_s = ks_now_s();
    char *building = ks_format("%s" KS_BUILDING_SUFFIX, publisher->edition.path);
    publisher->ok = load_source(publisher) && build(publisher, building);
    ks_results_close(publisher->source);
    if (publisher->ok && rename(building, publisher->edition.path) != 0)
        publisher->ok = ks_fail(&publisher->error, KS_FAILED, "cannot write %s: %s",
                                publisher->edition.path, strerror(errno));
    if (publisher->ok)
        ks_sync_folder_of(publisher->edition.path);
    else
        unlink(building);
    free(building);
    publisher->took_s = ks_now_s() - start_s;
    publisher->done = true;
    return NULL;
}

ks_publisher *ks_publisher_start(ks_edition edition, ks_error *err)
{
    ks_publisher *publisher = ks_alloc(1, sizeof *publisher);
    *publisher = (ks_publisher){.edition = edition};
    if (ks_start_thread(&publisher->thread, publish, publisher, err))
        return publisher;
    free(publisher);
    return NULL;
}

bool ks_publisher_is_done(const ks_publisher *publisher)
{
    return publisher->done;
}

bool ks_publisher_finish(ks_publisher *publisher, double *took_s, ks_error *err)
{
    pthread_join(publisher->thread, NULL);
    bool ok = publisher->ok;
    if (!ok)
        *err = publisher->error;
    *took_s = publisher->took_s;
    free(publisher);
    return ok;
}

void ks_publisher_cancel(ks_publisher *publisher)
{
    if (!publisher)
        return;
    publisher->cancelled = true;
    pthread_join(publisher->thread, NULL);
    free(publisher);
}
