#include "language/cuda/toolkit.h"

#include "base/file.h"
#include "base/library.h"
#include "base/memory.h"
#include "config.h"

#include <dlfcn.h>
#include <glob.h>
#include <stdlib.h>
#include <string.h>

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
    toolkit.library =
        ks_cuda_library_open("NVRTC", "KSWEEP_NVRTC", KS_NVRTC_LIBRARY,
                             (const char *[]){"libnvrtc.so.13", "libnvrtc.so.12", NULL}, err);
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
