/* Finds a results file and the journal that belongs to it. */
#include "store/results_private.h"

#include "base/file.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

char *ks_follow_links(const char *path)
{
    enum { MAX_LINKS = 40 };
    char *current = ks_strdup(path);
    char target[PATH_MAX];
    for (int i = 0; i < MAX_LINKS; i++) {
        ssize_t length = readlink(current, target, sizeof target - 1);
        if (length < 0)
            break;
        target[length] = '\0';
        char *folder = ks_path_folder(current);
        free(current);
        current = ks_path_join(folder, target);
        free(folder);
    }
    return current;
}

static bool not_ours(const char *path, ks_error *err)
{
    return ks_fail(err, KS_BAD_INPUT, "%s is not a ksweep results file", path);
}

/* An empty file, as mktemp leaves, counts as none. */
static bool starts_as_hdf5(const char *path, bool *exists, ks_error *err)
{
    static const char signature[] = "\x89HDF\r\n\x1a\n";
    char start[sizeof signature - 1];
    struct stat status;
    int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (fd < 0)
        return errno == ENOENT ||
               ks_fail(err, KS_BAD_INPUT, "cannot read %s: %s", path, strerror(errno));
    bool regular = fstat(fd, &status) == 0 && S_ISREG(status.st_mode);
    *exists = !regular || status.st_size > 0;
    bool found = regular && ks_read_at(fd, start, sizeof start, 0) &&
                 memcmp(start, signature, sizeof start) == 0;
    close(fd);
    return found || !*exists || not_ours(path, err);
}

static bool check_format(ks_h5 *file, const char *path, ks_error *err)
{
    if (!ks_h5_text_is(file, "format", "ksweep"))
        return ks_h5_ok(file, err) && not_ours(path, err);
    int64_t version = ks_h5_number(file, "format_version");
    if (version > KS_FORMAT_VERSION)
        return ks_fail(err, KS_BAD_INPUT,
                       "%s has format version %" PRId64 ", and this ksweep knows only %d; use a "
                       "newer ksweep",
                       path, version, KS_FORMAT_VERSION);
    return ks_h5_ok(file, err);
}

bool ks_results_open_file(const char *path, ks_h5 **file, ks_error *err)
{
    bool exists = false;
    *file = NULL;
    if (!starts_as_hdf5(path, &exists, err))
        return false;
    if (!exists)
        return true;
    *file = ks_h5_open(path);
    if (check_format(*file, path, err))
        return true;
    ks_h5_close(*file);
    *file = NULL;
    return false;
}

static bool read_file(ks_results *results, ks_error *err)
{
    ks_h5 *file = results->file;
    ks_contents *contents = &results->catalog.contents;
    contents->complete = ks_h5_number(file, "complete") == 1;
    results->file_id = (uint64_t)ks_h5_number(file, "journal_id");
    results->file_bytes = (uint64_t)ks_h5_number(file, "journal_bytes");
    ks_catalog_read(file, &results->catalog);
    if (!ks_h5_ok(file, err))
        return false;
    results->variants = ks_variant_reader_open(file, &contents->manifest, &results->arena);
    results->texts = ks_text_reader_open(file);
    contents->row_count = ks_variant_count(results->variants);
    for (size_t i = 0; i < contents->final_count; i++) {
        ks_final *final = (ks_final *)&contents->finals[i];
        if ((uint64_t) final->row >= contents->row_count)
            ks_h5_reject(file, "/finals points outside /variants");
        final->params = ks_variant_params(results->variants, (size_t) final->row, &results->arena);
    }
    results->in_file = *contents;
    ks_results_find_models(results);
    return ks_h5_ok(file, err);
}

static bool read_journal(ks_results *results, uint64_t limit, ks_error *err)
{
    ks_journal_head head = ks_journal_head_of(results->journal);
    uint64_t start = KS_JOURNAL_HEAD_BYTES;
    results->journal_id = head.id;
    if (results->file && results->file_id == head.id)
        start = KS_MAX(start, results->file_bytes);
    else if (results->file && results->file_id != head.base_id)
        return ks_fail(err, KS_BAD_INPUT,
                       "%s" KS_JOURNAL_SUFFIX " is the journal of another file than the present "
                       "%s; move one of the two away",
                       results->path, results->path);
    return ks_journal_measure(results->journal, limit) < start ||
           ks_results_replay(results, start, err);
}

static bool prepare_metrics(ks_results *results, ks_error *err)
{
    const ks_manifest *manifest = &results->catalog.contents.manifest;
    results->file_metrics =
        ks_manifest_renumber(manifest, &results->in_file.manifest, &results->arena).metrics;
    results->scorer = ks_scorer_create(manifest, err);
    if (!results->scorer) {
        ks_error_prefix(err, "%s", results->path);
        return false;
    }
    /* The file's metrics may be out of date, so they are worked out again. */
    if (results->journal)
        results->always_read |= ks_scorer_columns(results->scorer);
    return true;
}

/* The journal is opened first and measured last. It is then never behind the file, whatever a
 * writer does meanwhile. */
static bool read_both(ks_results *results, uint64_t limit, ks_error *err)
{
    const char *journal_path =
        ks_arena_format(&results->arena, "%s" KS_JOURNAL_SUFFIX, results->path);
    if (!ks_journal_open(journal_path, &results->journal, err) ||
        !ks_results_open_file(results->path, &results->file, err) ||
        (results->file && !read_file(results, err)) ||
        (results->journal && !read_journal(results, limit, err)))
        return false;
    if (!results->has_news) {
        ks_journal_close(results->journal);
        results->journal = NULL;
    }
    return (!results->file && !results->journal) || prepare_metrics(results, err);
}

bool ks_results_load(const char *path, uint64_t limit, ks_results **results, ks_error *err)
{
    ks_results *loaded = ks_alloc(1, sizeof *loaded);
    char *real_path = ks_follow_links(path);
    loaded->path = ks_arena_strdup(&loaded->arena, real_path);
    free(real_path);
    loaded->always_read = KS_COLUMN(status) | KS_COLUMN(workload) | KS_COLUMN(device);
    bool ok = read_both(loaded, limit, err);
    *results = ok && (loaded->file || loaded->journal) ? loaded : NULL;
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
    ks_journal_close(results->journal);
    ks_h5_close(results->file);
    ks_catalog_free(&results->catalog);
    for (size_t kind = 0; kind < KS_TEXT_COUNT; kind++)
        ks_buf_free(&results->row_texts[kind]);
    ks_arena_free(&results->row_arena);
    ks_arena_free(&results->arena);
    free(results->winners);
    free(results->places);
    free(results->offsets);
    free(results->models);
    free(results);
}
