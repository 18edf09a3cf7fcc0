/* NVRTC finds a header in memory only by the exact text between the quotes, whichever file asks.
 * So each file gets one name, with no `..` in it, and an #include that spells it otherwise is
 * rewritten. The names come from the spellings alone, never from where the job lies. */
#include "job_file/header_snapshot.h"

#include "base/embedded.h"
#include "base/file.h"
#include "cxx/scanner.h"
#include "language/cuda/needs.h"
#include "language/cuda/overrides.h"

#include <string.h>

enum { MAX_HEADERS = 4096, MAX_HEADER_BYTES = 64 << 20 };

#define STANDARD_FOLDER "std/"

typedef struct {
    ks_file file;
    const char *folder;    /* where its own includes are looked for first; NULL for a stand-in */
    const char *real_path; /* NULL for a stand-in */
    bool is_module;        /* of Python, so it has no includes or macros */
} header;

struct ks_header_set {
    header items[MAX_HEADERS];
    const char *const *include_dirs;
    size_t count, scanned, bytes, include_dir_count;
    ks_texts open_folders;
    ks_texts macros, macro_users; /* that name what to include, and the file of each #include */
    const char *computed;         /* the first of those files that may mean one of the user's */
};

static const header *find_name(const struct ks_header_set *set, const char *name)
{
    for (size_t i = 0; i < set->count; i++)
        if (strcmp(set->items[i].file.name, name) == 0)
            return &set->items[i];
    return NULL;
}

static const char *standard_text(ks_job_reader *r, const char *name)
{
    return ks_embedded(ks_arena_format(r->scratch, STANDARD_FOLDER "%s", name));
}

static bool add(ks_job_reader *r, header item)
{
    struct ks_header_set *set = r->headers;
    set->bytes += strlen(item.file.text);
    if (set->count == MAX_HEADERS || set->bytes > MAX_HEADER_BYTES)
        return ks_fail(r->err, KS_BAD_INPUT,
                       "the headers are over the limit of %d files or %d bytes", MAX_HEADERS,
                       MAX_HEADER_BYTES);
    set->items[set->count++] = item;
    return true;
}

static bool add_standard(ks_job_reader *r, const char *name)
{
    const char *text = standard_text(r, name);
    return !text || find_name(r->headers, name) ||
           add(r, (header){.file = {ks_arena_strdup(r->arena, name), text, true}});
}

/* Resolves . and .., drops those that lead outside, and makes the name one of a kind. */
static const char *new_name(ks_job_reader *r, const char *path)
{
    char *plain = ks_arena_alloc(r->arena, strlen(path) + 1, 1);
    size_t size = 0;
    for (const char *at = path; *(at += strspn(at, "/")); at += strcspn(at, "/")) {
        size_t length = strcspn(at, "/");
        if (length == 2 && strncmp(at, "..", 2) == 0) {
            const char *slash = memrchr(plain, '/', size);
            size = slash ? (size_t)(slash - plain) : 0;
        } else if (length != 1 || *at != '.') {
            if (size > 0)
                plain[size++] = '/';
            memcpy(plain + size, at, length);
            size += length;
        }
    }
    plain[size] = '\0';
    const char *name = plain;
    for (int copy = 2; find_name(r->headers, name) || standard_text(r, name); copy++)
        name = ks_arena_format(r->arena, "%d/%s", copy, plain);
    return name;
}

/* Gives the name of the file at path, taking it in under a name like `wanted` if it is new. */
static bool add_file(ks_job_reader *r, const char *path, const char *wanted, const char **name)
{
    const char *real_path = ks_real_path(r->scratch, path);
    for (size_t i = 0; i < r->headers->count; i++) {
        const header *known = &r->headers->items[i];
        if (known->real_path && strcmp(known->real_path, real_path) == 0) {
            *name = known->file.name;
            return true;
        }
    }
    const char *text = ks_text_read(r->scratch, path, KS_MAX_SOURCE_BYTES, r->err);
    *name = new_name(r, wanted);
    return text &&
           add(r, (header){{*name, text, false}, ks_folder_of(r->arena, path), real_path, false});
}

