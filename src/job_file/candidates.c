#include "job_file/candidates.h"

#include "base/file.h"
#include "base/map.h"
#include "job_file/reader.h"
#include "language/languages.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <jansson.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum { MAX_CANDIDATES = 1 << 22, LONGEST_ID = 1024 };

typedef struct {
    const char *file; /* in a folder, the name of its source; else NULL */
    uint64_t offset;  /* of its line */
    uint32_t length, line;
    ks_key content;
} entry;

struct ks_candidates {
    const char *path;
    const entry *entries;
    ks_scope scope; /* the constants */
};

/* A candidate as it lies on disk. */
typedef struct {
    ks_node place;
    const char *json;
    const char *source; /* of a candidate in a folder */
    ks_key content;
} record;

static const char *const own_keys[] = {"id",           "kernel",   "block",        "grid",
                                       "problem_size", "grid_div", "shared_bytes", "meta"};

static const char *stem_of(ks_arena *arena, const char *file)
{
    return ks_arena_copy(arena, file, (size_t)(strrchr(file, '.') - file));
}

static bool fetch_files(const char *folder, const entry *at, ks_arena *arena, record *out,
                        ks_error *err)
{
    const char *path = ks_path_in(arena, folder, at->file);
    const char *beside = ks_arena_format(arena, "%s.json", stem_of(arena, path));
    bool described = ks_file_exists(beside);
    *out = (record){.place = {.file = described ? beside : path, .line = 1}};
    if (!(out->source = ks_text_read(arena, path, KS_MAX_SOURCE_BYTES, err)) ||
        !(out->json = described ? ks_text_read(arena, beside, KS_MAX_JOB_BYTES, err) : "{}"))
        return false;
    out->json = ks_text_as_utf8(arena, out->json);
    const char *both = ks_arena_format(arena, "%s%s", out->json, out->source);
    out->content = ks_key_of(both, strlen(both));
    return true;
}

static bool take_line(const char *path, const entry *at, ks_bytes line, ks_arena *arena,
                      record *out, ks_error *err)
{
    *out = (record){.place = {.file = path, .line = at->line}};
    out->content = ks_key_of(line.data, line.size);
    out->json = ks_text_as_utf8(arena, ks_text_clean(arena, line, err));
    return out->json || ks_blame(err, &out->place);
}

static bool fetch_line(const char *path, const entry *at, ks_arena *arena, record *out,
                       ks_error *err)
{
    char *line = ks_alloc(at->length, 1);
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    bool ok = (fd >= 0 && ks_read_at(fd, line, at->length, at->offset)) ||
              ks_fail(err, KS_BAD_INPUT, "cannot read %s again: %s", path,
                      errno ? strerror(errno) : "it has changed since the job was loaded");
    if (fd >= 0)
        close(fd);
    ok = ok && take_line(path, at, (ks_bytes){line, at->length}, arena, out, err);
    free(line);
    return ok;
}

static bool read_source(ks_job_reader *r, const ks_node *map, const entry *at, const record *from,
                        ks_kernel *kernel)
{
    const ks_node *text = NULL;
    size_t text_count = 0;
    for (const ks_language *const *language = ks_languages; *language; language++) {
        const char *key = (*language)->candidate_key;
        if (key && ks_node_get(map, key)) {
            text = ks_node_get(map, key);
            text_count++;
            kernel->language = *language;
        }
    }
    ks_file *file = ks_arena_alloc(r->arena, 1, sizeof *file);
    kernel->sources = file;
    kernel->source_count = 1;
    if (at->file) {
        *file = (ks_file){.name = at->file, .text = from->source};
        kernel->language = ks_language_of_file(at->file);
        return !text || ks_fail_at(r->err, text, "the source is %s, so remove this key", at->file);
    }
    if (text_count != 1 || !ks_node_is_string(text))
        return ks_fail_at(r->err, map, "a candidate needs its text in either `source` or `ptx`");
    file->name = ks_arena_format(r->arena, "candidate%s", kernel->language->suffix);
    file->text = ks_text_clean(r->arena, (ks_bytes){text->text, strlen(text->text)}, r->err);
    return file->text || ks_blame(r->err, text);
}

