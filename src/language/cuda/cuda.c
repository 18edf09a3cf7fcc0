/* CUDA C++. A variant's settings are #define lines, which go before the kernel's files. */
#include "cxx/scanner.h"
#include "language/cuda/compile.h"
#include "language/cuda/options.h"
#include "language/cuda/template.h"
#include "language/kernel_name.h"

#include <stdlib.h>
#include <string.h>

#define UNROLL_FACTOR "loop_unroll_factor"

static void print_value(ks_buf *out, ks_value value)
{
    if (value.kind == KS_LIST) {
        for (size_t i = 0; i < value.count; i++) {
            ks_buf_add_text(out, i ? ", " : "");
            print_value(out, value.items[i]);
        }
        return;
    }
    size_t start = out->size;
    ks_value_print(out, value.kind == KS_BOOL ? ks_int(value.i) : value);
    for (size_t i = start; i < out->size; i++) /* a macro is one line */
        if (out->data[i] == '\n')
            out->data[i] = ' ';
}

/* The length of the line, if it is `#pragma unroll NAME` for an unroll factor of 0; else 0. */
static size_t idle_pragma(const char *settings, const char *line)
{
    static const char *const opening[] = {"#", "pragma", "unroll"};
    ks_token token = ks_scan(line);
    for (size_t i = 0; i < KS_COUNT(opening); i++, ks_scan_next(&token))
        if (!ks_token_spells(&token, opening[i]) || token.starts_line)
            return 0;
    if (ks_token_spells(&token, "("))
        ks_scan_next(&token);
    char *zero = ks_format("#define %.*s 0\n", (int)(token.end - token.at), token.at);
    bool is_idle = strstr(zero, UNROLL_FACTOR) && strstr(settings, zero);
    free(zero);
    const char *end = token.end + strspn(token.end, " \t)");
    token = ks_scan(end);
    return is_idle && (token.starts_line || token.kind == KS_TOKEN_END) ? (size_t)(end - line) : 0;
}

static void add_file(const char *settings, const ks_file *file, ks_buf *out)
{
    ks_buf_add_text(out, "#line 1 \"");
    for (const char *c = file->name; *c; c++)
        ks_put_u8(out, strchr("\"\\\n", *c) ? '_' : (uint8_t)*c);
    ks_buf_add_text(out, "\"\n");
    const char *rest = file->text;
    for (const char *hit = rest; (hit = strstr(hit, UNROLL_FACTOR)); hit += strcspn(hit, "\n")) {
        const char *line = hit;
        while (line > rest && line[-1] != '\n')
            line--;
        ks_buf_add(out, rest, (size_t)(line - rest));
        rest = line + idle_pragma(settings, line);
    }
    ks_buf_add_text(out, rest);
    if (out->data[out->size - 1] != '\n')
        ks_buf_add_text(out, "\n");
}

static void write_source(const ks_source_template *text, const char *settings, ks_buf *out)
{
    const ks_cuda_template *cuda = text->own;
    ks_buf_add_text(out, cuda->preamble);
    ks_buf_add_text(out, settings);
    for (size_t i = 0; i < text->kernel->source_count; i++)
        add_file(settings, &cuda->sources[i], out);
}

static bool macro_value(const ks_macro *m, const ks_value *slots, const ks_launch *launch,
                        ks_arena *arena, ks_value *value, ks_error *err)
{
    *value = m->origin == KS_FROM_PARAM   ? slots[m->index]
             : m->origin == KS_FROM_BLOCK ? ks_int(launch->block[m->index])
             : m->origin == KS_FROM_GRID  ? ks_int(launch->grid[m->index])
                                          : ks_int(1);
    return m->origin != KS_FROM_RULE || ks_rule_eval(m->rule, slots, arena, value, err);
}

static bool settle(const ks_source_template *text, const ks_value *slots, const ks_launch *launch,
                   ks_arena *arena, ks_settings *settings, ks_error *err)
{
    const ks_cuda_template *cuda = text->own;
    ks_buf all = {0};
    ks_buf seen = {0};
    bool sees_all = false;
    bool ok = true;
    for (const ks_macro *m = cuda->macros; m < cuda->macros + cuda->macro_count; m++) {
        ks_value value;
        if (!(ok = macro_value(m, slots, launch, arena, &value, err)))
            break;
        size_t start = all.size;
        ks_buf_add_text(&all, "#define ");
        ks_buf_add_text(&all, m->name);
        ks_buf_add_text(&all, " ");
        print_value(&all, value);
        ks_buf_add_text(&all, "\n");
        if (m->seen)
            ks_buf_add(&seen, all.data + start, all.size - start);
        /* A computed text was not scanned, and could name any other macro. */
        sees_all = sees_all || (m->seen && m->origin == KS_FROM_RULE && value.kind >= KS_STRING);
    }
    settings->kernel = ks_kernel_name(text, slots, arena);
    settings->all = ks_buf_keep(&all, arena);
    settings->seen = sees_all ? settings->all : ks_arena_strdup(arena, ks_buf_text(&seen));
    ks_buf_free(&seen);
    return ok && ks_tuned_options(text, slots, arena, &settings->options, err);
}

const ks_language ks_cuda_language = {
    .name = "cuda",
    .number = 0,
    .suffix = ".cu",
    .candidate_key = "source",
    .is_cxx = true,
    .prepare = ks_cuda_template_prepare,
    .settle = settle,
    .write = write_source,
    .compile = ks_cuda_compile,
    .title = "CUDA C++",
    .fence = "cuda",
    .version_field = "nvrtc_version",
    .version_prefix = ", compiled by NVRTC ",
    .reading_note = "",
};
