#include "job_file/starter/job_text.h"

#include "job_file/starter/argument_text.h"

typedef struct {
    const ks_outline *outline;
    const ks_knobs *knobs;
    const ks_source_launch *launch;
    ks_problem_guess problem;
    ks_arena arena;
    ks_buf *out;
} writer;

/* A function that takes several sizes may well want arrays as large as their product. */
static ks_problem_guess guess_problem(writer *w)
{
    ks_problem_guess problem = {"n", w->launch->axes};
    while (ks_knob_named(w->knobs, problem.extent))
        problem.extent = ks_arena_format(&w->arena, "%s_", problem.extent);
    int sizes = 0;
    const ks_variables *arguments = &w->outline->arguments;
    for (const ks_variable *v = arguments->items; v < arguments->items + arguments->count; v++) {
        ks_type type;
        ks_error ignored;
        sizes += v->form == KS_HOLDS_VALUE && ks_type_parse(v->type, &type, &ignored) &&
                 type.scalar >= KS_TYPE_INT32 && !ks_scalar_is_float(type.scalar);
    }
    if (w->outline->is_function && sizes > 1)
        problem.axes = KS_MAX(problem.axes, 2);
    return problem;
}

static void write_quoted(writer *w, const char *text)
{
    ks_buf_add_text(w->out, "'");
    for (const char *at = text; *at; at++)
        ks_buf_printf(w->out, *at == '\'' ? "'%c" : "%c", *at);
    ks_buf_add_text(w->out, "'");
}

static void write_texts(writer *w, const char *key, const char *const *texts, size_t count)
{
    if (count == 0)
        return;
    ks_buf_printf(w->out, "%s: %s", key, count > 1 ? "[" : "");
    for (size_t i = 0; i < count; i++) {
        ks_buf_add_text(w->out, i ? ", " : "");
        write_quoted(w, texts[i]);
    }
    ks_buf_add_text(w->out, count > 1 ? "]\n" : "\n");
}

static void write_compiler(writer *w)
{
    const ks_outline *outline = w->outline;
    ks_texts options = {0};
    for (size_t i = 0; i < outline->missing_headers.count; i++)
        ks_texts_add(
            &w->arena, &options,
            ks_arena_format(&w->arena, "--pre-include=%s", outline->missing_headers.items[i]));
    for (size_t i = 0; i < outline->options.count; i++)
        ks_texts_add(&w->arena, &options, outline->options.items[i]);
    write_texts(w, "compiler_options", options.items, options.count);
    if (outline->needs_nvcc)
        ks_buf_add_text(w->out, "compiler: nvcc # the source uses names that NVRTC lacks\n");
    for (size_t i = 0; i < outline->libraries.count; i++)
        ks_buf_printf(w->out, "%s%s", i ? ", " : "libraries: [", outline->libraries.items[i]);
    ks_buf_add_text(w->out, outline->libraries.count ? "]\n" : "");
}

static void write_name(writer *w, const char *before)
{
    const char *name = ks_outline_job_name(w->outline, &w->arena);
    ks_buf_printf(w->out, "%s%s: ", before, w->outline->is_function ? "function" : "kernel");
    if (strstr(name, ": ") || strpbrk(name, "#'\""))
        write_quoted(w, name);
    else
        ks_buf_add_text(w->out, name);
    ks_buf_add_text(w->out, "\n");
}

static void write_head(writer *w, const ks_outline_paths *paths, bool has_launches)
{
    static const char *const sizes[] = {"2**20", "1024", "128"};
    const ks_outline *outline = w->outline;
    const char *extent = w->problem.extent;
    ks_buf_add_text(
        w->out,
        "# A starting job. Put right the lines marked CHECK, then try `ksweep check` on it.\n");
    write_texts(w, "source", paths->sources, paths->source_count);
    write_texts(w, "include_dirs", paths->include_dirs, paths->include_dir_count);
    write_compiler(w);
    if (!has_launches)
        write_name(w, "");
    for (size_t i = 0; i < outline->other_kernels.count; i++)
        ks_buf_printf(w->out, "# The source %shas the kernel %s.\n",
                      outline->is_function ? "" : "also ", outline->other_kernels.items[i]);
    for (size_t i = 0; i < outline->launchers.count; i++)
        ks_buf_printf(
            w->out,
            "# To tune its launcher, with the source's own grid: ksweep init --function %s\n",
            outline->launchers.items[i]);
    ks_buf_printf(w->out,
                  "\nconstants: # for the expressions below; --set %s=VALUE changes one\n"
                  "  %s: %s # CHECK\n",
                  extent, extent, sizes[w->problem.axes - 1]);
    for (size_t i = 0; i < w->knobs->count; i++)
        if (ks_knob_is_extent(&w->knobs->items[i]))
            ks_buf_printf(w->out, "  %s: %s # CHECK\n", w->knobs->items[i].name, extent);
}

