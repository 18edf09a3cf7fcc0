#include "formats/export/with_modules.h"

const char *ks_with_modules(const ks_manifest *manifest, const char *source, ks_arena *arena)
{
    ks_buf text = {0};
    for (size_t i = 0; i < manifest->header_count; i++) {
        const ks_file *file = &manifest->headers[i];
        if (ks_file_is_python(file))
            ks_buf_printf(&text, "# File: %s\n%s\n", file->name, file->text);
    }
    if (text.size == 0)
        return source;
    ks_buf_printf(&text, "# The kernel's file\n%s", source);
    return ks_buf_keep(&text, arena);
}
