#include "job_file/starter/outline.h"

#include "job_file/header_snapshot.h"
#include "job_file/starter/source_template.h"

#include <ctype.h>

static const struct {
    const char *prefix, *library;
} libraries[] = {{"cublasLt", "cublasLt"}, {"cublas", "cublas"},     {"cudnn", "cudnn"},
                 {"cufft", "cufft"},       {"curand", "curand"},     {"cusparse", "cusparse"},
                 {"cusolver", "cusolver"}, {"cutensor", "cutensor"}, {"nvrtc", "nvrtc"},
                 {"cuTensorMap", "cuda"},  {"cuMem", "cuda"},        {"cuLaunch", "cuda"},
                 {"cuCtx", "cuda"},        {"cuDevice", "cuda"},     {"cuGet", "cuda"}};

bool ks_is_reference_name(const char *kernel)
{
    return strcasestr(kernel, "naive") || strcasestr(kernel, "reference") ||
           ks_has_suffix(kernel, "_ref");
}

static void add_once(ks_arena *arena, ks_texts *texts, const char *text)
{
    if (texts->count < KS_MOST_ITEMS &&
        ks_name_index(text, texts->items, texts->count) == texts->count)
        ks_texts_add(arena, texts, text);
}

static const char *full_name(const ks_declaration *function, ks_arena *arena)
{
    return ks_arena_format(arena, "%s%s", function->scope, function->name);
}

/* The library of a call such as cublasSgemm(...), or NULL. */
static const char *library_of(const ks_declarations *all, ks_cursor t)
{
    for (size_t i = 0; i < KS_COUNT(libraries) && ks_at(t + 1, "("); i++) {
        size_t length = strlen(libraries[i].prefix);
        if (strncmp(t->text, libraries[i].prefix, length) == 0 &&
            isupper((unsigned char)t->text[length]) &&
            !ks_declaration_named(all, t->text, KS_DECLARES_HOST_FUNCTION))
            return libraries[i].library;
    }
    return NULL;
}

static void add_libraries(const ks_declarations *all, const ks_declaration *function,
                          ks_texts *found, ks_arena *arena)
{
    ks_reach reach = ks_reach_of(all, function, arena);
    for (size_t i = 0; i < reach.count; i++) {
        for (ks_cursor t = reach.items[i]->all.first; t < reach.items[i]->all.end; t++) {
            const char *library = library_of(all, t);
            if (library)
                add_once(arena, found, library);
        }
    }
}

static bool is_callable(const ks_declaration *d)
{
    return d->kind == KS_DECLARES_HOST_FUNCTION && strcmp(d->name, "main") != 0;
}

/* Unlike a test's driver, which takes nothing, or the command line. */
static bool takes_arrays(const ks_declaration *function)
{
    return ks_span_has(function->parameters, "* [ &") && !ks_span_has(function->parameters, "argv");
}

static bool calls_library(const ks_declarations *all, const ks_declaration *function,
                          ks_arena *arena)
{
    ks_texts found = {0};
    add_libraries(all, function, &found, arena);
    return found.count > 0 || ks_reach_has(ks_reach_of(all, function, arena), "cub thrust cutlass");
}

/* How good a thing it is to tune when the user names none; 0 for no good at all. */
static int merit(const ks_declarations *all, const ks_declaration *d, ks_arena *arena)
{
    enum { IN_HEADER = 1, DRIVER = 3, LIBRARY_CALL, LAUNCHED, IN_SOURCE = LAUNCHED + 2 };
    if (d->kind != KS_DECLARES_KERNEL)
        return !is_callable(d) || !d->in_source || !calls_library(all, d, arena) ? 0
               : takes_arrays(d)                                                 ? LIBRARY_CALL
                                                                                 : DRIVER;
    ks_use use = {0};
    int place = d->in_source ? IN_SOURCE : ks_next_use(all, d, &use) ? LAUNCHED : IN_HEADER;
    return place + !ks_is_reference_name(d->name);
}

/* Each branch of an #if may have a head of its own, and only the last of them has the body. */
static const ks_declaration *find_named(const ks_declarations *all, const char *name,
                                        ks_declared kind, ks_arena *arena)
{
    const char *colon = strrchr(name, ':');
    size_t count = 0;
    const ks_declaration *const *named =
        ks_declarations_named(all, colon ? colon + 1 : name, &count);
    const ks_declaration *found = NULL;
    for (size_t i = 0; i < count; i++)
        if (named[i]->kind == kind && (!colon || strcmp(full_name(named[i], arena), name) == 0) &&
            (!found ||
             (found->body.end - found->body.first <= 1 && found->scope == named[i]->scope)))
            found = named[i];
    return found;
}

