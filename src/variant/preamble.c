#include "variant/preamble.h"

#include "base/file.h"
#include "variant/program.h"

#include <stdlib.h>
#include <string.h>

typedef enum { HEADER_OTHER, HEADER_STANDARD, HEADER_TOOLKIT } header_kind;

static const char *skip_blanks_and_comments(const char *at)
{
    for (;;) {
        at += strspn(at, " \t\n");
        const char *closing = strncmp(at, "/*", 2) == 0 ? strstr(at + 2, "*/") : NULL;
        size_t line = strcspn(at, "\n");
        if (closing)
            at = closing + 2;
        else if (strncmp(at, "//", 2) == 0 && at[line - 1] != '\\')
            at += line;
        else
            return at;
    }
}

static header_kind kind_of(const ks_job *job, const char *name, ks_library library)
{
    for (size_t i = 0; i < job->header_count; i++)
        if (strcmp(job->headers[i].name, name) == 0)
            return job->headers[i].standard ? HEADER_STANDARD : HEADER_OTHER;
    bool found = false;
    for (size_t i = 0; !found && i < library.folder_count; i++) {
        char *path = ks_path_join(library.folders[i], name);
        found = ks_file_exists(path);
        free(path);
    }
    return found ? HEADER_TOOLKIT : HEADER_OTHER;
}

void ks_preamble_of(const ks_job *job, const char *source, ks_library library, ks_buf *out)
{
    size_t worthwhile = 0; /* our stand-ins alone are too small to pay */
    for (const char *at = source;;) {
        at = skip_blanks_and_comments(at);
        if (strncmp(at, "#include", strlen("#include")) != 0)
            break;
        at += strlen("#include");
        at += strspn(at, " \t");
        size_t length = *at == '<' || *at == '"' ? strcspn(at + 1, ">\"\n") : 0;
        char *name = ks_copy(at + (length > 0), length);
        header_kind kind = length && at[length + 1] ? kind_of(job, name, library) : HEADER_OTHER;
        if (kind != HEADER_OTHER)
            ks_buf_printf(out, "#include <%s>\n", name);
        free(name);
        if (kind == HEADER_OTHER)
            break;
        worthwhile = kind == HEADER_TOOLKIT ? out->size : worthwhile;
        at += length + 2;
    }
    ks_buf_truncate(out, worthwhile);
    if (worthwhile)
        ks_buf_add_text(out, KS_HEADER_STOP);
}
