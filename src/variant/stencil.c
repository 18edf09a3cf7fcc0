#include "variant/stencil.h"

#include "variant/preamble.h"

#include <stdlib.h>
#include <string.h>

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
static void add_macro(ks_stencil *stencil, ks_macro fresh)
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
        add_macro(
            stencil,
            (ks_macro){.name = defines[i].name, .origin = KS_FROM_RULE, .rule = defines[i].value});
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
                      (ks_macro){.name = job->params[i].name, .origin = KS_FROM_PARAM, .index = i});
    for (size_t axis = 0; axis < 3; axis++)
        if (!is_param(job, block_names[axis]))
            add_macro(
                stencil,
                (ks_macro){.name = block_names[axis], .origin = KS_FROM_BLOCK, .index = axis});
    for (size_t axis = 0; axis < 3; axis++)
        if (!is_param(job, grid_names[axis]) && ks_names_has(&stencil->own, grid_names[axis]))
            add_macro(stencil,
                      (ks_macro){.name = grid_names[axis], .origin = KS_FROM_GRID, .index = axis});
    add_macro(stencil, (ks_macro){.name = "kernel_tuner", .origin = KS_FROM_NOTHING});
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
        const ks_macro *m = &stencil->macros[i];
        needed =
            m->seen &&
            ((m->origin == KS_FROM_PARAM && m->index == param) ||
             (m->origin == KS_FROM_RULE && ks_expr_uses(m->rule.expr, param)) ||
             (m->origin == KS_FROM_BLOCK && ks_expr_uses(launch->block[m->index].expr, param)) ||
             (m->origin == KS_FROM_GRID && ks_launch_uses(launch, param)));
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

uint64_t ks_stencil_library_sum(const ks_stencil *stencil)
{
    return stencil->library.checksum;
}
