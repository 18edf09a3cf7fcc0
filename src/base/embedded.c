#include "base/embedded.h"

#include <string.h>

const char *ks_embedded(const char *name)
{
    for (const ks_embedded_file *file = ks_embedded_files; file->name; file++)
        if (strcmp(file->name, name) == 0)
            return file->text;
    return NULL;
}
