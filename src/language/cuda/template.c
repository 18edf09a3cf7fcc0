#include "language/cuda/template.h"

#include "base/random.h"
#include "cxx/names.h"
#include "language/cuda/needs.h"
#include "language/cuda/options.h"
#include "language/cuda/overrides.h"
#include "language/cuda/preamble.h"
#include "language/implied_headers.h"

#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

typedef struct {
    ks_source_template *text;
    ks_names own, library, in_name;
    ks_macro *macros;
    size_t macro_count, macro_capacity;
    bool includes_own_arch; /* in a header that the job does not hold */
} survey;

static void scan_value(ks_names *names, ks_value value)
{
    if (value.kind == KS_STRING)
        ks_names_scan(names, value.s);
    for (size_t i = 0; value.kind == KS_LIST && i < value.count; i++)
        scan_value(names, value.items[i]);
}

static void scan_texts(survey *s, ks_library library)
{
    const ks_job *job = s->text->job;
    ks_names *own = &s->own;
    for (size_t i = 0; i < s->text->kernel->source_count; i++)
        ks_names_scan(own, s->text->kernel->sources[i].text);
    ks_names_scan(&s->in_name, s->text->kernel->name);
    for (size_t i = 0; i < s->text->kernel->step_count; i++)
        if (s->text->kernel->steps[i].name)
            ks_names_scan(&s->in_name, s->text->kernel->steps[i].name);
    /* Outside kernels are many, and share no compiles. */
    if (s->text->is_outside) {
        ks_names outside = {0};
        ks_names_follow(own, job->open_folders, job->open_folder_count, &outside);
        s->text->is_open = own->open || outside.words.count > 0;
        own->open = true;
        s->includes_own_arch = ks_names_has(&outside, "wgmma") ||
                               ks_names_has(&outside, "tcgen05") ||
                               ks_names_has(&outside, "__CUDA_ARCH_FEAT_SM90_ALL");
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
    for (size_t i = 0; i < job->tuned_option_count; i++)
        if (strncmp(job->tuned_options[i].name, "-D", 2) == 0)
            ks_names_scan(own, job->tuned_options[i].name + 2);
    /* So can a macro's value. */
    for (size_t w = 0; w < job->workload_count; w++)
        for (size_t p = 0; p < job->param_count; p++)
            scan_value(own, job->workloads[w].values[p]);
    ks_names_follow(own, library.folders, library.folder_count, &s->library);
    s->text->is_open = job->open_folder_count > 0;
}

static bool sees(const survey *s, const char *name)
{
    return ks_names_has(&s->in_name, name) || ks_names_can_see(&s->own, &s->library, name);
}

/* A whole program may have a variable block_size_x, and a template a parameter named as ours is.
 * Their values reach the kernel in other ways, and a macro would only break the code. */
static bool gives_way(const survey *s, const ks_macro *m)
{
    bool is_launchs =
        m->origin != KS_FROM_RULE &&
        (m->origin != KS_FROM_PARAM || strncmp(m->name, "block_size_", strlen("block_size_")) == 0);
    bool is_templates = m->origin == KS_FROM_PARAM && ks_names_has(&s->in_name, m->name);
    return (is_launchs || is_templates) && ks_names_has(&s->own, m->name) &&
           ks_declares(s->text->job, s->text->kernel, m->name, is_launchs);
}

/* The first macro of a name stands. */
static void add_macro(survey *s, ks_macro fresh)
{
    for (size_t i = 0; i < s->macro_count; i++)
        if (strcmp(s->macros[i].name, fresh.name) == 0)
            return;
    if (gives_way(s, &fresh))
        return;
    fresh.seen = sees(s, fresh.name);
    s->macros = ks_grow(s->macros, &s->macro_capacity, s->macro_count + 1, sizeof fresh);
    s->macros[s->macro_count++] = fresh;
}

static void add_defines(survey *s, const ks_define *defines, size_t count)
{
    for (size_t i = 0; i < count; i++)
        add_macro(
            s,
            (ks_macro){.name = defines[i].name, .origin = KS_FROM_RULE, .rule = defines[i].value});
}

static bool is_param(const ks_job *job, const char *name)
{
    for (size_t i = 0; i < job->param_count; i++)
        if (strcmp(job->params[i].name, name) == 0)
            return true;
    return false;
}

static void list_macros(survey *s)
{
    static const char *const block_names[] = {"block_size_x", "block_size_y", "block_size_z"};
    static const char *const grid_names[] = {"grid_size_x", "grid_size_y", "grid_size_z"};
    const ks_job *job = s->text->job;
    if (job->reference && s->text->kernel == &job->reference->kernel)
        add_defines(s, job->reference->defines, job->reference->define_count);
    add_defines(s, job->defines, job->define_count);
    if (s->text->is_outside)
        return; /* they were not written for a tuner, and may use any name */
    for (size_t i = 0; i < job->param_count; i++)
        if (job->params[i].define)
            add_macro(s,
                      (ks_macro){.name = job->params[i].name, .origin = KS_FROM_PARAM, .index = i});
    for (size_t axis = 0; axis < 3; axis++)
        if (!is_param(job, block_names[axis]))
            add_macro(
                s, (ks_macro){.name = block_names[axis], .origin = KS_FROM_BLOCK, .index = axis});
    for (size_t axis = 0; axis < 3; axis++)
        if (!is_param(job, grid_names[axis]) && ks_names_has(&s->own, grid_names[axis]))
            add_macro(s,
                      (ks_macro){.name = grid_names[axis], .origin = KS_FROM_GRID, .index = axis});
    add_macro(s, (ks_macro){.name = "kernel_tuner", .origin = KS_FROM_NOTHING});
}

/* The toolkit's headers may go before the macros, and be precompiled, if they use none of them. */
static void find_preamble(const survey *s, ks_library library, ks_buf *out)
{
    if (s->text->is_outside || s->text->kernel->source_count == 0)
        return;
    for (size_t i = 0; i < s->macro_count; i++)
        if (s->macros[i].name[0] == '_' || strcmp(s->macros[i].name, "NDEBUG") == 0 ||
            ks_names_has(&s->library, s->macros[i].name))
            return;
    ks_preamble_of(s->text->job, s->text->kernel->sources[0].text, library, out);
}

static bool launch_gives(const ks_launch_rule *launch, const ks_macro *m, size_t param)
{
    return (m->origin == KS_FROM_BLOCK && ks_expr_uses(launch->block[m->index].expr, param)) ||
           (m->origin == KS_FROM_GRID && ks_launch_uses(launch, param));
}

static bool gives(const ks_kernel *kernel, const ks_macro *m, size_t param)
{
    bool uses = (m->origin == KS_FROM_PARAM && m->index == param) ||
                (m->origin == KS_FROM_RULE && ks_expr_uses(m->rule.expr, param)) ||
                launch_gives(&kernel->launch, m, param);
    for (size_t i = 0; !uses && i < kernel->step_count; i++)
        uses = launch_gives(&kernel->steps[i].launch, m, param);
    return uses;
}

static bool reads_param(const survey *s, size_t param)
{
    bool reads = s->text->is_outside || ks_names_has(&s->in_name, s->text->job->params[param].name);
    const ks_job *job = s->text->job;
    for (size_t i = 0; !reads && i < job->tuned_option_count; i++)
        reads = ks_takes_tuned_option(s->text, &job->tuned_options[i]) &&
                ks_expr_uses(job->tuned_options[i].value.expr, param);
    for (size_t i = 0; !reads && i < s->macro_count; i++)
        reads = s->macros[i].seen && gives(s->text->kernel, &s->macros[i], param);
    return reads;
}

static const ks_argument *find_absent_symbol(const survey *s)
{
    const ks_job *job = s->text->job;
    for (size_t i = 0; i < job->symbol_count; i++) {
        const char *last = strrchr(job->symbols[i].name, ':');
        if (!ks_names_can_see(&s->own, &s->library, last ? last + 1 : job->symbols[i].name))
            return &job->symbols[i];
    }
    return NULL;
}

/* An outside kernel keeps its own macros, unless it names them as its parameters. */
static const ks_file *override_sources(const survey *s, ks_arena *arena)
{
    const ks_kernel *kernel = s->text->kernel;
    ks_file *files = ks_arena_copy(arena, kernel->sources, kernel->source_count * sizeof *files);
    for (const ks_macro *m = s->macros; m < s->macros + s->macro_count; m++) {
        bool overrides =
            m->origin == KS_FROM_PARAM || (m->origin == KS_FROM_RULE && !s->text->is_outside);
        for (size_t i = 0; overrides && i < kernel->source_count; i++)
            files[i].text = ks_without_define(s->text->job, files[i].text, m->name, arena);
    }
    return files;
}

/* A library that is named by its path may be built again between two runs. */
static uint64_t sum_of_libraries(const ks_job *job)
{
    uint64_t sum = 0;
    struct stat status;
    for (size_t i = 0; i < job->library_count; i++)
        if (job->libraries[i][0] == '/' && stat(job->libraries[i], &status) == 0)
            sum = ks_mix(ks_mix(sum + (uint64_t)status.st_size) + (uint64_t)status.st_mtim.tv_sec) +
                  (uint64_t)status.st_mtim.tv_nsec;
    return sum;
}

void ks_cuda_template_prepare(ks_source_template *text, ks_library library, ks_arena *arena)
{
    survey s = {.text = text};
    ks_buf preamble = {0};
    scan_texts(&s, library);
    list_macros(&s);
    find_preamble(&s, library, &preamble);
    ks_implied_includes(text->job, text->kernel, &preamble);
    for (size_t p = 0; p < text->job->param_count; p++)
        text->reads[p] = reads_param(&s, p);
    text->absent_symbol = find_absent_symbol(&s);
    text->has_conditions = ks_names_has(&s.own, "endif");
    text->library_sum = s.library.checksum + sum_of_libraries(text->job);
    text->compiler =
        ks_reason_for_nvcc(text->job, text->kernel, arena) ? KS_COMPILER_NVCC : text->job->compiler;
    /* A job that names its architecture gets another only if it cannot compile otherwise. */
    text->wants_own_arch =
        !text->job->arch && (s.includes_own_arch || ks_mentions_own_arch(text->job, text->kernel));
    ks_cuda_template cuda = {ks_arena_copy(arena, s.macros, s.macro_count * sizeof *s.macros),
                             s.macro_count, ks_buf_keep(&preamble, arena),
                             override_sources(&s, arena)};
    text->own = ks_arena_copy(arena, &cuda, sizeof cuda);
    ks_names_free(&s.own);
    ks_names_free(&s.library);
    ks_names_free(&s.in_name);
    free(s.macros);
}