static const char *param_line(writer *w, const ks_knob *knob)
{
    static const char *const origins[] = {
        [KS_VALUES_GUESSED] = "",
        [KS_VALUES_DEFAULT] = " # the source's default; add more",
        [KS_VALUES_TESTED] = " # those that the source tests for",
        [KS_VALUES_USED] = " # as the source uses it; add more",
        [KS_VALUES_WARP] = " # the threads in a warp",
    };
    if (knob->fixed || ks_knob_is_extent(knob) ||
        (knob->kind == KS_KNOB_FLAG && !knob->block_sizes))
        return "";
    return ks_arena_format(
        &w->arena, knob->in_template ? "  %s: {values: [%s], define: false}%s\n" : "  %s: [%s]%s\n",
        knob->name, ks_knob_values(w->knobs, knob, &w->arena),
        knob->block_sizes || knob->kind == KS_KNOB_SWITCH ? "" : origins[knob->origin]);
}

/* The block's come first. */
static void write_params(writer *w)
{
    ks_buf lines = {0};
    for (int axis = 0; axis < w->launch->axes && !w->outline->is_function; axis++)
        if (w->launch->block_sizes[axis])
            ks_buf_printf(&lines, "  %s: [%s]\n", w->launch->block[axis],
                          w->launch->block_sizes[axis]);
    for (int of_block = 1; of_block >= 0; of_block--)
        for (size_t i = 0; i < w->knobs->count; i++)
            if ((w->knobs->items[i].block_sizes != NULL) == of_block)
                ks_buf_add_text(&lines, param_line(w, &w->knobs->items[i]));
    if (lines.size > 0)
        ks_buf_printf(w->out,
                      "\nparams: # each combination is one variant; CHECK that the kernel allows "
                      "these values\n%s",
                      lines.data);
    else
        ks_buf_add_text(
            w->out,
            "\n# The source leaves nothing open. Tune a macro that it reads, or an option:\n"
            "# params: {registers_cap: [32, 64, 128]}\n"
            "# tuned_options: {--maxrregcount: registers_cap}\n");
    ks_buf_free(&lines);
}

static bool has_name(const char *expression)
{
    return expression[strspn(expression, "0123456789")] != '\0';
}

static void write_restrictions(writer *w)
{
    const ks_source_launch *launch = w->launch;
    const char *threads = launch->block[0];
    bool varies = has_name(threads);
    for (int axis = 1; axis < launch->axes; axis++) {
        threads = ks_arena_format(&w->arena,
                                  strchr(launch->block[axis], ' ') || strchr(launch->block[0], ' ')
                                      ? "(%s) * (%s)"
                                      : "%s * %s",
                                  threads, launch->block[axis]);
        varies |= has_name(launch->block[axis]);
    }
    if (varies && launch->most_threads && strcmp(threads, launch->most_threads) != 0)
        ks_buf_printf(w->out, "restrictions:\n  - %s <= %s # its __launch_bounds__\n", threads,
                      launch->most_threads);
    else if (varies)
        ks_buf_printf(w->out, "# restrictions:\n#   - %s >= 32\n", threads);
}

static void write_defines(writer *w)
{
    const char *heading = "\ndefines: # macros that are the same in every variant\n";
    for (const ks_knob *knob = w->knobs->items; knob < w->knobs->items + w->knobs->count; knob++) {
        if (ks_knob_is_extent(knob))
            ks_buf_printf(w->out, "%s  %s: %s\n", heading, knob->name, knob->name);
        else if (knob->kind == KS_KNOB_FLAG && !knob->block_sizes)
            ks_buf_printf(w->out, "%s  # %s: 1 # the source asks whether this is defined\n",
                          heading, knob->name);
        else
            continue;
        heading = "";
    }
}

static void write_axes(writer *w, const char *key, const char *const *axes, const char *comment)
{
    for (int axis = 0; axis < w->launch->axes; axis++)
        ks_buf_printf(w->out, "%s%s%s", axis ? "" : key, axis ? ", " : ": [", axes[axis]);
    ks_buf_printf(w->out, "]%s\n", comment);
}

