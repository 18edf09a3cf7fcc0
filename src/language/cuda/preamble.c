#include "language/cuda/preamble.h"

#include "base/file.h"
#include "cxx/scanner.h"
#include "variant/program.h"

#include <stdlib.h>
#include <string.h>

typedef enum { HEADER_OTHER, HEADER_STANDARD, HEADER_TOOLKIT } header_kind;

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
    for (ks_token hash = ks_scan(source); ks_token_spells(&hash, "#");) {
        ks_token word = ks_scan(hash.end);
        ks_token operand = ks_scan(word.end);
        size_t length = ks_token_spells(&word, "include") ? ks_header_name_length(&operand) : 0;
        if (length == 0)
            break;
        char *name = ks_copy(operand.at + 1, length);
        header_kind kind = kind_of(job, name, library);
        if (kind != HEADER_OTHER)
            ks_buf_printf(out, "#include <%s>\n", name);
        free(name);
        if (kind == HEADER_OTHER)
            break;
        worthwhile = kind == HEADER_TOOLKIT ? out->size : worthwhile;
        hash = ks_scan(operand.at + length + 2);
    }
    ks_buf_truncate(out, worthwhile);
    if (worthwhile)
        ks_buf_add_text(out, KS_HEADER_STOP);
}
