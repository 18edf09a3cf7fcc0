/* Conditions are left for the compiler to decide. So a header is written wherever it is included,
 * unless it is for one use only and the compiler has surely had it already. */
#include "job_file/inline_headers.h"

#include "base/embedded.h"
#include "base/file.h"
#include "base/map.h"
#include "cxx/scanner.h"
#include "job_file/reader.h"
#include "language/cuda/needs.h"
#include "language/cuda/toolkit.h"

#include <stdlib.h>
#include <string.h>

typedef struct {
    const char *path, *name, *text;
    const char *guard; /* where the #ifndef that encloses it all starts, or NULL */
    bool has_pragma;   /* once */
    bool is_open, is_written;
    size_t branch; /* in which it was last written */
    size_t number;
} header;

typedef struct {
    const ks_header_places *places;
    const char *source_name;
    ks_map headers;   /* by real path */
    size_t *branches; /* a number for each branch of an #if that is open, after a 0 for none */
    size_t depth, capacity, branch_count;
    ks_buf out;
    ks_arena arena;
} inliner;

typedef struct {
    const char *at, *end; /* from its # to just after its last token */
    ks_token word, operand;
} directive;

/* Finds the first directive at or after *token, and leaves *token after it. */
static bool next_directive(ks_token *token, directive *found)
{
    while (token->kind != KS_TOKEN_END && !(token->starts_line && ks_token_spells(token, "#")))
        ks_scan_next(token);
    if (token->kind == KS_TOKEN_END)
        return false;
    ks_token word = ks_scan(token->end);
    word = word.starts_line ? *token : word;
    ks_token operand = ks_scan(word.end);
    *found = (directive){token->at, token->end, word, operand};
    if (ks_token_spells(&word, "include") && ks_header_name_length(&operand))
        token->end = operand.at + ks_header_name_length(&operand) + 2;
    do
        found->end = token->end;
    while (ks_scan_next(token) && !token->starts_line);
    return true;
}

static ks_token first_token(const char *text)
{
    ks_token token = ks_scan(text);
    token.starts_line = true;
    return token;
}

static bool opens_branch(const directive *d)
{
    return strncmp(d->word.at, "if", 2) == 0;
}

static bool is_pragma_once(const directive *d)
{
    return ks_token_spells(&d->word, "pragma") && ks_token_spells(&d->operand, "once");
}

static bool has_same_operand(const directive *a, const directive *b)
{
    size_t length = (size_t)(a->operand.end - a->operand.at);
    return (size_t)(b->operand.end - b->operand.at) == length &&
           memcmp(a->operand.at, b->operand.at, length) == 0;
}

static void find_guards(header *file)
{
    ks_token token = first_token(file->text);
    const char *start = token.at;
    directive first = {.operand = token};
    bool is_guarded = false;
    int depth = 0;
    size_t count = 0;
    for (directive d; next_directive(&token, &d); count++) {
        file->has_pragma |= is_pragma_once(&d) && depth <= is_guarded;
        if (count == 0) {
            first = d;
            is_guarded = d.at == start && ks_token_spells(&d.word, "ifndef");
        }
        depth += opens_branch(&d) - ks_token_spells(&d.word, "endif");
        if ((count == 1 && !(ks_token_spells(&d.word, "define") && has_same_operand(&first, &d))) ||
            (depth == 1 && strncmp(d.word.at, "el", 2) == 0) ||
            (depth == 0 && token.kind != KS_TOKEN_END))
            is_guarded = false;
    }
    file->guard = is_guarded ? first.at : NULL;
}

static const char *file_in(inliner *self, const char *folder, const char *name)
{
    const char *path = ks_path_in(&self->arena, folder, name);
    return ks_file_exists(path) ? path : NULL;
}

static bool is_installed(inliner *self, const char *name)
{
    ks_error told_by_the_compiler;
    const ks_toolkit *toolkit = ks_toolkit_load(&told_by_the_compiler);
    bool found = ks_is_system_header(name) || file_in(self, "/usr/include", name) ||
                 ks_embedded(ks_arena_format(&self->arena, "std/%s", name));
    for (size_t i = 0; !found && toolkit && i < toolkit->include_folder_count; i++)
        found = file_in(self, toolkit->include_folders[i], name);
    return found;
}

static const char *find_path(inliner *self, const header *from, const char *name, bool is_quoted)
{
    const ks_header_places *places = self->places;
    const char *path =
        is_quoted ? file_in(self, ks_folder_of(&self->arena, from->path), name) : NULL;
    for (size_t i = 0; !path && i < places->folder_count; i++)
        path = file_in(self, places->folders[i], name);
    if (path || !places->tree || is_installed(self, name))
        return path;
    const char *nearest = ks_file_tree_nearest(places->tree, name, self->source_name);
    return nearest ? ks_path_in(&self->arena, places->root, nearest) : NULL;
}

