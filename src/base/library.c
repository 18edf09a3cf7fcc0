#include "base/library.h"

#include "base/memory.h"

#include <dlfcn.h>
#include <stdlib.h>
#include <string.h>

void ks_library_bind(void *library, const char *name, void *member, const char **missing)
{
    void *function = dlsym(library, name);
    memcpy(member, &function, sizeof function);
    if (!function && missing)
        *missing = name;
}

/* With no root, the loader looks for them. */
static void *open_under(const char *root, const char *const *names)
{
    static const char *const folders[] = {"lib64", "lib", "extras/CUPTI/lib64"};
    void *library = NULL;
    for (; !library && *names; names++) {
        for (size_t i = 0; !library && i < (root ? KS_COUNT(folders) : 1); i++) {
            char *path = root ? ks_format("%s/%s/%s", root, folders[i], *names) : NULL;
            library = dlopen(path ? path : *names, RTLD_LAZY);
            free(path);
        }
    }
    return library;
}

void *ks_cuda_library_open(const char *title, const char *variable, const char *built,
                           const char *const *names, ks_error *err)
{
    const char *chosen = getenv(variable);
    bool is_chosen = chosen && chosen[0];
    void *library = dlopen(is_chosen ? chosen : built, RTLD_LAZY);
    if (!library && is_chosen) {
        ks_error_set(err, KS_FAILED, "cannot load %s: %s", variable, dlerror());
        return NULL;
    }
    const char *homes[] = {getenv("CUDA_HOME"), getenv("CUDA_PATH")};
    for (size_t i = 0; !library && i < KS_COUNT(homes); i++)
        library = homes[i] ? open_under(homes[i], names) : NULL;
    library = library ? library : open_under(NULL, names);
    library = library ? library : open_under("/usr/local/cuda", names);
    if (!library)
        ks_error_set(err, KS_FAILED,
                     "cannot find %s (%s or .12): load your CUDA module, or set CUDA_HOME to the "
                     "toolkit or %s to the library",
                     title, names[0], variable);
    return library;
}
