/* The text of a starting job. Its sizes are guesses, and its comments say which. */
#include "base/suggest.h"
#include "job_file/kernel_outline.h"

#include <string.h>
#include <strings.h>

typedef struct {
    const ks_outline *outline;
    const char *block[3]; /* the parameter for each axis */
    const char *size;     /* the name of the one constant */
    ks_arena arena;
    ks_buf *out;
} writer;

static const char *const usual_block[] = {"block_size_x", "block_size_y", "block_size_z"};

/* The axis whose block size a knob seems to be, as BLOCK_DIM_Y is, or else -1. */
static int block_axis(const ks_knob *knob)
{
    static const char stems[] =
        "blocksize blockdim block threads numthreads nthreads threadsperblock workgroupsize";
    char plain[32] = "";
    size_t length = 0;
    for (const char *at = knob->name; *at && length + 1 < sizeof plain; at++)
        if (*at != '_')
            plain[length++] = (char)(*at | 0x20);
    int axis = length > 1 && strchr("xyz", plain[length - 1]) ? plain[--length] - 'x' : 0;
    plain[length] = '\0';
    return knob->kind != KS_KNOB_TYPE && ks_word_among(plain, stems) ? axis : -1;
}

/* An undefined macro such as WIDTH or image_height is the problem's size, not a thing to tune. */
static bool is_extent(const ks_knob *knob)
{
    static const char *const prefixes[] = {"image_", "matrix_", "grid_", "domain_", "num_"};
    static const char *const extents[] = {"n",      "m",     "size", "length", "width",
                                          "height", "depth", "rows", "cols",   "columns"};
    const char *name = knob->name;
    for (size_t i = 0; i < KS_COUNT(prefixes); i++)
        name += strncasecmp(name, prefixes[i], strlen(prefixes[i])) == 0 ? strlen(prefixes[i]) : 0;
    for (size_t i = 0; i < KS_COUNT(extents); i++)
        if (strcasecmp(name, extents[i]) == 0)
            return knob->kind == KS_KNOB_NUMBER && !knob->in_template && !knob->fallback;
    return false;
}

static void choose_names(writer *w)
{
    const ks_outline *outline = w->outline;
    for (size_t i = 0; i < outline->knob_count; i++) {
        int axis = block_axis(&outline->knobs[i]);
        if (axis >= 0 && !w->block[axis])
            w->block[axis] = outline->knobs[i].name;
    }
    for (int axis = 0; axis < 3; axis++)
        if (!w->block[axis] && axis < outline->axes)
            w->block[axis] = usual_block[axis];
    for (w->size = "n"; ks_outline_knob(outline, w->size);)
        w->size = ks_arena_format(&w->arena, "%s_", w->size);
}

static void write_paths(writer *w, const char *key, const char *const *paths, size_t count)
{
    if (count == 0)
        return;
    ks_buf_printf(w->out, "%s: %s", key, count > 1 ? "[" : "");
    for (size_t i = 0; i < count; i++) {
        ks_buf_add_text(w->out, i ? ", '" : "'");
        for (const char *at = paths[i]; *at; at++)
            ks_buf_printf(w->out, *at == '\'' ? "'%c" : "%c", *at);
        ks_buf_add_text(w->out, "'");
    }
    ks_buf_add_text(w->out, count > 1 ? "]\n" : "\n");
}

