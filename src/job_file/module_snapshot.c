/* embed/python/ksweep_modules.py imports from these names, so the two must look in the same way. */
#include "job_file/module_snapshot.h"

#include "base/file.h"
#include "job_file/header_snapshot.h"
#include "job_file/python_imports.h"
#include "language/languages.h"

#include <string.h>
#include <sys/stat.h>

#define PACKAGE_FILE "__init__.py"

/* A folder in which modules are looked for. */
typedef struct {
    const char *path;
    const char *prefix; /* of its files' names: "", or it ends with a slash */
} package;

typedef struct {
    package folder;
    const char *text;
} module;

typedef struct {
    ks_job_reader *r;
    const char *source_path;
    module *modules; /* the source, then those taken in */
    size_t count, capacity;
    size_t scanned; /* the place of the one whose imports are being followed */
} snapshot;

static void queue(snapshot *s, module item)
{
    s->modules = ks_arena_grow(s->r->scratch, s->modules, &s->capacity, s->count + 1, sizeof item);
    s->modules[s->count++] = item;
}

static const char *path_of(const snapshot *s, package folder, const char *name, const char *suffix)
{
    return ks_arena_format(s->r->scratch, "%s/%s%s", folder.path, name, suffix);
}

static bool has(const snapshot *s, package folder, const char *name, const char *suffix)
{
    return ks_file_exists(path_of(s, folder, name, suffix));
}

static bool has_folder(const snapshot *s, package folder, const char *name)
{
    struct stat status;
    return stat(path_of(s, folder, name, ""), &status) == 0 && S_ISDIR(status.st_mode);
}

/* As a file, or as a package that has one. */
static bool has_module(const snapshot *s, package folder, const char *name)
{
    return has(s, folder, name, "/" PACKAGE_FILE) || has(s, folder, name, ".py");
}

/* Does nothing if there is no such file. */
static bool take_file(snapshot *s, package folder, const char *file)
{
    ks_job_reader *r = s->r;
    const char *path = path_of(s, folder, file, "");
    const char *name = ks_arena_format(r->scratch, "%s%s", folder.prefix, file);
    /* A source that imports its own name means an installed module. */
    if (!ks_file_exists(path) || ks_has_header(r, name) ||
        (s->scanned == 0 && ks_same_file(path, s->source_path)))
        return true;
    const char *text = ks_text_read(r->arena, path, KS_MAX_SOURCE_BYTES, r->err);
    if (!text)
        return false;
    queue(s, (module){folder, text});
    return ks_add_module(r, (ks_file){ks_arena_strdup(r->arena, name), text, false});
}

/* Takes in one module of a folder, and moves into it if it is a package. Else the path is NULL. */
static bool enter(snapshot *s, package *folder, const char *name)
{
    package outer = *folder;
    *folder = (package){0};
    if (!has(s, outer, name, "/" PACKAGE_FILE) && has(s, outer, name, ".py"))
        return take_file(s, outer, ks_arena_format(s->r->scratch, "%s.py", name));
    if (!has_folder(s, outer, name))
        return true;
    *folder = (package){path_of(s, outer, name, ""),
                        ks_arena_format(s->r->scratch, "%s%s/", outer.prefix, name)};
    return take_file(s, *folder, PACKAGE_FILE);
}

static package parent_of(const snapshot *s, package folder)
{
    ks_arena *arena = s->r->scratch;
    const char *prefix = folder.prefix;
    const char *path = path_of(s, folder, "..", "");
    if (!prefix[0] || ks_has_suffix(prefix, "../"))
        return (package){path, ks_arena_format(arena, "%s../", prefix)};
    const char *slash = memrchr(prefix, '/', strlen(prefix) - 1);
    /* Not by `..`, which would lead elsewhere from a linked folder. */
    return (package){ks_folder_of(arena, folder.path),
                     ks_arena_copy(arena, prefix, slash ? (size_t)(slash + 1 - prefix) : 0)};
}

/* As in Python, a folder without a package's file counts only if nothing else has the name. */
static package root_for(const snapshot *s, const char *name)
{
    package bare = {0}, root = s->modules[0].folder;
    for (size_t i = 0; root.path; root.path = ks_include_dir(s->r, i++)) {
        if (has_module(s, root, name))
            return root;
        if (!bare.path && has_folder(s, root, name))
            bare = root;
    }
    return bare;
}

static bool take_exported(snapshot *s, package folder)
{
    ks_job_reader *r = s->r;
    if (!has(s, folder, PACKAGE_FILE, ""))
        return true;
    const char *text =
        ks_text_read(r->scratch, path_of(s, folder, PACKAGE_FILE, ""), KS_MAX_SOURCE_BYTES, r->err);
    ks_texts names = ks_python_imports(text ? text : "", r->scratch).exported;
    bool ok = text != NULL;
    for (size_t i = 0; ok && i < names.count; i++)
        ok = enter(s, &(package){folder.path, folder.prefix}, names.items[i]);
    return ok;
}

static bool take_name(snapshot *s, package folder, const char *name)
{
    if (has_module(s, folder, name) || has_folder(s, folder, name))
        return enter(s, &folder, name);
    /* The packages around the source are run only for a name that nothing else can give. */
    return take_file(s, folder, PACKAGE_FILE) && (*name != '*' || take_exported(s, folder));
}

static bool follow(snapshot *s, package folder, const ks_import *import)
{
    char *rest = import->path[0] ? ks_arena_strdup(s->r->scratch, import->path) : NULL;
    if (import->level == 0) {
        const char *top = ks_arena_copy(s->r->scratch, import->path, strcspn(import->path, "/"));
        /* The package of the language itself is loaded before any source, so none can hide it. */
        bool is_loaded = strcmp(top, ks_language_of_file(s->source_path)->name) == 0;
        folder = is_loaded ? (package){0} : root_for(s, top);
    }
    for (size_t i = 1; i < KS_MIN(import->level, KS_MAX_JOB_DEPTH); i++)
        folder = parent_of(s, folder);
    bool ok = true;
    while (ok && folder.path && rest)
        ok = enter(s, &folder, strsep(&rest, "/"));
    for (size_t i = 0; ok && folder.path && i < import->names.count; i++)
        ok = take_name(s, folder, import->names.items[i]);
    return ok;
}

bool ks_take_modules(ks_job_reader *r, const char *path, const char *text)
{
    snapshot s = {.r = r, .source_path = path};
    queue(&s, (module){{ks_folder_of(r->scratch, path), ""}, text});
    for (; s.scanned < s.count; s.scanned++) {
        module importer = s.modules[s.scanned];
        ks_imports imports = ks_python_imports(importer.text, r->scratch);
        for (size_t i = 0; i < imports.count; i++)
            if (!follow(&s, importer.folder, &imports.items[i]))
                return false;
    }
    return true;
}