static const ks_declaration *find_best(const ks_declarations *all, ks_arena *arena)
{
    const ks_declaration *best = NULL;
    int best_merit = 0;
    for (const ks_declaration *d = all->items; d < all->items + all->count; d++) {
        int own = merit(all, d, arena);
        best = own > best_merit ? d : best;
        best_merit = KS_MAX(own, best_merit);
    }
    return best ? find_named(all, full_name(best, arena), best->kind, arena) : NULL;
}

static void explain_absence(const ks_declarations *all, const char *path, const char *name,
                            bool is_function, ks_arena *arena, ks_error *err)
{
    ks_texts kernels = {0};
    ks_texts functions = {0};
    for (const ks_declaration *d = all->items; d < all->items + all->count; d++)
        if (d->kind == KS_DECLARES_KERNEL || (is_callable(d) && d->in_source))
            add_once(arena, is_callable(d) ? &functions : &kernels, full_name(d, arena));
    ks_error_set(err, KS_BAD_INPUT, "%s defines no %s function", path,
                 is_function ? "host" : "__global__");
    if (name) {
        const ks_texts *known = is_function ? &functions : &kernels;
        ks_error_append(err, " called '%s'", name);
        if (is_function && strcmp(name, "main") == 0)
            ks_error_append(err, " that another function may call");
        if (find_named(all, name, is_function ? KS_DECLARES_KERNEL : KS_DECLARES_HOST_FUNCTION,
                       arena) &&
            strcmp(name, "main") != 0)
            ks_error_append(err, "; name it with --%s", is_function ? "kernel" : "function");
        else if (known->count > 0)
            ks_error_suggest(err, name, known->items, known->count);
    } else if (ks_span_has(all->unit.code, "__global__")) {
        ks_error_append(err, "; it has that word only in a prototype, or in text that is not yet "
                             "C++, such as a Jinja template");
    } else if (functions.count > 0) {
        ks_error_append(err, "; to tune a host function such as '%s', name it with --function",
                        functions.items[0]);
    } else if (ks_declaration_named(all, "main", KS_DECLARES_HOST_FUNCTION)) {
        ks_error_append(err, ", and no host function but main; put the calls to tune in a function "
                             "that takes their arrays");
    }
}

static bool read_files(ks_arena *arena, const ks_outline_paths *paths, ks_outline *outline,
                       ks_error *err)
{
    ks_job job = {0};
    ks_node place = {.file = paths->sources[0]};
    ks_job_reader r = {.job = &job, .arena = arena, .scratch = arena, .root = &place, .err = err};
    ks_start_headers(&r, paths->include_dirs, paths->include_dir_count);
    ks_file *sources = ks_arena_alloc(arena, paths->source_count, sizeof *sources);
    for (size_t i = 0; i < paths->source_count; i++)
        if (!ks_read_cuda_source(&r, paths->sources[i], &sources[i]))
            return false;
    /* A trial may include these, for which NVRTC needs our stand-ins. */
    const char *name = NULL;
    if (!ks_pre_include(&r, "stdint.h", &name) || !ks_pre_include(&r, "cuda.h", &name) ||
        !ks_finish_headers(&r))
        return false;
    outline->sources = sources;
    outline->source_count = paths->source_count;
    outline->headers = job.headers;
    outline->header_count = job.header_count;
    return true;
}

static const char *own_header(const void *context, const char *name)
{
    const ks_outline *outline = context;
    for (size_t i = 0; i < outline->header_count; i++)
        if (!outline->headers[i].standard && strcmp(outline->headers[i].name, name) == 0)
            return outline->headers[i].text;
    return NULL;
}

static ks_declarations declarations_with(const ks_outline *outline, const char *settings,
                                         ks_arena *arena)
{
    const char **texts = ks_arena_alloc(arena, outline->source_count, sizeof *texts);
    for (size_t i = 0; i < outline->source_count; i++)
        texts[i] = outline->sources[i].text;
    ks_unit_input input = {texts, outline->source_count, own_header, outline, settings};
    return ks_declarations_of(ks_unit_read(&input, arena), arena);
}

static void list_neighbours(ks_outline *outline, ks_arena *arena)
{
    const ks_declarations *all = &outline->declarations;
    for (const ks_declaration *d = all->items; d < all->items + all->count; d++) {
        if (d->kind == KS_DECLARES_KERNEL && strcmp(full_name(d, arena), outline->name) != 0)
            add_once(arena, &outline->other_kernels, full_name(d, arena));
        /* The whole file is linked, and not only what the function calls. */
        if (outline->is_function && d->kind == KS_DECLARES_HOST_FUNCTION &&
            (d->in_source || d == outline->reach.items[0]))
            add_libraries(all, d, &outline->libraries, arena);
    }
    for (ks_use use = {0};
         !outline->is_function && ks_next_use(all, outline->reach.items[0], &use);) {
        const ks_declaration *around = ks_function_around(all, use.name);
        if (around && is_callable(around) && takes_arrays(around))
            add_once(arena, &outline->launchers, full_name(around, arena));
    }
}