static void write_head(writer *w, const ks_outline_paths *paths)
{
    const ks_outline *outline = w->outline;
    static const char *const sizes[] = {"2**20", "1024", "128"};
    ks_buf_add_text(
        w->out,
        "# A starting job. Put right the lines marked CHECK, then try `ksweep check` on it.\n");
    write_paths(w, "source", paths->sources, paths->source_count);
    write_paths(w, "include_dirs", paths->include_dirs, paths->include_dir_count);
    ks_buf_printf(w->out, "kernel: %s", outline->kernel);
    size_t count = 0;
    for (; count < outline->knob_count && outline->knobs[count].in_template; count++)
        ks_buf_printf(w->out, "%s%s", count ? ", " : "<", outline->knobs[count].name);
    ks_buf_add_text(w->out, count ? ">\n" : "\n");
    for (size_t i = 0; i < outline->kernel_count; i++)
        if (outline->kernels[i] != outline->kernel)
            ks_buf_printf(w->out, "# The source also has the kernel %s.\n", outline->kernels[i]);
    ks_buf_printf(w->out,
                  "\nconstants: # for the expressions below; --set %s=VALUE changes one\n"
                  "  %s: %s # CHECK\n",
                  w->size, w->size, sizes[outline->axes - 1]);
    for (size_t i = 0; i < outline->knob_count; i++)
        if (is_extent(&outline->knobs[i]))
            ks_buf_printf(w->out, "  %s: %s # CHECK\n", outline->knobs[i].name, w->size);
}

static void write_param(writer *w, const ks_knob *knob, const char *name, const char *values)
{
    ks_buf_printf(w->out,
                  knob && knob->in_template ? "  %s: {values: [%s], define: false}" : "  %s: [%s]",
                  name, values);
    ks_buf_add_text(w->out, knob && knob->fallback && values == knob->fallback
                                ? " # the source's default; add more\n"
                                : "\n");
}

static void write_params(writer *w)
{
    static const char *const block_sizes[3][3] = {{"32, 64, 128, 256, 512, 1024", "1", "1"},
                                                  {"8, 16, 32", "8, 16, 32", "1"},
                                                  {"8, 16, 32", "2, 4, 8", "1, 2, 4"}};
    static const char *const choices[] = {
        [KS_KNOB_NUMBER] = "1, 2, 4", [KS_KNOB_TYPE] = "float", [KS_KNOB_SWITCH] = "0, 1"};
    const ks_outline *outline = w->outline;
    ks_buf_add_text(
        w->out,
        "\nparams: # each combination is one variant; CHECK that the kernel allows these values\n");
    for (int axis = 0; axis < 3; axis++)
        if (w->block[axis])
            write_param(w, ks_outline_knob(outline, w->block[axis]), w->block[axis],
                        block_sizes[outline->axes - 1][axis]);
    for (const ks_knob *knob = outline->knobs; knob < outline->knobs + outline->knob_count; knob++)
        if (knob->kind != KS_KNOB_FLAG && !is_extent(knob) &&
            ks_name_index(knob->name, w->block, 3) == 3)
            write_param(w, knob, knob->name,
                        knob->fallback && knob->kind != KS_KNOB_SWITCH ? knob->fallback
                                                                       : choices[knob->kind]);
    ks_buf_printf(w->out, "# restrictions:\n#   - %s >= 32\n", w->block[0]);
}

static void write_defines(writer *w)
{
    const char *heading = "\ndefines: # macros that are the same in every variant\n";
    for (size_t i = 0; i < w->outline->knob_count; i++) {
        const ks_knob *knob = &w->outline->knobs[i];
        if (is_extent(knob))
            ks_buf_printf(w->out, "%s  %s: %s\n", heading, knob->name, knob->name);
        else if (knob->kind == KS_KNOB_FLAG && ks_name_index(knob->name, w->block, 3) == 3)
            ks_buf_printf(w->out, "%s  # %s: 1 # the source asks whether this is defined\n",
                          heading, knob->name);
        else
            continue;
        heading = "";
    }
}

static const char *for_each_axis(writer *w, const char *separator)
{
    const char *text = w->size;
    for (int axis = 1; axis < w->outline->axes; axis++)
        text = ks_arena_format(&w->arena, "%s%s%s", text, separator, w->size);
    return text;
}

static void write_launch(writer *w)
{
    ks_buf_printf(
        w->out,
        "\nproblem_size: [%s] # CHECK: the grid is this over the block, rounded up\nblock: [%s",
        for_each_axis(w, ", "), w->block[0]);
    for (int axis = 1; axis < w->outline->axes; axis++)
        ks_buf_printf(w->out, ", %s", w->block[axis]);
    ks_buf_printf(
        w->out,
        "]\n# grid_div: [%s * 2] # in place of the block, if a thread does several elements\n",
        w->block[0]);
    if (w->outline->dynamic_shared)
        ks_buf_add_text(w->out,
                        "shared_bytes: 16384 # CHECK: the kernel has an extern __shared__ array\n");
}

