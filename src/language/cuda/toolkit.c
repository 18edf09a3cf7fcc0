#include "language/cuda/toolkit.h"

#include "base/file.h"
#include "base/memory.h"
#include "config.h"

#include <dlfcn.h>
#include <glob.h>
#include <stdlib.h>
#include <string.h>

static const char *const library_names[] = {"libnvrtc.so.13", "libnvrtc.so.12"};

static void *open_under(const char *root, ks_arena *arena)
{
    static const char *const folders[] = {"lib64", "lib"};
    void *library = NULL;
    for (size_t i = 0; root && !library && i < KS_COUNT(folders) * KS_COUNT(library_names); i++)
        library = dlopen(ks_arena_format(arena, "%s/%s/%s", root, folders[i % KS_COUNT(folders)],
                                         library_names[i / KS_COUNT(folders)]),
                         RTLD_LAZY);
    return library;
}

static void *open_library(ks_arena *arena, ks_error *err)
{
    const char *chosen = getenv("KSWEEP_NVRTC");
    bool is_chosen = chosen && chosen[0];
    void *library = dlopen(is_chosen ? chosen : KS_NVRTC_LIBRARY, RTLD_LAZY);
    if (!library && is_chosen) {
        ks_error_set(err, KS_FAILED, "cannot load KSWEEP_NVRTC: %s", dlerror());
        return NULL;
    }
    library = library ? library : open_under(getenv("CUDA_HOME"), arena);
    library = library ? library : open_under(getenv("CUDA_PATH"), arena);
    for (size_t i = 0; !library && i < KS_COUNT(library_names); i++)
        library = dlopen(library_names[i], RTLD_LAZY);
    library = library ? library : open_under("/usr/local/cuda", arena);
    if (!library)
        ks_error_set(err, KS_FAILED,
                     "cannot find NVRTC (libnvrtc.so.13 or .12): load your CUDA module, or set "
                     "CUDA_HOME to the toolkit or KSWEEP_NVRTC to the library");
    return library;
}

/* NVRTC opens its built-ins by name alone, which fails unless their folder is on the loader's
 * path or they are already loaded. */
static void open_builtins(const char *folder, ks_arena *arena)
{
    glob_t found;
    if (glob(ks_arena_format(arena, "%s/libnvrtc-builtins.so.*", folder), 0, NULL, &found) != 0)
        return;
    dlopen(found.gl_pathv[0], RTLD_LAZY);
    globfree(&found);
}

static void find_headers(ks_toolkit *toolkit, const char *folder, ks_arena *arena)
{
    const char *places[] = {ks_arena_format(arena, "%s/../include", folder), KS_CUDA_INCLUDE_DIR};
    for (size_t i = 0; i < KS_COUNT(places) && toolkit->include_folder_count == 0; i++) {
        if (!ks_file_exists(ks_arena_format(arena, "%s/cuda_fp16.h", places[i])))
            continue;
        char *include = realpath(places[i], NULL);
        if (!include)
            continue;
        toolkit->include_folders[toolkit->include_folder_count++] = include;
        if (ks_file_exists(ks_arena_format(arena, "%s/cccl/cuda/std/cstdint", include)))
            toolkit->include_folders[toolkit->include_folder_count++] =
                ks_format("%s/cccl", include);
    }
}

const ks_toolkit *ks_toolkit_load(ks_error *err)
{
    static ks_toolkit toolkit;
    if (toolkit.library)
        return &toolkit;
    ks_arena arena = {0};
    toolkit.library = open_library(&arena, err);
    Dl_info place;
    if (toolkit.library && dladdr(dlsym(toolkit.library, "nvrtcVersion"), &place) &&
        realpath(place.dli_fname, toolkit.path)) {
        char *folder = ks_path_folder(toolkit.path);
        open_builtins(folder, &arena);
        find_headers(&toolkit, folder, &arena);
        free(folder);
    }
    ks_arena_free(&arena);
    return toolkit.library ? &toolkit : NULL;
}
