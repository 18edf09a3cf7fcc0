/* PTX as a source. Nothing compiles it before the driver does, as it loads it. */
#include "language/kernel_name.h"
#include "language/ptx_facts.h"

#include <string.h>

static bool settle(const ks_source_template *text, const ks_value *slots, const ks_launch *launch,
                   ks_arena *arena, ks_settings *settings, ks_error *err)
{
    (void)launch, (void)err;
    *settings = (ks_settings){.kernel = ks_kernel_name(text, slots, arena), .all = "", .seen = ""};
    return true;
}

static void write_source(const ks_source_template *text, const char *settings, ks_buf *out)
{
    (void)settings;
    ks_buf_add_text(out, text->kernel->sources[0].text);
}

static bool compile(const ks_program *program, const char *scratch, ks_build *build)
{
    (void)scratch;
    size_t count = ks_entry_count(program);
    for (size_t i = 0; i < count; i++) {
        ks_entry entry = ks_entry_at(program, i);
        ks_buf_add_text(&build->entry, i ? "\n" : "");
        if (entry.is_function ||
            !ks_ptx_find_entry(program->source, entry.name, count == 1, &build->entry)) {
            ks_buf_printf(&build->log, "the PTX has no %s '%s'",
                          entry.is_function ? "host function" : "entry", entry.name);
            return false;
        }
    }
    ks_buf_add_text(&build->ptx, program->source);
    ks_buf_add(&build->binary, program->source, strlen(program->source) + 1);
    return true;
}

const ks_language ks_ptx_language = {
    .name = "ptx",
    .number = 1,
    .suffix = ".ptx",
    .candidate_key = "ptx",
    .is_assembly = true,
    .settle = settle,
    .write = write_source,
    .compile = compile,
    .title = "PTX",
    .fence = "ptx",
    .reading_note = "",
};