/* Gives the candidate's id, or NULL. */
static const char *parse(const ks_job *job, const entry *at, const record *from, ks_arena *arena,
                         ks_kernel *kernel, ks_error *err)
{
    ks_job_reader r = {
        .arena = arena, .scratch = arena, .err = err, .variant_scope = job->candidates->scope};
    const ks_node *map = ks_json_parse(arena, from->place.file, from->place.line, from->json, err);
    const char *id = at->file ? stem_of(arena, at->file) : "";
    *kernel = job->kernel;
    if (!map || !ks_field_map(&r, map, "a candidate", SIZE_MAX) ||
        !ks_field_text(&r, ks_node_get(map, "id"), "id", &id))
        return NULL;
    if (!id[0] || strlen(id) > LONGEST_ID || strpbrk(id, "\r\n")) {
        ks_node_error(err, map, "a candidate needs an `id`: one line of 1 to %d bytes", LONGEST_ID);
        return NULL;
    }
    return read_source(&r, map, at, from, kernel) && ks_read_plain_call(&r, map, kernel) &&
                   ks_check_call(&r, map, kernel, "this candidate")
               ? id
               : NULL;
}

static const char *collect_meta(ks_arena *arena, const char *text)
{
    json_t *meta = json_loads(text, 0, NULL);
    json_t *own = json_incref(json_object_get(meta, "meta"));
    for (size_t i = 0; i < KS_COUNT(own_keys); i++)
        json_object_del(meta, own_keys[i]);
    for (size_t i = 0; ks_languages[i]; i++)
        if (ks_languages[i]->candidate_key)
            json_object_del(meta, ks_languages[i]->candidate_key);
    if (json_is_object(own))
        json_object_update(meta, own);
    else if (own && !json_is_null(own))
        json_object_set(meta, "meta", own);
    char *dumped = json_object_size(meta) ? json_dumps(meta, JSON_COMPACT) : NULL;
    const char *copy = ks_arena_strdup(arena, dumped ? dumped : "");
    free(dumped);
    json_decref(own);
    json_decref(meta);
    return copy;
}

static ks_key kernel_key(const ks_kernel *kernel, ks_arena *arena)
{
    const ks_launch_rule *launch = &kernel->launch;
    const ks_rule *const axes[] = {launch->block, launch->grid, launch->problem_size,
                                   launch->grid_div};
    ks_buf bytes = {0};
    ks_put_u8(&bytes, kernel->language->number);
    ks_put_text(&bytes, ks_text_as_utf8(arena, kernel->sources[0].text));
    ks_put_text(&bytes, kernel->name);
    for (size_t i = 0; i <= 3 * KS_COUNT(axes); i++) {
        ks_rule rule = i < 3 * KS_COUNT(axes) ? axes[i / 3][i % 3] : launch->shared_bytes;
        ks_put_text(&bytes, rule.expr ? ks_expr_text(rule.expr) : "");
    }
    ks_key key = ks_key_of(bytes.data, bytes.size);
    ks_buf_free(&bytes);
    return key;
}

bool ks_candidate_read(const ks_job *job, size_t index, ks_arena *arena, ks_candidate *candidate,
                       ks_error *err)
{
    const entry *at = &job->candidates->entries[index];
    record from;
    if (!(at->file ? fetch_files : fetch_line)(job->candidates->path, at, arena, &from, err))
        return false;
    if (!ks_key_equal(from.content, at->content))
        return ks_fail_at(err, &from.place,
                          "this candidate has changed since the job was loaded; "
                          "during a sweep, only add to the end");
    if (!parse(job, at, &from, arena, &candidate->kernel, err))
        return false;
    candidate->meta = collect_meta(arena, from.json);
    candidate->key = kernel_key(&candidate->kernel, arena);
    return true;
}

/* The index, while it is being built. */
typedef struct {
    ks_job_reader *r;
    entry *entries;
    ks_value *ids;
    size_t count, entry_capacity, id_capacity;
    ks_map seen; /* id -> entry */
    ks_arena scratch;
} indexer;

static bool add_entry(indexer *x, entry at, const record *from)
{
    ks_error *err = x->r->err;
    ks_kernel kernel;
    const char *id = parse(x->r->job, &at, from, &x->scratch, &kernel, err);
    if (!id)
        return false;
    uint64_t twin = ks_map_put(&x->seen, ks_key_of(id, strlen(id)), x->count);
    if (twin < x->count && at.file)
        return ks_fail_at(err, &from->place, "the id '%s' is that of %s too; rename one", id,
                          x->entries[twin].file);
    if (twin < x->count)
        return ks_fail_at(err, &from->place,
                          "the id '%s' is given twice, first on line %u; rename one", id,
                          x->entries[twin].line);
    if (x->count == MAX_CANDIDATES)
        return ks_fail_at(err, &from->place, "the limit is %d candidates; split the set",
                          MAX_CANDIDATES);
    x->entries = ks_grow(x->entries, &x->entry_capacity, x->count + 1, sizeof at);
    x->ids = ks_grow(x->ids, &x->id_capacity, x->count + 1, sizeof *x->ids);
    at.content = from->content;
    x->entries[x->count] = at;
    x->ids[x->count++] = ks_string(ks_arena_strdup(x->r->arena, id));
    return true;
}

