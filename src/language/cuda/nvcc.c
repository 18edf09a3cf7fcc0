#include "language/cuda/nvcc.h"

#include "base/embedded.h"
#include "base/file.h"
#include "base/hash.h"
#include "language/cuda/toolkit.h"
#include "process/child.h"

#include <glob.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define HOW_TO_GET                                                                                 \
    "load your CUDA module or install the CUDA toolkit (or run 'pip install nvidia-cuda-nvcc'), "  \
    "and put nvcc on PATH or name it in KSWEEP_NVCC"
#define SYSTEM_FOLDERS                                                                             \
    "/usr/local/lib:/usr/lib64:/usr/lib/x86_64-linux-gnu:/usr/lib/aarch64-linux-gnu:/usr/lib"

static const char *variable(const char *name)
{
    const char *value = getenv(name);
    return value ? value : "";
}

/* nvcc looks for its parts beside the name that starts it, so a link to it is followed. A link
 * to a program of another name, such as ccache, is not. */
static const char *program_at(const char *path, ks_arena *arena)
{
    char *real = ks_file_exists(path) && access(path, X_OK) == 0 ? realpath(path, NULL) : NULL;
    bool is_launcher =
        real && path[0] == '/' && strcmp(ks_path_name(real), ks_path_name(path)) != 0;
    const char *found = real ? ks_arena_strdup(arena, is_launcher ? path : real) : NULL;
    free(real);
    return found;
}

static const char *program_in(const char *folders, const char *name, ks_arena *arena)
{
    const char *found = NULL;
    char *rest = ks_arena_strdup(arena, folders);
    for (const char *folder; !found && (folder = strsep(&rest, ":"));)
        found = *folder ? program_at(ks_arena_format(arena, "%s/%s", folder, name), arena) : NULL;
    return found;
}

static const char *program_of_toolkit(const char *name, ks_arena *arena)
{
    ks_error ignored;
    const ks_toolkit *toolkit = ks_toolkit_load(&ignored);
    char *beside = toolkit ? ks_path_folder(toolkit->path) : ks_strdup("");
    const struct {
        const char *folders, *way;
    } places[] = {{beside, "../bin/"},
                  {beside, "../../../bin/"}, /* from targets/x86_64-linux/lib */
                  {variable("CUDA_HOME"), "bin/"},
                  {variable("CUDA_PATH"), "bin/"},
                  {variable("PATH"), ""}};
    const char *found = NULL;
    for (size_t i = 0; !found && i < KS_COUNT(places); i++)
        found = program_in(places[i].folders, ks_arena_format(arena, "%s%s", places[i].way, name),
                           arena);
    free(beside);
    return found;
}

static const char *locate(ks_arena *arena, ks_error *err)
{
    const char *chosen = variable("KSWEEP_NVCC");
    if (!*chosen) {
        ks_error_set(err, KS_FAILED, "cannot find nvcc; " HOW_TO_GET);
        return program_of_toolkit("nvcc", arena);
    }
    ks_error_set(err, KS_FAILED,
                 "cannot find nvcc: KSWEEP_NVCC is '%s', which is no program; " HOW_TO_GET, chosen);
    return strchr(chosen, '/') ? program_at(chosen, arena)
                               : program_in(variable("PATH"), chosen, arena);
}

const char *ks_toolkit_program(const char *name, ks_arena *arena)
{
    ks_error ignored;
    const char *nvcc = locate(arena, &ignored);
    char *beside = nvcc ? ks_path_folder(nvcc) : ks_strdup("");
    const char *found = program_in(beside, name, arena);
    free(beside);
    return found ? found : program_of_toolkit(name, arena);
}

/* What it prints, or NULL. */
static const char *ask(const char *const *argv, ks_arena *arena, ks_error *err)
{
    ks_buf output = {0};
    ks_child_end end;
    bool started = ks_child_run(&(ks_child_options){.argv = argv}, &output, &end, err);
    const char *answer = ks_buf_keep(&output, arena);
    if (started && !end.status && !end.signal)
        return answer;
    const char *complaint = strstr(answer, "nvcc fatal");
    if (started)
        ks_error_set(err, KS_FAILED,
                     "%s does not work (%.*s); it needs a host compiler, such as g++", argv[0],
                     (int)strcspn(complaint ? complaint : end.text, "\n"),
                     complaint ? complaint : end.text);
    return NULL;
}

static const char *text_after(const char *text, const char *mark, const char *ends, ks_arena *arena)
{
    const char *found = strstr(text, mark);
    const char *start = found ? found + strlen(mark) : "";
    return ks_arena_copy(arena, start, strcspn(start, ends));
}

/* From a line like `#$ LIBRARIES= "-L/a" "-L/b"`. */
static const char *folders_of(const char *plan, const char *name, const char *flag, ks_arena *arena)
{
    ks_buf folders = {0};
    const char *line = text_after(plan, name, "\n", arena);
    for (const char *at = line; (at = strstr(at, flag)); at += strlen(flag)) {
        bool is_quoted = at > line && at[-1] == '"';
        char *real = realpath(text_after(at, flag, is_quoted ? "\"" : " ", arena), NULL);
        if (real)
            ks_buf_printf(&folders, "%s%s", folders.size ? ":" : "", real);
        free(real);
    }
    return ks_buf_keep(&folders, arena);
}

