/* What a variant gives the compiler. */
#include "source/variant.h"

#include <string.h>

ks_key ks_variant_key(const ks_variant *variant, const ks_target *target)
{
    ks_buf facts = {0};
    ks_buf_add(&facts, &target->family, sizeof target->family);
    ks_buf_add(&facts, &variant->text->key, sizeof variant->text->key);
    ks_put_text(&facts, target->arch);
    ks_put_text(&facts, target->backend);
    ks_put_u32(&facts, (uint32_t)variant->entry_count);
    for (size_t i = 0; i < variant->entry_count; i++) {
        ks_put_text(&facts, variant->entries[i].name);
        ks_put_u8(&facts, variant->entries[i].is_function);
        ks_put_u32(&facts, (uint32_t)variant->entries[i].argument_count);
    }
    ks_put_text(&facts, variant->settings.seen);
    ks_put_text(&facts, variant->settings.options);
    ks_put_u8(&facts, variant->text->wants_own_arch);
    ks_key key = ks_key_of(facts.data, facts.size);
    ks_buf_free(&facts);
    return key;
}

ks_program ks_shared_program(const ks_job *job, ks_arena *arena)
{
    const char **symbols = ks_arena_alloc(arena, job->symbol_count, sizeof *symbols);
    for (size_t i = 0; i < job->symbol_count; i++)
        symbols[i] = job->symbols[i].name;
    return (ks_program){.symbols = symbols,
                        .symbol_count = job->symbol_count,
                        .options = job->options,
                        .option_count = job->option_count,
                        .libraries = job->libraries,
                        .library_count = job->library_count,
                        .compiler = job->compiler,
                        .headers = job->headers,
                        .header_count = job->header_count,
                        .folders = job->open_folders,
                        .folder_count = job->open_folder_count};
}

static void add_tuned_options(const char *lines, ks_arena *arena, ks_program *program)
{
    const char **options =
        ks_arena_alloc(arena, program->option_count + strlen(lines), sizeof *options);
    for (size_t i = 0; i < program->option_count; i++)
        options[i] = program->options[i];
    for (char *rest = ks_arena_strdup(arena, lines); rest; program->tuned_option_count++)
        options[program->option_count++] = strsep(&rest, "\n");
    program->options = options;
}

void ks_variant_program(const ks_variant *variant, const ks_target *target, ks_buf *encoded)
{
    const ks_language *language = variant->text->kernel->language;
    ks_arena arena = {0};
    ks_buf source = {0};
    language->write(variant->text, variant->settings.seen, &source);
    ks_program program = ks_shared_program(variant->job, &arena);
    program.language = language->name;
    program.source = source.data;
    program.kernel = variant->settings.kernel;
    program.entries = variant->entries;
    program.entry_count = variant->entry_count;
    program.arch = target->arch;
    program.backend = target->backend;
    program.compiler = variant->text->compiler;
    program.wants_own_arch = variant->text->wants_own_arch;
    if (variant->settings.options)
        add_tuned_options(variant->settings.options, &arena, &program);
    ks_program_encode(encoded, &program);
    ks_buf_free(&source);
    ks_arena_free(&arena);
}