static header *add_header(inliner *self, const char *path, const char *name, const char *text)
{
    header *file = ks_arena_alloc(&self->arena, 1, sizeof *file);
    *file = (header){.path = path, .name = name, .text = text, .number = self->headers.count};
    find_guards(file);
    ks_map_put_pointer(&self->headers, ks_key_of(path, strlen(path)), file);
    return file;
}

static header *find_header(inliner *self, const header *from, const ks_token *operand)
{
    const char *name = ks_arena_copy(&self->arena, operand->at + 1, ks_header_name_length(operand));
    const char *path = name[0] && name[0] != '/'
                           ? find_path(self, from, name, operand->kind == KS_TOKEN_QUOTED)
                           : NULL;
    if (!path)
        return NULL;
    path = ks_real_path(&self->arena, path);
    header *known = ks_map_get_pointer(&self->headers, ks_key_of(path, strlen(path)));
    ks_error told_by_the_compiler;
    const char *text =
        known ? NULL : ks_text_read(&self->arena, path, KS_MAX_SOURCE_BYTES, &told_by_the_compiler);
    return text ? add_header(self, path, name, text) : known;
}

static void open_branch(inliner *self, size_t number)
{
    self->branches =
        ks_grow(self->branches, &self->capacity, self->depth + 1, sizeof *self->branches);
    self->branches[self->depth++] = number;
}

/* A guard is no branch: what it encloses is there afterwards, from this use or an earlier one. */
static void follow_branches(inliner *self, const header *file, const directive *d)
{
    bool turns = strncmp(d->word.at, "el", 2) == 0;
    if ((turns || ks_token_spells(&d->word, "endif")) && self->depth > 1)
        self->depth--;
    if (turns || opens_branch(d))
        open_branch(self,
                    d->at == file->guard ? self->branches[self->depth - 1] : ++self->branch_count);
}

static bool is_surely_there(const inliner *self, const header *file)
{
    bool found = false;
    for (size_t i = 0; file->is_written && i < self->depth; i++)
        found = found || self->branches[i] == file->branch;
    return found && (file->guard || file->has_pragma);
}

static void add_line_mark(inliner *self, const header *file, const char *at)
{
    size_t line = 1;
    for (const char *c = file->text; c < at; c++)
        line += *c == '\n';
    ks_buf_printf(&self->out, "\n#line %zu \"%.*s\"\n", line, (int)strcspn(file->name, "\"\\\n"),
                  file->name);
}

static void write_text(inliner *self, header *file);

static void write_header(inliner *self, header *file)
{
    if (file->has_pragma)
        ks_buf_printf(&self->out, "#ifndef KSWEEP_ONCE_%zu\n#define KSWEEP_ONCE_%zu", file->number,
                      file->number);
    add_line_mark(self, file, file->text);
    write_text(self, file);
    ks_buf_add_text(&self->out, file->has_pragma ? "\n\n#endif" : "\n");
}

static void write_text(inliner *self, header *file)
{
    file->is_open = file->is_written = true;
    file->branch = self->branches[self->depth - 1];
    const char *copied = file->text;
    ks_token token = first_token(copied);
    for (directive d; self->out.size <= KS_MAX_SOURCE_BYTES && next_directive(&token, &d);) {
        follow_branches(self, file, &d);
        header *inner =
            ks_token_spells(&d.word, "include") ? find_header(self, file, &d.operand) : NULL;
        if (!inner && !is_pragma_once(&d))
            continue;
        ks_buf_add(&self->out, copied, (size_t)(d.at - copied));
        copied = d.end;
        if (inner && !inner->is_open && !is_surely_there(self, inner)) {
            write_header(self, inner);
            add_line_mark(self, file, copied);
        }
    }
    ks_buf_add_text(&self->out, copied);
    file->is_open = false;
}

const char *ks_inline_headers(const ks_header_places *places, ks_file source, ks_arena *arena,
                              ks_error *err)
{
    inliner self = {.places = places, .source_name = source.name};
    const char *path =
        ks_real_path(&self.arena, ks_path_in(&self.arena, places->root, source.name));
    open_branch(&self, 0);
    write_text(&self, add_header(&self, path, source.name, source.text));
    bool fits = self.out.size <= KS_MAX_SOURCE_BYTES ||
                ks_fail(err, KS_BAD_INPUT, "%s: with its headers, it is over the limit of %d bytes",
                        source.name, KS_MAX_SOURCE_BYTES);
    const char *text = fits ? ks_arena_strdup(arena, ks_buf_text(&self.out)) : NULL;
    ks_buf_free(&self.out);
    ks_map_free(&self.headers);
    ks_arena_free(&self.arena);
    free(self.branches);
    return text;
}