ks_outline *ks_outline_read(ks_arena *arena, const ks_outline_paths *paths, const char *name,
                            bool is_function, ks_error *err)
{
    ks_outline *outline = ks_arena_alloc(arena, 1, sizeof *outline);
    if (!read_files(arena, paths, outline, err))
        return NULL;
    outline->declarations = declarations_with(outline, NULL, arena);
    const ks_declarations *all = &outline->declarations;
    const ks_declaration *chosen =
        !name ? find_best(all, arena)
              : find_named(all, name, is_function ? KS_DECLARES_HOST_FUNCTION : KS_DECLARES_KERNEL,
                           arena);
    if (!chosen || (is_function && !is_callable(chosen))) {
        explain_absence(all, paths->sources[paths->source_count - 1], name, is_function, arena,
                        err);
        return NULL;
    }
    outline->name = full_name(chosen, arena);
    outline->is_function = chosen->kind != KS_DECLARES_KERNEL;
    outline->reach = ks_reach_of(all, chosen, arena);
    list_neighbours(outline, arena);
    ks_knobs_from_conditions(&outline->knobs, all, outline->reach, arena);
    ks_read_template(all, chosen, &outline->knobs, arena);
    ks_outline_update(outline, arena);
    return outline;
}

void ks_outline_update(ks_outline *outline, ks_arena *arena)
{
    outline->launch =
        ks_read_source_launch(&outline->declarations, outline->reach, &outline->knobs, arena);
}

void ks_outline_finish(ks_outline *outline, ks_arena *arena)
{
    /* An #if may choose a parameter or its type, so the source is read again as it will compile. */
    ks_declarations settled =
        declarations_with(outline, ks_outline_settings(outline, true, arena), arena);
    const ks_declaration *chosen =
        find_named(&settled, outline->name, outline->reach.items[0]->kind, arena);
    const ks_declarations *all = chosen ? &settled : &outline->declarations;
    chosen = chosen ? chosen : outline->reach.items[0];
    ks_read_parameters(all, chosen, outline->reach, &outline->knobs, &outline->arguments, arena);
    ks_read_symbols(all, ks_reach_of(all, chosen, arena), &outline->knobs, &outline->symbols,
                    arena);
    ks_read_symbols(&outline->declarations, outline->reach, &outline->knobs, &outline->symbols,
                    arena);
}

const char *ks_outline_settings(const ks_outline *outline, bool with_tested, ks_arena *arena)
{
    const ks_knobs *knobs = &outline->knobs;
    ks_buf lines = {0};
    ks_buf_add_text(&lines, "#define kernel_tuner 1\n");
    for (const char *axis = "xyz"; *axis; axis++)
        ks_buf_printf(&lines, "#define grid_size_%c 1\n", *axis);
    for (const ks_knob *knob = knobs->items; knob < knobs->items + knobs->count; knob++)
        if (!knob->in_template && (knob->kind != KS_KNOB_FLAG || knob->block_sizes) &&
            (with_tested || !knob->is_tested))
            ks_buf_printf(&lines, "#define %s %s\n", knob->name,
                          ks_knob_is_extent(knob) ? "128" : ks_knob_first(knobs, knob, arena));
    return ks_buf_keep(&lines, arena);
}

const char *ks_outline_job_name(const ks_outline *outline, ks_arena *arena)
{
    const ks_knobs *knobs = &outline->knobs;
    const char *name = outline->name;
    for (const ks_knob *knob = knobs->items; knob < knobs->items + knobs->count; knob++)
        if (knob->in_template)
            name = ks_arena_format(arena, "%s%s%s", name, name == outline->name ? "<" : ", ",
                                   knob->fixed ? knob->fixed : knob->name);
    return name == outline->name ? name : ks_arena_format(arena, "%s>", name);
}

const char *ks_outline_instance(const ks_outline *outline, ks_arena *arena)
{
    const char *rest = ks_outline_job_name(outline, arena);
    ks_buf name = {0};
    for (ks_token t = ks_scan(rest); t.kind != KS_TOKEN_END; ks_scan_next(&t)) {
        const ks_knob *knob = ks_knob_named(&outline->knobs, ks_token_with_text(t, arena).text);
        if (knob && !knob->fixed) {
            ks_buf_printf(&name, "%.*s%s", (int)(t.at - rest), rest,
                          ks_knob_first(&outline->knobs, knob, arena));
            rest = t.end;
        }
    }
    ks_buf_add_text(&name, rest);
    return ks_buf_keep(&name, arena);
}
