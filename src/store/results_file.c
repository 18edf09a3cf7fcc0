#include "store/results_file.h"

#include "base/file.h"
#include "store/catalog_h5.h"
#include "store/journal.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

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

bool ks_results_file_open(ks_results_file *file, const char *path, ks_error *err)
{
    bool exists = false;
    if (!starts_as_hdf5(path, &exists, err))
        return false;
    file->h5 = exists ? ks_h5_open(path) : NULL;
    return !exists || check_format(file->h5, path, err);
}

static const ks_schema *read_schema(ks_h5 *h5, ks_arena *arena)
{
    if (ks_h5_number(h5, "format_version") <= 1)
        return ks_version_1_schema();
    ks_h5_spec spec = ks_h5_spec_of(h5, KS_SCHEMA_PATH);
    if (spec.type != KS_H5_CHARS)
        ks_h5_reject(h5, KS_SCHEMA_PATH " is not a string");
    const char *text = ks_h5_read(h5, KS_SCHEMA_PATH, spec, arena, &(size_t){0});
    return ks_schema_parse(text ? text : "", arena);
}

bool ks_results_file_read(ks_results_file *file, ks_catalog *catalog, ks_error *err)
{
    ks_h5 *h5 = file->h5;
    ks_contents *contents = &catalog->contents;
    contents->complete = ks_h5_number(h5, "complete") == 1;
    file->journal_id = (uint64_t)ks_h5_number(h5, "journal_id");
    file->journal_bytes = (uint64_t)ks_h5_number(h5, "journal_bytes");
    file->schema = read_schema(h5, &catalog->arena);
    ks_catalog_read(h5, catalog, file->schema);
    if (!ks_h5_ok(h5, err))
        return false;
    file->variants = ks_variant_reader_open(h5, file->schema, &contents->manifest, &catalog->arena);
    file->launches = ks_launch_reader_open(h5, file->schema, &catalog->arena);
    file->texts = ks_text_reader_open(h5);
    contents->row_count = ks_variant_count(file->variants);
    const size_t *by_row = ks_finals_by_row(contents, &catalog->arena);
    for (size_t i = 0; i < contents->final_count; i++) {
        ks_final *final = (ks_final *)&contents->finals[by_row[i]];
        if ((uint64_t) final->row >= contents->row_count)
            ks_h5_reject(h5, "/finals points outside /variants");
        ks_row row;
        ks_variant_row(file->variants, (size_t) final->row, 0, &catalog->arena, &row);
        final->params = row.params;
    }
    file->contents = *contents;
    return ks_h5_ok(h5, err);
}

bool ks_results_file_row(const ks_results_file *file, size_t index, ks_column_set columns,
                         ks_arena *arena, ks_row *row, ks_error *err)
{
    ks_variant_row(file->variants, index, columns, arena, row);
    if (!ks_contents_admit(&file->contents, row))
        ks_h5_reject(file->h5, "row %zu does not fit the file's tables", index);
    return ks_h5_ok(file->h5, err);
}

void ks_results_file_text(const ks_results_file *file, size_t index, ks_text_kind kind, ks_buf *out)
{
    int64_t text = ks_variant_text(file->variants, index, kind);
    if (text >= 0)
        ks_text_reader_get(&file->texts, text, out);
}