/* Gives the name under which NVRTC will find it: the spelling itself unless the file is ours. */
static bool resolve(ks_job_reader *r, const header *from, const char *spelt, bool quoted,
                    const char **name)
{
    *name = spelt;
    if (!from->folder || (!quoted && standard_text(r, spelt)))
        return add_standard(r, spelt);
    const char *beside = ks_path_in(r->scratch, from->folder, spelt);
    const char *beside_name =
        ks_path_in(r->scratch, ks_folder_of(r->scratch, from->file.name), spelt);
    if (quoted && ks_file_exists(beside))
        return add_file(r, beside, beside_name, name);
    for (size_t i = 0; i < r->headers->include_dir_count; i++) {
        const char *path = ks_path_in(r->scratch, r->headers->include_dirs[i], spelt);
        if (ks_file_exists(path))
            return add_file(r, path, spelt, name);
    }
    /* <name> finds a file beside a source, as if its folder were given with -I. */
    bool is_program = ks_is_system_header(spelt) && !strchr(spelt, '.'); /* random, of random.cu */
    if (!from->real_path && !is_program && ks_file_exists(beside))
        return add_file(r, beside, spelt, name);
    return add_standard(r, spelt);
}

/* The operand of the next #include or __has_include, or the end. */
static ks_token next_operand(const char *at)
{
    ks_token token = ks_scan(at);
    while (token.kind != KS_TOKEN_END) {
        ks_token next = ks_scan(token.end);
        if ((ks_token_spells(&token, "#") && ks_token_spells(&next, "include")) ||
            (ks_token_spells(&token, "__has_include") && ks_token_spells(&next, "(")))
            return ks_scan(next.end);
        token = next;
    }
    return token;
}

static bool scan(ks_job_reader *r, header *file)
{
    ks_buf out = {0};
    const char *copied = file->file.text;
    bool ok = true;
    for (ks_token t = next_operand(copied); ok && t.kind != KS_TOKEN_END; t = next_operand(t.end)) {
        if (t.kind == KS_TOKEN_NAME && file->folder) {
            ks_texts_add(r->scratch, &r->headers->macros,
                         ks_arena_copy(r->scratch, t.at, (size_t)(t.end - t.at)));
            ks_texts_add(r->scratch, &r->headers->macro_users, file->file.name);
        }
        size_t length = ks_header_name_length(&t);
        if (length == 0)
            continue;
        const char *name = NULL;
        ok = resolve(r, file, ks_arena_copy(r->scratch, t.at + 1, length), *t.at == '"', &name);
        ks_buf_add(&out, copied, (size_t)(t.at + 1 - copied));
        ks_buf_add_text(&out, name);
        copied = t.at + 1 + length;
        t.end = copied + 1;
    }
    ks_buf_add_text(&out, copied);
    file->file.text = ks_buf_keep(&out, r->arena);
    return ok;
}

/* Counts the macro's definitions in a text, and those like `#define STD(x) <cuda/std/x>`. */
static void count_definitions(const char *text, const char *macro, size_t *all, size_t *toolkits)
{
    for (const char *at = text; (at = strstr(at, "define")); at++) {
        ks_token t = ks_scan(at + strlen("define"));
        if (!ks_token_spells(&t, macro))
            continue;
        for (bool has_params = *t.end == '('; has_params && *t.at != ')' && ks_scan_next(&t);)
            continue;
        ++*all;
        *toolkits += strncmp(ks_scan(t.end).at, "<cuda/", strlen("<cuda/")) == 0;
    }
}

/* CUTLASS names libcu++'s headers so. Those are not the job's, so it still has all its own. */
static bool names_toolkit_header(const struct ks_header_set *set, const char *source,
                                 const char *macro)
{
    size_t all = 0, toolkits = 0;
    count_definitions(source, macro, &all, &toolkits);
    for (size_t i = 0; i < set->count; i++)
        count_definitions(set->items[i].file.text, macro, &all, &toolkits);
    return all > 0 && toolkits == all;
}

