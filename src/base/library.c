#include "base/library.h"

#include <dlfcn.h>
#include <string.h>

void ks_library_bind(void *library, const char *name, void *member, const char **missing)
{
    void *function = dlsym(library, name);
    memcpy(member, &function, sizeof function);
    if (!function && missing)
        *missing = name;
}
