#include "variant/program.h"

#include <stdlib.h>
#include <string.h>

static void put_texts(ks_buf *out, const char *const *texts, size_t count)
{
    ks_put_u32(out, (uint32_t)count);
    for (size_t i = 0; i < count; i++)
        ks_put_text(out, texts[i]);
}

static const char *const *get_texts(ks_reader *in, ks_arena *arena, size_t *count)
{
    *count = ks_get_count(in, sizeof(uint32_t));
    const char **texts = ks_arena_alloc(arena, *count, sizeof *texts);
    for (size_t i = 0; i < *count; i++)
        texts[i] = ks_get_text(in);
    return texts;
}

void ks_program_encode(ks_buf *out, const ks_program *program)
{
    ks_put_text(out, program->language);
    ks_put_text(out, program->backend);
    ks_put_text(out, program->source);
    ks_put_text(out, program->kernel);
    ks_put_u32(out, (uint32_t)program->entry_count);
    for (size_t i = 0; i < program->entry_count; i++) {
        ks_put_text(out, program->entries[i].name);
        ks_put_u8(out, program->entries[i].is_function);
        ks_put_u32(out, (uint32_t)program->entries[i].argument_count);
    }
    ks_put_text(out, program->arch);
    ks_put_u8(out, (uint8_t)program->compiler);
    ks_put_u8(out, program->wants_own_arch);
    ks_put_u8(out, program->wants_cubin);
    ks_put_u32(out, (uint32_t)program->tuned_option_count);
    put_texts(out, program->libraries, program->library_count);
    put_texts(out, program->symbols, program->symbol_count);
    put_texts(out, program->options, program->option_count);
    put_texts(out, program->folders, program->folder_count);
    ks_put_u32(out, (uint32_t)program->header_count);
    for (size_t i = 0; i < program->header_count; i++) {
        ks_put_text(out, program->headers[i].name);
        ks_put_text(out, program->headers[i].text);
        ks_put_u8(out, program->headers[i].standard);
    }
}

void ks_program_decode(ks_reader *in, ks_arena *arena, ks_program *program)
{
    program->language = ks_get_text(in);
    program->backend = ks_get_text(in);
    program->source = ks_get_text(in);
    program->kernel = ks_get_text(in);
    program->entry_count = ks_get_count(in, sizeof(uint32_t));
    ks_entry *entries = ks_arena_alloc(arena, program->entry_count, sizeof *entries);
    for (size_t i = 0; i < program->entry_count; i++) {
        entries[i].name = ks_get_text(in);
        entries[i].is_function = ks_get_u8(in);
        entries[i].argument_count = ks_get_u32(in);
    }
    program->entries = entries;
    program->arch = ks_get_text(in);
    program->compiler = (ks_compiler_choice)ks_get_u8(in);
    program->wants_own_arch = ks_get_u8(in);
    program->wants_cubin = ks_get_u8(in);
    program->skips_link = false;
    program->tuned_option_count = ks_get_u32(in);
    program->libraries = get_texts(in, arena, &program->library_count);
    program->symbols = get_texts(in, arena, &program->symbol_count);
    program->options = get_texts(in, arena, &program->option_count);
    program->folders = get_texts(in, arena, &program->folder_count);
    program->header_count = ks_get_count(in, sizeof(uint32_t));
    ks_file *headers = ks_arena_alloc(arena, program->header_count, sizeof *headers);
    for (size_t i = 0; i < program->header_count; i++) {
        headers[i].name = ks_get_text(in);
        headers[i].text = ks_get_text(in);
        headers[i].standard = ks_get_u8(in);
    }
    program->headers = headers;
}

size_t ks_entry_count(const ks_program *program)
{
    return KS_MAX(program->entry_count, !program->kernel || program->kernel[0] ? 1U : 0U);
}

ks_entry ks_entry_at(const ks_program *program, size_t index)
{
    return program->entry_count ? program->entries[index] : (ks_entry){.name = program->kernel};
}

bool ks_program_has_function(const ks_program *program)
{
    bool has = false;
    for (size_t i = 0; i < program->entry_count; i++)
        has = has || program->entries[i].is_function;
    return has;
}

int32_t ks_arch_number(const char *arch)
{
    return (int32_t)strtol(arch + strcspn(arch, "0123456789"), NULL, 10);
}
