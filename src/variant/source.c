#include "variant/source.h"

#include "base/file.h"
#include "variant/names.h"
#include "variant/preamble.h"
#include "variant/triton_source.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

typedef enum { FROM_NOTHING, FROM_PARAM, FROM_RULE, FROM_BLOCK, FROM_GRID } macro_origin;

typedef struct {
    const char *name;
    macro_origin origin;
    size_t index; /* of the parameter or the axis */
    ks_rule rule;
    bool seen;
} macro;

struct ks_stencil {
    const ks_job *job;
    const ks_kernel *kernel;
    ks_names own, library, in_name;
    macro *macros;
    size_t macro_count, macro_capacity;
    ks_buf preamble;
    bool is_open;
};

static void scan_value(ks_names *names, ks_value value)
{
    if (value.kind == KS_STRING)
        ks_names_scan(names, value.s);
    for (size_t i = 0; value.kind == KS_LIST && i < value.count; i++)
        scan_value(names, value.items[i]);
}

static void scan_texts(ks_stencil *stencil, ks_library library)
{
    const ks_job *job = stencil->job;
    ks_names *own = &stencil->own;
    for (size_t i = 0; i < stencil->kernel->source_count; i++)
        ks_names_scan(own, stencil->kernel->sources[i].text);
    ks_names_scan(&stencil->in_name, stencil->kernel->name);
    /* Outside kernels are many, and share no compiles. */
    if (job->candidates) {
        ks_names outside = {0};
        ks_names_follow(own, job->open_folders, job->open_folder_count, &outside);
        stencil->is_open = own->open || outside.words.count > 0;
        own->open = true;
        ks_names_free(&outside);
        return;
    }
    for (size_t i = 0; i < job->header_count; i++)
        ks_names_scan(own, job->headers[i].text);
    /* An option can define a macro that names a parameter, or include a file. */
    for (size_t i = 0; i < job->option_count; i++) {
        const char *option = job->options[i];
        ks_names_scan(own, strncmp(option, "-D", 2) == 0 ? option + 2 : option);
        own->open = own->open || strstr(option, "-include");
    }
    /* So can a macro's value. */
    for (size_t w = 0; w < job->workload_count; w++)
        for (size_t p = 0; p < job->param_count; p++)
            scan_value(own, job->workloads[w].values[p]);
    ks_names_follow(own, library.folders, library.folder_count, &stencil->library);
    stencil->is_open = job->open_folder_count > 0;
}

static bool sees(const ks_stencil *stencil, const char *name)
{
    return ks_names_has(&stencil->in_name, name) ||
           ks_names_can_see(&stencil->own, &stencil->library, name);
}

/* The first macro of a name stands. */
static void add_macro(ks_stencil *stencil, macro fresh)
{
    for (size_t i = 0; i < stencil->macro_count; i++)
        if (strcmp(stencil->macros[i].name, fresh.name) == 0)
            return;
    fresh.seen = sees(stencil, fresh.name);
    stencil->macros =
        ks_grow(stencil->macros, &stencil->macro_capacity, stencil->macro_count + 1, sizeof fresh);
    stencil->macros[stencil->macro_count++] = fresh;
}

static void add_defines(ks_stencil *stencil, const ks_define *defines, size_t count)
{
    for (size_t i = 0; i < count; i++)
        add_macro(stencil,
                  (macro){.name = defines[i].name, .origin = FROM_RULE, .rule = defines[i].value});
}

static bool is_param(const ks_job *job, const char *name)
{
    for (size_t i = 0; i < job->param_count; i++)
        if (strcmp(job->params[i].name, name) == 0)
            return true;
    return false;
}