static void read_plan(const char *plan, ks_arena *arena, ks_nvcc *nvcc)
{
    bool is_clang = strstr(plan, "--clang_version=");
    long number = strtol(
        text_after(plan, is_clang ? "--clang_version=" : "--gnu_version=", " ", arena), NULL, 10);
    nvcc->host_compiler = ks_arena_format(arena, "%s %ld.%ld.%ld", is_clang ? "clang" : "gcc",
                                          number / 10000, number / 100 % 100, number % 100);
    nvcc->include_folder =
        text_after(folders_of(plan, "#$ INCLUDES=", "-I", arena), "", ":", arena);
    nvcc->library_folders = folders_of(plan, "#$ LIBRARIES=", "-L", arena);
    const char *facts =
        ks_arena_format(arena, "%s\n%s\n%s\n%s\n%s\n%s", nvcc->version, nvcc->host_compiler,
                        nvcc->library_folders, variable("NVCC_PREPEND_FLAGS"),
                        variable("NVCC_APPEND_FLAGS"), ks_embedded("nvcc/function.h"));
    nvcc->stamp = ks_key_of(facts, strlen(facts)).high | 1;
}

static bool identify(ks_arena *arena, ks_nvcc *nvcc, ks_error *err)
{
    if (!(nvcc->path = locate(arena, err)))
        return false;
    const char *banner = ask((const char *[]){nvcc->path, "--version", NULL}, arena, err);
    if (!banner)
        return false;
    nvcc->version = text_after(banner, ", V", " \n", arena);
    long major = strtol(nvcc->version, NULL, 10);
    if (major < 12)
        return ks_fail(err, KS_FAILED, "%s is not nvcc 12 or later; " HOW_TO_GET, nvcc->path);
    nvcc->takes_seed = major >= 13;
    /* The commands that it would run name its host compiler and its folders. */
    const char *plan =
        ask((const char *[]){nvcc->path, "--dryrun", "-ptx", "-x", "cu", "/dev/null", NULL}, arena,
            err);
    if (plan)
        read_plan(plan, arena, nvcc);
    return plan != NULL;
}

const ks_nvcc *ks_nvcc_find(ks_error *err)
{
    static struct {
        bool asked, works;
        ks_nvcc nvcc;
        ks_error failure;
        ks_arena arena;
    } known;
    if (!known.asked)
        known.works = identify(&known.arena, &known.nvcc, &known.failure);
    known.asked = true;
    if (!known.works)
        *err = known.failure;
    return known.works ? &known.nvcc : NULL;
}

bool ks_nvcc_takes_option(const char *option)
{
    ks_error err;
    ks_arena arena = {0};
    const ks_nvcc *nvcc = ks_nvcc_find(&err);
    bool takes = nvcc && (ask((const char *[]){nvcc->path, "--dryrun", "-ptx", "-x", "cu",
                                               "/dev/null", option, NULL},
                              &arena, &err) ||
                          !strstr(err.message, "Unknown option"));
    ks_arena_free(&arena);
    return takes;
}

/* A toolkit from PyPI has libcublas.so.13, and no libcublas.so. */
static const char *library_at(const char *folder, const char *name, ks_arena *arena)
{
    const char *stem = ks_arena_format(arena, "%s/lib%s", folder, name);
    const char *path = ks_arena_format(arena, "%s.so", stem);
    glob_t found;
    if (!ks_file_exists(path) &&
        glob(ks_arena_format(arena, "%s.[0-9]*", path), 0, NULL, &found) == 0) {
        path = ks_arena_strdup(arena, found.gl_pathv[0]);
        globfree(&found);
    }
    path = ks_file_exists(path) ? path : ks_arena_format(arena, "%s.a", stem);
    return ks_file_exists(path) ? path : NULL;
}

const char *ks_library_in(const char *folders, const char *name, ks_arena *arena)
{
    const char *found = NULL;
    char *rest = ks_arena_strdup(arena, folders);
    for (const char *folder; !found && (folder = strsep(&rest, ":"));) {
        /* The toolkit has a stub for each of its libraries, but only the driver's are needed. */
        bool is_stubs = strcmp(ks_path_name(folder), "stubs") == 0;
        if (folder[0] == '/' &&
            (!is_stubs || strcmp(name, "cuda") == 0 || strcmp(name, "nvidia-ml") == 0))
            found = library_at(folder, name, arena);
    }
    return found;
}

const char *ks_nvcc_library(const ks_nvcc *nvcc, const char *name, ks_arena *arena)
{
    return ks_library_in(ks_arena_format(arena, "%s:%s/../lib:%s:%s:" SYSTEM_FOLDERS,
                                         nvcc->library_folders, nvcc->include_folder,
                                         variable("LIBRARY_PATH"), variable("LD_LIBRARY_PATH")),
                         name, arena);
}