/* A cooperative grid must be resident all at once, and any grid must hold whole clusters. */
static void write_whole_grid(writer *w, const char *const *covered)
{
    const ks_source_launch *launch = w->launch;
    const char *grid[3] = {0};
    for (int axis = 0; axis < launch->axes; axis++) {
        const char *cluster = launch->cluster[axis];
        if (cluster && strchr(cluster, ' '))
            cluster = ks_arena_format(&w->arena, "(%s)", cluster);
        if (launch->is_cooperative && axis > 0)
            grid[axis] = cluster ? cluster : "1";
        else if (launch->is_cooperative)
            grid[axis] = cluster ? ks_arena_format(&w->arena, "max(multiprocessors // %s, 1) * %s",
                                                   cluster, cluster)
                                 : "multiprocessors";
        else if (cluster)
            grid[axis] = ks_arena_format(&w->arena, "ceil(%s / (%s) / %s) * %s", w->problem.extent,
                                         covered[axis], cluster, cluster);
        else
            grid[axis] =
                ks_arena_format(&w->arena, "ceil(%s / (%s))", w->problem.extent, covered[axis]);
    }
    write_axes(w, "grid", grid,
               launch->is_cooperative ? " # CHECK: all its blocks must fit on the GPU at once"
                                      : " # CHECK: it must hold whole clusters");
    if (launch->is_cooperative)
        ks_buf_add_text(w->out, "cooperative: true # the kernel has a grid-wide barrier\n");
}

static void write_launch(writer *w)
{
    const ks_source_launch *launch = w->launch;
    const char *covered[3] = {0};
    bool has_grid_div = false;
    bool has_cluster = false;
    for (int axis = 0; axis < launch->axes; axis++) {
        covered[axis] = launch->grid_div[axis] ? launch->grid_div[axis] : launch->block[axis];
        has_grid_div |= launch->grid_div[axis] != NULL;
        has_cluster |= launch->cluster[axis] != NULL;
    }
    ks_buf_add_text(w->out, "\n");
    if (launch->text)
        ks_buf_printf(w->out, "# The source has: %s\n", launch->text);
    write_axes(w, "block", launch->block, "");
    if (has_cluster || launch->is_cooperative) {
        write_whole_grid(w, covered);
    } else {
        ks_buf_printf(w->out, "problem_size: [%s] # CHECK: the grid is this over %s, rounded up\n",
                      ks_each_axis(w->problem, ", ", &w->arena),
                      has_grid_div ? "grid_div" : "the block");
        if (has_grid_div)
            write_axes(w, "grid_div", covered, " # what one block covers");
        else
            ks_buf_printf(
                w->out,
                "# grid_div: [%s * 2] # in place of the block, if a thread does several elements\n",
                launch->block[0]);
    }
    if (launch->has_dynamic_shared)
        ks_buf_printf(w->out,
                      "shared_bytes: %s # CHECK: the kernel has an extern __shared__ array\n",
                      launch->shared_bytes ? launch->shared_bytes : "16384");
}

static void write_call(writer *w)
{
    const ks_variables *arguments = &w->outline->arguments;
    ks_buf_add_text(w->out, "\nlaunches: # the call takes only some of the arguments above\n");
    write_name(w, "  - ");
    for (size_t i = 0; i < arguments->count; i++)
        ks_buf_printf(w->out, "%s%s", i ? ", " : "    arguments: [", arguments->items[i].name);
    ks_buf_add_text(w->out, "]\n");
}

static void write_advice(writer *w)
{
    const ks_texts *kernels = &w->outline->other_kernels;
    const char *reference = "NAME";
    for (size_t i = 0; i < kernels->count; i++)
        if (ks_is_reference_name(kernels->items[i]))
            reference = kernels->items[i];
    ks_buf_printf(
        w->out,
        "\n# Nothing is verified yet. Name a simple kernel that takes the same arguments:\n"
        "# verify: {kernel: %s%s}\n"
        "# or add `expect: EXPRESSION` (in i) or `expect: {file: answer.npy}` to an output.\n\n"
        "# metrics: {Gelements/s: %s / (time_ms * 1e6)}\n"
        "# search: {budget: 100} # try only so many variants\n",
        reference, w->outline->is_function ? ", block: [256], grid: [1]" : "",
        ks_each_axis(w->problem, " * ", &w->arena));
}

void ks_outline_write_job(const ks_outline *outline, const ks_outline_paths *paths, ks_buf *out)
{
    writer w = {
        .outline = outline, .knobs = &outline->knobs, .launch = &outline->launch, .out = out};
    w.problem = guess_problem(&w);
    ks_buf arguments = {0};
    bool has_launches = ks_write_arguments(&outline->arguments, w.problem, &arguments);
    write_head(&w, paths, has_launches);
    write_params(&w);
    if (!outline->is_function)
        write_restrictions(&w);
    write_defines(&w);
    if (!outline->is_function)
        write_launch(&w);
    ks_buf_add_text(out, ks_buf_text(&arguments));
    if (has_launches)
        write_call(&w);
    ks_write_symbols(&outline->symbols, out);
    write_advice(&w);
    ks_buf_free(&arguments);
    ks_arena_free(&w.arena);
}