static void list_macros(ks_stencil *stencil)
{
    static const char *const block_names[] = {"block_size_x", "block_size_y", "block_size_z"};
    static const char *const grid_names[] = {"grid_size_x", "grid_size_y", "grid_size_z"};
    const ks_job *job = stencil->job;
    if (job->reference && stencil->kernel == &job->reference->kernel)
        add_defines(stencil, job->reference->defines, job->reference->define_count);
    add_defines(stencil, job->defines, job->define_count);
    if (job->candidates)
        return; /* they were not written for a tuner, and may use any name */
    for (size_t i = 0; i < job->param_count; i++)
        if (job->params[i].define)
            add_macro(stencil,
                      (macro){.name = job->params[i].name, .origin = FROM_PARAM, .index = i});
    for (size_t axis = 0; axis < 3; axis++)
        if (!is_param(job, block_names[axis]))
            add_macro(stencil,
                      (macro){.name = block_names[axis], .origin = FROM_BLOCK, .index = axis});
    for (size_t axis = 0; axis < 3; axis++)
        if (!is_param(job, grid_names[axis]) && ks_names_has(&stencil->own, grid_names[axis]))
            add_macro(stencil,
                      (macro){.name = grid_names[axis], .origin = FROM_GRID, .index = axis});
    add_macro(stencil, (macro){.name = "kernel_tuner", .origin = FROM_NOTHING});
}

/* The toolkit's headers may go before the macros, and be precompiled, if they use none of them. */
static void find_preamble(ks_stencil *stencil, ks_library library)
{
    if (stencil->job->candidates || stencil->kernel->source_count == 0)
        return;
    for (size_t i = 0; i < stencil->macro_count; i++)
        if (stencil->macros[i].name[0] == '_' || strcmp(stencil->macros[i].name, "NDEBUG") == 0 ||
            ks_names_has(&stencil->library, stencil->macros[i].name))
            return;
    ks_preamble_of(stencil->job, stencil->kernel->sources[0].text, library, &stencil->preamble);
}

ks_stencil *ks_stencil_create(const ks_job *job, const ks_kernel *kernel, ks_library library)
{
    ks_stencil *stencil = ks_alloc(1, sizeof *stencil);
    stencil->job = job;
    stencil->kernel = kernel;
    if (kernel->language == KS_LANGUAGE_CUDA) {
        scan_texts(stencil, library);
        list_macros(stencil);
        find_preamble(stencil, library);
    }
    return stencil;
}

void ks_stencil_destroy(ks_stencil *stencil)
{
    if (!stencil)
        return;
    ks_names_free(&stencil->own);
    ks_names_free(&stencil->library);
    ks_names_free(&stencil->in_name);
    ks_buf_free(&stencil->preamble);
    free(stencil->macros);
    free(stencil);
}

bool ks_stencil_needs(const ks_stencil *stencil, size_t param)
{
    bool needed = stencil->kernel->language == KS_LANGUAGE_TRITON || stencil->job->candidates ||
                  ks_names_has(&stencil->in_name, stencil->job->params[param].name);
    const ks_launch_rule *launch = &stencil->kernel->launch;
    for (size_t i = 0; !needed && i < stencil->macro_count; i++) {
        const macro *m = &stencil->macros[i];
        needed = m->seen &&
                 ((m->origin == FROM_PARAM && m->index == param) ||
                  (m->origin == FROM_RULE && ks_expr_uses(m->rule.expr, param)) ||
                  (m->origin == FROM_BLOCK && ks_expr_uses(launch->block[m->index].expr, param)) ||
                  (m->origin == FROM_GRID && ks_launch_uses(launch, param)));
    }
    return needed;
}

bool ks_stencil_mentions(const ks_stencil *stencil, const char *word)
{
    return stencil->kernel->language != KS_LANGUAGE_CUDA ||
           ks_names_can_see(&stencil->own, &stencil->library, word);
}

bool ks_stencil_has_conditions(const ks_stencil *stencil)
{
    return ks_names_has(&stencil->own, "endif");
}

bool ks_stencil_is_open(const ks_stencil *stencil)
{
    return stencil->is_open;
}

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

static bool macro_value(const macro *m, const ks_value *slots, const ks_launch *launch,
                        ks_arena *scratch, ks_value *value, ks_error *err)
{
    *value = m->origin == FROM_PARAM   ? slots[m->index]
             : m->origin == FROM_BLOCK ? ks_int(launch->block[m->index])
             : m->origin == FROM_GRID  ? ks_int(launch->grid[m->index])
                                       : ks_int(1);
    return m->origin != FROM_RULE || ks_rule_eval(m->rule, slots, scratch, value, err);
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
        const macro *m = &stencil->macros[i];
        if (!macro_value(m, slots, launch, scratch, &values[i], err))
            return false;
        /* A computed text was not scanned, and could name any other macro. */
        if (m->seen && m->origin == FROM_RULE && values[i].kind >= KS_STRING)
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