/* Starts the variable's line, and says whether a job can name its type. */
static bool write_name_and_type(writer *w, const ks_variable *variable, ks_type *type)
{
    ks_error ignored;
    *type = (ks_type){KS_TYPE_FLOAT, 1};
    bool known = ks_outline_knob(w->outline, variable->type) ||
                 ks_type_parse(variable->type, type, &ignored);
    ks_buf_printf(w->out, "  - {name: %s, type: %s", variable->name,
                  known ? variable->type : "float");
    return known;
}

static void end_variable(writer *w, const ks_variable *variable, bool known)
{
    if (known)
        ks_buf_add_text(w->out, "}\n");
    else
        ks_buf_printf(w->out, "} # CHECK: give a plain type as large as %s\n", variable->type);
}

static void write_arguments(writer *w)
{
    static const char *const uses[] = {[KS_ACCESS_IN] = "fill: random",
                                       [KS_ACCESS_OUT] = "access: out",
                                       [KS_ACCESS_INOUT] = "fill: random, access: inout"};
    const ks_outline *outline = w->outline;
    if (outline->argument_count > 0)
        ks_buf_add_text(w->out, "\narguments: # CHECK each size and value\n");
    for (size_t i = 0; i < outline->argument_count; i++) {
        const ks_variable *argument = &outline->arguments[i];
        ks_type type;
        bool known = write_name_and_type(w, argument, &type);
        bool is_count = type.scalar >= KS_TYPE_INT32 && !ks_scalar_is_float(type.scalar);
        if (argument->is_array)
            ks_buf_printf(w->out, ", size: %s, %s", for_each_axis(w, " * "),
                          uses[argument->access]);
        else
            ks_buf_printf(w->out, ", value: %s",
                          is_count                          ? w->size
                          : ks_scalar_is_float(type.scalar) ? "1.0"
                                                            : "1");
        end_variable(w, argument, known);
    }
}

static void write_symbols(writer *w)
{
    const ks_outline *outline = w->outline;
    if (outline->symbol_count > 0)
        ks_buf_add_text(
            w->out,
            "\nsymbols: # __constant__ variables; CHECK that each size is the variable's\n");
    for (size_t i = 0; i < outline->symbol_count; i++) {
        const ks_variable *symbol = &outline->symbols[i];
        ks_type type;
        bool known = write_name_and_type(w, symbol, &type);
        ks_buf_printf(w->out, ", size: %s, fill: random",
                      symbol->size && symbol->size[0] ? symbol->size : "1");
        end_variable(w, symbol, known);
    }
}

static void write_advice(writer *w)
{
    const ks_outline *outline = w->outline;
    const char *reference = "NAME";
    for (size_t i = 0; i < outline->kernel_count; i++)
        if (outline->kernels[i] != outline->kernel && ks_is_reference_name(outline->kernels[i]))
            reference = outline->kernels[i];
    ks_buf_printf(
        w->out,
        "\n# Nothing is verified yet. Name a simple kernel that takes the same arguments:\n"
        "# verify: {kernel: %s}\n"
        "# or add `expect: EXPRESSION` (in i) or `expect: {file: answer.npy}` to an output.\n\n"
        "# metrics: {Gelements/s: %s / (time_ms * 1e6)}\n"
        "# search: {budget: 100} # try only so many variants\n",
        reference, for_each_axis(w, " * "));
}

void ks_outline_write_job(const ks_outline *outline, const ks_outline_paths *paths, ks_buf *out)
{
    writer w = {.outline = outline, .out = out};
    choose_names(&w);
    write_head(&w, paths);
    write_params(&w);
    write_defines(&w);
    write_launch(&w);
    write_arguments(&w);
    write_symbols(&w);
    write_advice(&w);
    ks_arena_free(&w.arena);
}