static bool scan_new_headers(ks_job_reader *r, const char *source)
{
    struct ks_header_set *set = r->headers;
    for (; set->scanned < set->count; set->scanned++)
        if (!set->items[set->scanned].is_module && !scan(r, &set->items[set->scanned]))
            return false;
    const char *const *macros = set->macros.items;
    for (size_t i = 0; !set->computed && i < set->macros.count; i++)
        if (ks_name_index(macros[i], macros, i) == i &&
            !names_toolkit_header(set, source, macros[i]))
            set->computed = set->macro_users.items[i];
    set->macros.count = set->macro_users.count = 0;
    return true;
}

void ks_start_headers(ks_job_reader *r, const char *const *include_dirs, size_t count)
{
    r->headers = ks_arena_alloc(r->scratch, 1, sizeof *r->headers);
    r->headers->include_dirs = include_dirs;
    r->headers->include_dir_count = count;
}

bool ks_pre_include(ks_job_reader *r, const char *spelt, const char **name)
{
    return resolve(r, &(header){.file.name = "job", .folder = r->folder}, spelt, true, name);
}

bool ks_read_cuda_source(ks_job_reader *r, const char *path, ks_file *source)
{
    header file = {
        .file = {.name = ks_path_name(path),
                 .text = ks_text_read(r->scratch, path, KS_MAX_SOURCE_BYTES, r->err)},
        .folder = ks_folder_of(r->arena, path),
    };
    if (!file.file.text || !scan(r, &file) || !scan_new_headers(r, file.file.text))
        return false;
    if (r->headers->computed)
        ks_open_folder(r, file.folder);
    *source = file.file;
    return true;
}

const char *ks_include_dir(const ks_job_reader *r, size_t index)
{
    return index < r->headers->include_dir_count ? r->headers->include_dirs[index] : NULL;
}

bool ks_has_header(const ks_job_reader *r, const char *name)
{
    return find_name(r->headers, name) != NULL;
}

bool ks_add_module(ks_job_reader *r, ks_file module)
{
    return add(r, (header){.file = module, .is_module = true});
}

void ks_open_folder(ks_job_reader *r, const char *folder)
{
    ks_texts *folders = &r->headers->open_folders;
    if (ks_name_index(folder, folders->items, folders->count) == folders->count)
        ks_texts_add(r->arena, folders, folder);
}

static bool add_all_standard(ks_job_reader *r)
{
    size_t prefix = strlen(STANDARD_FOLDER);
    for (const ks_embedded_file *file = ks_embedded_files; file->name; file++)
        if (strncmp(file->name, STANDARD_FOLDER, prefix) == 0 &&
            !add_standard(r, file->name + prefix))
            return false;
    return true;
}

/* The sources lose their own definitions as a variant's text is written; headers are shared. */
static void override_macros(ks_job_reader *r, ks_file *file)
{
    const ks_job *job = r->job;
    for (size_t i = 0; i < job->param_count; i++)
        if (job->params[i].define)
            file->text = ks_without_define(job, file->text, job->params[i].name, r->arena);
    for (size_t i = 0; i < job->define_count; i++)
        file->text = ks_without_define(job, file->text, job->defines[i].name, r->arena);
}

bool ks_finish_headers(ks_job_reader *r)
{
    struct ks_header_set *set = r->headers;
    bool open = set->open_folders.count > 0;
    if ((open && !add_all_standard(r)) || !scan_new_headers(r, ""))
        return ks_blame(r->err, r->root);
    for (size_t i = 0; open && i < set->include_dir_count; i++)
        ks_open_folder(r, set->include_dirs[i]);
    if (set->computed)
        ks_reader_warn(r, r->root,
                       "a macro names a file that %s includes; that file is not stored with the "
                       "results, and a resume will not notice if it changes",
                       set->computed);
    ks_file *files = ks_arena_alloc(r->arena, set->count, sizeof *files);
    for (size_t i = 0; i < set->count; i++) {
        files[i] = set->items[i].file;
        if (!files[i].standard && !set->items[i].is_module && !r->job->candidates)
            override_macros(r, &files[i]);
    }
    r->job->headers = files;
    r->job->header_count = set->count;
    r->job->open_folders = set->open_folders.items;
    r->job->open_folder_count = set->open_folders.count;
    return true;
}
