#include "job_file/candidate_files.h"

#include "base/file.h"
#include "job_file/reader.h"
#include "language/languages.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static const char *stem_of(ks_arena *arena, const char *file)
{
    return ks_arena_copy(arena, file, (size_t)(strrchr(file, '.') - file));
}

static const char *json_beside(ks_arena *arena, const char *path)
{
    return ks_arena_format(arena, "%s.json", stem_of(arena, path));
}

const char *ks_candidate_description(const char *folder, const char *file, ks_arena *arena)
{
    const char *beside = json_beside(arena, ks_path_in(arena, folder, file));
    ks_error told_later;
    return ks_text_as_utf8(arena, ks_text_read(arena, beside, KS_MAX_JOB_BYTES, &told_later));
}

static bool fetch_files(const char *folder, const ks_candidate_place *at, ks_arena *arena,
                        ks_candidate_text *out, ks_error *err)
{
    const char *path = ks_path_in(arena, folder, at->file);
    const char *beside = json_beside(arena, path);
    bool described = ks_file_exists(beside);
    *out = (ks_candidate_text){.place = {.file = described ? beside : path, .line = 1},
                               .stem = stem_of(arena, at->file)};
    if (!(out->source = ks_text_read(arena, path, KS_MAX_SOURCE_BYTES, err)) ||
        !(out->json = described ? ks_text_read(arena, beside, KS_MAX_JOB_BYTES, err) : "{}"))
        return false;
    out->json = ks_text_as_utf8(arena, out->json);
    const char *both = ks_arena_format(arena, "%s%s", out->json, out->source);
    out->content = ks_key_of(both, strlen(both));
    return true;
}

static bool take_line(const char *path, const ks_candidate_place *at, ks_bytes line,
                      ks_arena *arena, ks_candidate_text *out, ks_error *err)
{
    *out = (ks_candidate_text){.place = {.file = path, .line = at->line}};
    out->content = ks_key_of(line.data, line.size);
    out->json = ks_text_as_utf8(arena, ks_text_clean(arena, line, err));
    return out->json || ks_blame(err, &out->place);
}

static bool fetch_line(const char *path, const ks_candidate_place *at, ks_arena *arena,
                       ks_candidate_text *out, ks_error *err)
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

bool ks_candidate_fetch(const char *path, const ks_candidate_place *at, const char *line,
                        ks_arena *arena, ks_candidate_text *text, ks_error *err)
{
    if (at->is_compiled) {
        *text = (ks_candidate_text){.json = "{\"model\": \"torch.compile\"}",
                                    .source = KS_COMPILED_SOURCE};
        return true;
    }
    return line ? take_line(path, at, (ks_bytes){line, at->length}, arena, text, err)
                : (at->file ? fetch_files : fetch_line)(path, at, arena, text, err);
}

/* Stops one byte past the limit. Returns false at the end of the file. */
static bool next_line(FILE *file, char **line, size_t *capacity, uint32_t *length)
{
    int c = 0;
    *length = 0;
    while (*length <= KS_MAX_SOURCE_BYTES && (c = getc_unlocked(file)) != EOF && c != '\n') {
        if (*length == *capacity)
            *line = ks_grow(*line, capacity, *capacity + 1, 1);
        (*line)[(*length)++] = (char)c;
    }
    return c != EOF || *length > 0;
}

static bool walk_lines(const char *path, ks_candidate_visitor visit, void *context, ks_error *err)
{
    FILE *file = fopen(path, "rbe");
    if (!file)
        return ks_fail(err, KS_BAD_INPUT, "cannot read %s: %s", path, strerror(errno));
    size_t capacity = 0;
    char *line = ks_grow(NULL, &capacity, 1, 1);
    bool ok = true;
    for (ks_candidate_place at = {.line = 1}; ok && next_line(file, &line, &capacity, &at.length);
         at.line++) {
        ok = at.length <= KS_MAX_SOURCE_BYTES
                 ? visit(context, at, line)
                 : ks_fail(err, KS_BAD_INPUT, "%s:%u: the line is over the limit of %d bytes", path,
                           at.line, KS_MAX_SOURCE_BYTES);
        at.offset += at.length + 1;
    }
    if (ok && ferror(file))
        ok = ks_fail(err, KS_BAD_INPUT, "cannot read %s: %s", path, strerror(errno));
    free(line);
    fclose(file);
    return ok;
}

bool ks_is_kernel_file(const char *name)
{
    const ks_language *language = ks_language_of_file(name);
    return language->candidate_key && ks_has_suffix(name, language->suffix);
}

bool ks_is_module_file(const char *name)
{
    return ks_has_suffix(name, ks_module_language()->suffix) && strncmp(name, "__", 2) != 0;
}

static int is_shown(const struct dirent *file)
{
    return file->d_name[0] != '.';
}

/* Not alphasort: every rank must find the same order, whatever its locale. */
static int by_name(const struct dirent **a, const struct dirent **b)
{
    return strcmp((*a)->d_name, (*b)->d_name);
}

static bool walk_folder(const char *path, ks_candidate_visitor visit, void *context, ks_error *err)
{
    struct dirent **files = NULL;
    int count = scandir(path, &files, is_shown, by_name);
    bool ok = count >= 0 || ks_fail(err, KS_BAD_INPUT, "cannot read %s: %s", path, strerror(errno));
    for (int i = 0; i < count; i++) {
        ok = ok && visit(context, (ks_candidate_place){.file = files[i]->d_name}, NULL);
        free(files[i]);
    }
    free(files);
    return ok;
}

bool ks_candidates_walk(const char *path, bool is_folder, ks_candidate_visitor visit, void *context,
                        ks_error *err)
{
    return (is_folder ? walk_folder : walk_lines)(path, visit, context, err);
}

const ks_node *ks_own_keys(const ks_node *candidate)
{
    const ks_node *own = ks_node_get(candidate, "ksweep");
    return own && own->kind == KS_NODE_MAP ? own : NULL;
}
