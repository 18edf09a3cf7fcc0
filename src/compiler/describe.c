#include "compiler/describe.h"

#include "compiler/entry_types.h"
#include "language/languages.h"
#include "language/ptx_facts.h"

#include <string.h>

static ks_text packed_options(const ks_program *program, const ks_build *raw, ks_arena *arena)
{
    const char *arch = ks_ptx_arch(ks_buf_text(&raw->ptx), arena);
    ks_buf lines = {0};
    ks_buf_printf(&lines, "-arch=%s", raw->arch[0] ? raw->arch : arch[0] ? arch : program->arch);
    for (size_t i = program->option_count - program->tuned_option_count; i < program->option_count;
         i++)
        ks_buf_printf(&lines, "\n%s", program->options[i]);
    return ks_text_of(ks_buf_keep(&lines, arena), arena);
}

static ks_compiled_entry *name_entries(size_t count, const ks_build *raw, ks_arena *arena)
{
    ks_compiled_entry *entries = ks_arena_alloc(arena, count, sizeof *entries);
    char *names = ks_arena_strdup(arena, ks_buf_text(&raw->entry));
    for (size_t i = 0; i < count; i++)
        entries[i] = (ks_compiled_entry){.mangled = names ? strsep(&names, "\n") : "",
                                         .static_shared_bytes = -1};
    return entries;
}

static void read_function(ks_reader *in, ks_arena *arena, ks_compiled_entry *entry)
{
    entry->param_count = ks_get_count(in, sizeof(uint32_t));
    uint32_t *sizes = ks_arena_alloc(arena, entry->param_count, sizeof *sizes);
    for (size_t i = 0; i < entry->param_count; i++)
        sizes[i] = ks_get_u32(in);
    entry->param_bytes = sizes;
}

static bool read_interface(const ks_program *program, const ks_build *raw,
                           ks_compiled_entry *entries, ks_arena *arena, ks_artifact *artifact)
{
    const char *ptx = ks_buf_text(&raw->ptx);
    ks_symbol_place *places = ks_arena_alloc(arena, program->symbol_count, sizeof *places);
    for (size_t i = 0; i < program->symbol_count; i++)
        places[i] = ks_ptx_find_symbol(ptx, program->symbols[i], arena);
    artifact->symbols = places;
    artifact->symbol_count = program->symbol_count;
    ks_reader function_params = ks_read(ks_buf_bytes(&raw->function_params));
    ks_reader function_types = ks_read(ks_buf_bytes(&raw->function_types));
    ks_declared_types *source = ks_declared_types_create(program, arena);
    for (size_t i = 0; i < ks_entry_count(program); i++) {
        ks_entry entry = ks_entry_at(program, i);
        if (entry.is_function) {
            read_function(&function_params, arena, &entries[i]);
            ks_take_listed_types(ks_get_text(&function_types), arena, &entries[i]);
        } else if (!ks_ptx_read_entry(ptx, arena, &entries[i])) {
            artifact->log = ks_arena_format(arena, "'%s' is not a __global__ function", entry.name);
            return false;
        } else if (ks_language_named(program->language)->is_cxx) {
            ks_find_kernel_types(source, entry.name, arena, &entries[i]);
        }
    }
    artifact->entries = entries;
    artifact->entry_count = ks_entry_count(program);
    return true;
}

bool ks_artifact_describe(const ks_program *program, const ks_build *raw, bool compiled,
                          ks_arena *arena, ks_artifact *artifact)
{
    size_t count = ks_entry_count(program);
    ks_compiled_entry *entries = name_entries(count, raw, arena);
    *artifact = ks_artifact_bare(KS_STATUS_COMPILE_ERROR, "");
    artifact->entry = count ? entries[0].mangled : "";
    artifact->needs = raw->needs;
    artifact->param_sources = ks_buf_bytes(&raw->param_sources);
    artifact->transient = raw->transient;
    artifact->stamp = raw->stamp;
    artifact->ptx = ks_text_of(ks_buf_text(&raw->ptx), arena);
    artifact->packed_entry = ks_text_of(artifact->entry, arena);
    artifact->packed_compiler = ks_text_of(raw->compiler, arena);
    artifact->packed_options = packed_options(program, raw, arena);
    ks_ptx_read_report(ks_buf_text(&raw->log), entries, count,
                       !count || ks_program_has_function(program), arena, artifact);
    artifact->log = ks_arena_copy(arena, artifact->log, strnlen(artifact->log, KS_MAX_LOG_BYTES));
    return compiled && read_interface(program, raw, entries, arena, artifact);
}