/* Stops one byte past the limit. Returns false at the end of the file. */
static bool next_line(FILE *file, char *line, uint32_t *length)
{
    int c = 0;
    *length = 0;
    while (*length <= KS_MAX_SOURCE_BYTES && (c = getc_unlocked(file)) != EOF && c != '\n')
        line[(*length)++] = (char)c;
    return c != EOF || *length > 0;
}

static bool index_lines(indexer *x, const char *path)
{
    ks_error *err = x->r->err;
    FILE *file = fopen(path, "rbe");
    if (!file)
        return ks_fail(err, KS_BAD_INPUT, "cannot read %s: %s", path, strerror(errno));
    char *line = ks_alloc(KS_MAX_SOURCE_BYTES + 1, 1);
    bool ok = true;
    for (entry at = {.line = 1}; ok && next_line(file, line, &at.length); at.line++) {
        record from;
        ks_arena_reset(&x->scratch);
        ok = take_line(path, &at, (ks_bytes){line, at.length}, &x->scratch, &from, err);
        if (ok && at.length > KS_MAX_SOURCE_BYTES)
            ok = ks_fail_at(err, &from.place, "the line is over the limit of %d bytes",
                            KS_MAX_SOURCE_BYTES);
        if (ok && from.json[strspn(from.json, " \t\n")])
            ok = add_entry(x, at, &from);
        at.offset += at.length + 1;
    }
    if (ok && ferror(file))
        ok = ks_fail(err, KS_BAD_INPUT, "cannot read %s: %s", path, strerror(errno));
    free(line);
    fclose(file);
    return ok;
}

static int is_candidate_file(const struct dirent *file)
{
    const ks_language *language = ks_language_of_file(file->d_name);
    return file->d_name[0] != '.' && language->candidate_key &&
           ks_has_suffix(file->d_name, language->suffix);
}

/* Not alphasort: every rank must find the same order, whatever its locale. */
static int by_name(const struct dirent **a, const struct dirent **b)
{
    return strcmp((*a)->d_name, (*b)->d_name);
}

static bool index_folder(indexer *x, const char *path)
{
    struct dirent **files = NULL;
    int count = scandir(path, &files, is_candidate_file, by_name);
    bool ok =
        count >= 0 || ks_fail(x->r->err, KS_BAD_INPUT, "cannot read %s: %s", path, strerror(errno));
    for (int i = 0; i < count; i++) {
        entry at = {.file = ks_arena_strdup(x->r->arena, files[i]->d_name)};
        record from;
        ks_arena_reset(&x->scratch);
        ok = ok && fetch_files(path, &at, &x->scratch, &from, x->r->err) && add_entry(x, at, &from);
        free(files[i]);
    }
    free(files);
    return ok;
}

bool ks_read_candidates(ks_job_reader *r, ks_value *ids)
{
    const ks_node *node = ks_node_get(r->root, "candidates");
    ks_candidates *set = ks_arena_alloc(r->arena, 1, sizeof *set);
    set->scope = r->constant_scope;
    r->job->candidates = set;
    if (!ks_field_path(r, node, "candidates", &set->path))
        return false;
    const ks_node *rival =
        ks_node_get(r->root, ks_node_get(r->root, "source") ? "source" : "params");
    if (rival)
        return ks_fail_at(r->err, rival,
                          "candidates take the place of `source` and `params`; remove "
                          "this (a reference has its own `source`, under `verify`)");
    if (!ks_read_call(r, r->root, &r->job->kernel))
        return false;
    struct stat status;
    if (stat(set->path, &status) != 0 || !(S_ISDIR(status.st_mode) || S_ISREG(status.st_mode)))
        return ks_fail_at(r->err, node,
                          "there is no file or folder %s; paths start at the job file", set->path);
    bool is_folder = S_ISDIR(status.st_mode);
    r->candidate_folder = is_folder ? set->path : ks_folder_of(r->arena, set->path);
    indexer x = {.r = r};
    bool ok = (is_folder ? index_folder : index_lines)(&x, set->path) &&
              (x.count > 0 || ks_fail_at(r->err, node, "%s holds no candidates%s", set->path,
                                         is_folder ? " (.cu or .ptx files)" : ""));
    if (ok) {
        set->entries = ks_arena_copy(r->arena, x.entries, x.count * sizeof *x.entries);
        *ids = ks_list(ks_arena_copy(r->arena, x.ids, x.count * sizeof *x.ids), x.count);
    }
    free(x.entries);
    free(x.ids);
    ks_map_free(&x.seen);
    ks_arena_free(&x.scratch);
    return ok;
}
