#include "variant/stencil.h"
#include "variant/triton_source.h"

#include <ctype.h>
#include <string.h>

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
static size_t idle_pragma(const ks_stencil *stencil, const ks_value *values, const char *line)
{
    static const char *const opening[] = {"#", "pragma", "unroll"};
    const char *at = line;
    for (size_t i = 0; i < KS_COUNT(opening); i++) {
        at += strspn(at, " \t");
        if (strncmp(at, opening[i], strlen(opening[i])) != 0)
            return 0;
        at += strlen(opening[i]);
    }
    at += strspn(at, " \t(");
    for (size_t i = 0; i < stencil->macro_count; i++) {
        const char *name = stencil->macros[i].name;
        size_t length = strlen(name);
        if (strncmp(at, name, length) != 0 || !strstr(name, "loop_unroll_factor") ||
            !ks_value_same(values[i], ks_int(0)))
            continue;
        at += length + strspn(at + length, " \t)");
        return !*at || *at == '\n' || (at[0] == '/' && strchr("/*", at[1])) ? (size_t)(at - line)
                                                                            : 0;
    }
    return 0;
}

static void add_file(const ks_stencil *stencil, const ks_value *values, const ks_file *file,
                     ks_buf *out)
{
    ks_buf_add_text(out, "#line 1 \"");
    for (const char *c = file->name; *c; c++)
        ks_put_u8(out, strchr("\"\\\n", *c) ? '_' : (uint8_t)*c);
    ks_buf_add_text(out, "\"\n");
    const char *rest = file->text;
    for (const char *hit = rest; (hit = strstr(hit, "loop_unroll_factor"));
         hit += strcspn(hit, "\n")) {
        const char *line = hit;
        while (line > rest && line[-1] != '\n')
            line--;
        ks_buf_add(out, rest, (size_t)(line - rest));
        rest = line + idle_pragma(stencil, values, line);
    }
    ks_buf_add_text(out, rest);
    if (out->data[out->size - 1] != '\n')
        ks_buf_add_text(out, "\n");
}

static bool macro_value(const ks_macro *m, const ks_value *slots, const ks_launch *launch,
                        ks_arena *scratch, ks_value *value, ks_error *err)
{
    *value = m->origin == KS_FROM_PARAM   ? slots[m->index]
             : m->origin == KS_FROM_BLOCK ? ks_int(launch->block[m->index])
             : m->origin == KS_FROM_GRID  ? ks_int(launch->grid[m->index])
                                          : ks_int(1);
    return m->origin != KS_FROM_RULE || ks_rule_eval(m->rule, slots, scratch, value, err);
}

bool ks_stencil_source(const ks_stencil *stencil, const ks_value *slots, const ks_launch *launch,
                       ks_source_form form, ks_arena *scratch, ks_buf *out, ks_error *err)
{
    const ks_kernel *kernel = stencil->kernel;
    if (kernel->language == KS_LANGUAGE_TRITON)
        return ks_triton_source(stencil->job, slots, scratch, out, err);
    if (kernel->language == KS_LANGUAGE_PTX) {
        for (size_t i = 0; i < kernel->source_count; i++)
            ks_buf_add_text(out, kernel->sources[i].text);
        return true;
    }
    ks_value *values = ks_arena_alloc(scratch, stencil->macro_count, sizeof *values);
    for (size_t i = 0; i < stencil->macro_count; i++) {
        const ks_macro *m = &stencil->macros[i];
        if (!macro_value(m, slots, launch, scratch, &values[i], err))
            return false;
        /* A computed text was not scanned, and could name any other macro. */
        if (m->seen && m->origin == KS_FROM_RULE && values[i].kind >= KS_STRING)
            form = KS_SOURCE_WHOLE;
    }
    ks_buf_add_text(out, ks_buf_text(&stencil->preamble));
    for (size_t i = 0; i < stencil->macro_count; i++) {
        if (form == KS_SOURCE_REDUCED && !stencil->macros[i].seen)
            continue;
        ks_buf_add_text(out, "#define ");
        ks_buf_add_text(out, stencil->macros[i].name);
        ks_buf_add_text(out, " ");
        print_value(out, values[i]);
        ks_buf_add_text(out, "\n");
    }
    for (size_t i = 0; i < kernel->source_count; i++)
        add_file(stencil, values, &kernel->sources[i], out);
    return true;
}

const char *ks_stencil_kernel(const ks_stencil *stencil, const ks_value *slots, ks_arena *scratch)
{
    const ks_job *job = stencil->job;
    if (job->candidates || stencil->kernel->language == KS_LANGUAGE_TRITON)
        return stencil->kernel->name;
    ks_buf name = {0};
    for (const char *at = stencil->kernel->name; *at;) {
        size_t length = 0;
        while (isalnum((unsigned char)at[length]) || at[length] == '_')
            length++;
        size_t p = 0;
        while (p < job->param_count && (strlen(job->params[p].name) != length ||
                                        strncmp(job->params[p].name, at, length) != 0))
            p++;
        length = KS_MAX(length, 1);
        if (p < job->param_count)
            ks_value_print(&name, slots[p]);
        else
            ks_buf_add(&name, at, length);
        at += length;
    }
    const char *kept = ks_arena_strdup(scratch, ks_buf_text(&name));
    ks_buf_free(&name);
    return kept;
}
