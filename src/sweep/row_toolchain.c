#include "sweep/row_toolchain.h"

#include "language/languages.h"

#include <string.h>

#define ARCH_OPTION "-arch="

char *ks_row_text(ks_results *results, size_t index, ks_text_kind kind, ks_arena *arena,
                  ks_error *err)
{
    ks_buf text = {0};
    bool ok = ks_results_text(results, index, kind, &text, err);
    char *kept = ks_buf_keep(&text, arena);
    return ok ? kept : NULL;
}

static const char *compiler_of_run(const ks_contents *contents, const ks_row *row, ks_arena *arena)
{
    const ks_language *language = ks_language_named(contents->manifest.language);
    const char *version = row->run < 0 ? "" : contents->runs[row->run].nvrtc_version;
    return language && language->is_cxx && version[0] && row->compile_ms > 0
               ? ks_arena_format(arena, "NVRTC %s", version)
               : "";
}

bool ks_row_toolchain_read(ks_results *results, size_t index, const ks_row *row, ks_arena *arena,
                           ks_row_toolchain *toolchain, ks_error *err)
{
    *toolchain =
        (ks_row_toolchain){.compiler = ks_row_text(results, index, KS_TEXT_COMPILER, arena, err),
                           .arch = row->arch > 0 ? ks_arena_format(arena, "sm_%d", row->arch) : ""};
    char *rest = ks_row_text(results, index, KS_TEXT_OPTIONS, arena, err);
    if (!toolchain->compiler || !rest)
        return false;
    if (!toolchain->compiler[0] && !rest[0])
        toolchain->compiler = compiler_of_run(ks_results_contents(results), row, arena);
    for (const char *line; (line = strsep(&rest, "\n"));) {
        if (strncmp(line, ARCH_OPTION, strlen(ARCH_OPTION)) == 0)
            toolchain->arch = line + strlen(ARCH_OPTION);
        else if (line[0])
            ks_texts_add(arena, &toolchain->tuned_options, line);
    }
    return true;
}
