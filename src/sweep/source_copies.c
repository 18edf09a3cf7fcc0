#include "sweep/source_copies.h"

#include "base/file.h"
#include "base/map.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#define FILE_START "#line 1 \""

typedef struct {
    char *folder; /* absolute */
    ks_map names;
    ks_arena *arena;
} copier;

/* Only the last part of a stored name is used, so that no copy can land outside the folder. */
static const char *path_for(copier *c, const char *stored_name)
{
    char *plain = ks_arena_strdup(c->arena, ks_path_name(stored_name));
    for (char *at = plain; (at = strpbrk(at, "\"\\\n"));)
        *at = '_';
    const char *name = plain[strspn(plain, ".")] ? plain : "unnamed";
    for (int copy = 2; ks_map_put(&c->names, ks_key_of(name, strlen(name)), 0) != KS_ABSENT; copy++)
        name = ks_arena_format(c->arena, "%d-%s", copy, plain);
    return ks_arena_format(c->arena, "%s/%s", c->folder, name);
}

static bool copy_file(copier *c, const char *name, ks_bytes text, ks_buf *out, ks_error *err)
{
    const char *path = path_for(c, name);
    ks_buf_add_text(out, FILE_START);
    for (const char *at = path; *at; at++)
        ks_buf_printf(out, "%s%c", strchr("\"\\\n", *at) ? "\\" : "", *at == '\n' ? 'n' : *at);
    ks_buf_add_text(out, "\"\n");
    ks_buf_add(out, text.data, text.size);
    return ks_file_write(path, text, err);
}

/* The next line that starts a file, or the end. `at` starts a line. */
static const char *next_file(const char *at)
{
    if (strncmp(at, FILE_START, strlen(FILE_START)) == 0)
        return at;
    const char *found = strstr(at, "\n" FILE_START);
    return found ? found + 1 : at + strlen(at);
}

static bool copy_source(copier *c, ks_program *program, ks_error *err)
{
    ks_buf out = {0};
    const char *at = next_file(program->source);
    ks_buf_add(&out, program->source, (size_t)(at - program->source));
    bool ok = true;
    while (ok && *at) {
        at += strlen(FILE_START);
        const char *name = ks_arena_copy(c->arena, at, strcspn(at, "\"\n"));
        const char *text = strchrnul(at, '\n');
        text += *text == '\n';
        at = next_file(text);
        ok = copy_file(c, name, (ks_bytes){text, (size_t)(at - text)}, &out, err);
    }
    program->source = ks_buf_keep(&out, c->arena);
    return ok;
}

static bool copy_headers(copier *c, ks_program *program, ks_error *err)
{
    ks_file *headers = ks_arena_alloc(c->arena, program->header_count, sizeof *headers);
    bool ok = true;
    for (size_t i = 0; ok && i < program->header_count; i++) {
        ks_file *file = &headers[i];
        *file = program->headers[i];
        if (file->standard)
            continue;
        ks_buf out = {0};
        ok = copy_file(c, file->name, (ks_bytes){file->text, strlen(file->text)}, &out, err);
        file->text = ks_buf_keep(&out, c->arena);
    }
    program->headers = headers;
    return ok;
}

bool ks_copy_sources(ks_program *program, const char *folder, ks_arena *arena, ks_error *err)
{
    if (!ks_make_folders(folder, err))
        return false;
    copier c = {.folder = realpath(folder, NULL), .arena = arena};
    if (!c.folder)
        return ks_fail(err, KS_FAILED, "cannot use %s: %s", folder, strerror(errno));
    bool ok = copy_source(&c, program, err) && copy_headers(&c, program, err);
    ks_map_free(&c.names);
    free(c.folder);
    return ok;
}
