#include "cli/best_header.h"

#include "backend/backends.h"
#include "cli/display.h"
#include "cli/row_steps.h"
#include "cxx/tokens.h"
#include "job_file/words.h"
#include "language/languages.h"

#include <ctype.h>
#include <inttypes.h>
#include <math.h>
#include <string.h>

typedef struct {
    ks_overview *overview;
    const char *upper, *lower; /* the job's name, as the start of identifiers */
    size_t most_options, most_steps;
    ks_map ids;
    /* The parts that have something for each entry. The last two are of the kernel's own macros. */
    ks_buf names, table, macros, defines, undefines;
    ks_arena *arena;
} header;

/* The names in the table's types. */
static const char *const fields[] = {
    "workload", "device",       "arch",    "cpu_timed", "verified",    "time_ms",  "grid",
    "block",    "shared_bytes", "options", "params",    "arch_name",   "compiler", "step_count",
    "steps",    "kernel",       "count",   "cluster",   "cooperative",
};

static const char *identifier(ks_arena *arena, const char *text, int (*set_case)(int))
{
    char *name = ks_arena_alloc(arena, strlen(text) + 1, 1);
    size_t length = 0;
    for (; *text; text++) {
        if (isalnum((unsigned char)*text))
            name[length++] = (char)set_case((unsigned char)*text);
        else if (length > 0 && name[length - 1] != '_')
            name[length++] = '_';
    }
    if (length > 0 && name[length - 1] == '_')
        name[length - 1] = '\0';
    return name;
}

static const char *literal(const header *h, const char *text)
{
    ks_buf escaped = {0};
    for (const unsigned char *at = (const unsigned char *)text; *at; at++) {
        if (*at < ' ' || *at > '~')
            ks_buf_printf(&escaped, "\\%03o", *at);
        else /* a question mark could start a trigraph */
            ks_buf_printf(&escaped, "%s%c", strchr("\"\\?", *at) ? "\\" : "", *at);
    }
    const char *quoted = ks_arena_format(h->arena, "\"%s\"", ks_buf_text(&escaped));
    ks_buf_free(&escaped);
    return quoted;
}

/* Whether a macro can stand for these very words, in C and in C++: they hold no comment, open
 * quote, trigraph or line splice, and nothing that the preprocessor would act on. */
static bool is_plain_code(const header *h, const char *value)
{
    if (strlen(ks_harmless(h->arena, value)) != strlen(value) || strstr(value, "??"))
        return false;
    for (ks_token token = {.end = value};;) {
        const char *start = token.end + strspn(token.end, " ");
        bool has_more = ks_scan_next(&token);
        if (token.at != start || !has_more)
            return token.at == start;
        char *word = ks_arena_copy(h->arena, token.at, (size_t)(token.end - token.at));
        const char *quote = strpbrk(word, "\"'");
        /* Only a closed quote ends before what follows it. */
        bool is_open = quote && *ks_skip_quoted(ks_arena_format(h->arena, "%s ", quote)) != ' ';
        if (is_open || (quote && quote > word && quote[-1] == 'R') ||
            ks_word_among(word, "# ## %: %:%: \\ _Pragma __VA_ARGS__ __VA_OPT__"))
            return false;
    }
}

static void add_define(header *h, ks_buf *out, const char *prefix, const char *name,
                       const char *value)
{
    ks_buf_printf(out, "#define %s%s %s\n", prefix, name,
                  is_plain_code(h, value) ? value : literal(h, value));
}

static void add_option(header *h, const char *option, size_t *count)
{
    ks_buf_printf(&h->table, "%s, ", literal(h, option));
    ++*count;
    h->most_options = KS_MAX(h->most_options, *count);
}

static void add_kernel_macro(header *h, const char *name, const char *value, size_t *count)
{
    if (!ks_is_identifier(name) || strcmp(name, "defined") == 0)
        return;
    ks_buf_printf(&h->undefines, "#undef %s\n", name);
    ks_buf_printf(&h->defines, "#undef %s\n", name); /* another job's header may have it too */
    add_define(h, &h->defines, "", name, value);
    add_option(h, ks_arena_format(h->arena, "-D%s=%s", name, value), count);
}

static const char *as_macro(header *h, ks_value value)
{
    if (ks_is_absent(value))
        return "";
    return ks_spelt(h->arena, value.kind == KS_BOOL ? ks_int(value.i) : value);
}

/* The kernel never saw the comments in a macro's value. */
static const char *as_compiled(header *h, const char *value)
{
    bool has_comment = strstr(value, "//") || strstr(value, "/*");
    return has_comment ? ks_tokens_line(ks_tokens_of(value, h->arena), h->arena) : value;
}

/* They are taken from the top of the row's source, which has the job's `defines` and the block
 * sizes besides the parameters. A row without such a source gives just its parameters. */
static bool add_kernel_macros(header *h, size_t index, const ks_row *row, size_t *count,
                              ks_error *err)
{
    const ks_manifest *manifest = &h->overview->contents->manifest;
    ks_buf source = {0}, ptx = {0};
    ks_buf_add_text(&source, "\n");
    bool ok = ks_results_text(h->overview->results, index, KS_TEXT_SOURCE, &source, err) &&
              ks_results_text(h->overview->results, index, KS_TEXT_PTX, &ptx, err);
    bool is_cxx =
        ks_language_of_row(manifest->language, source.data + 1, ks_buf_text(&ptx))->is_cxx;
    const char *end = is_cxx ? strstr(source.data, "\n#line 1 \"") : NULL;
    ks_buf_free(&ptx);
    for (const char *at = source.data; end && (at = strstr(at, "\n#define ")) && at < end;) {
        at += strlen("\n#define ");
        char *name = ks_arena_copy(h->arena, at, strcspn(at, "\n"));
        char *value = name + strcspn(name, " ");
        if (*value)
            *value++ = '\0';
        add_kernel_macro(h, name, as_compiled(h, value), count);
    }
    for (size_t i = 0; !end && i < row->param_count; i++)
        if (manifest->params[i].define && !ks_is_absent(row->params[i]))
            add_kernel_macro(h, manifest->params[i].name, as_macro(h, row->params[i]), count);
    ks_buf_free(&source);
    return ok;
}

static void add_number(header *h, const char *prefix, const char *name, int64_t number)
{
    ks_buf_printf(&h->macros, "#define %s%s %" PRId64 "\n", prefix, name, number);
}

static void add_launch_macros(header *h, const char *prefix, const ks_row_launch *step)
{
    const struct {
        const char *name;
        const int64_t *size;
    } shapes[] = {{"GRID", step->grid}, {"BLOCK", step->block}, {"CLUSTER", step->cluster}};
    for (size_t i = 0; i < KS_COUNT(shapes); i++)
        for (size_t axis = 0; shapes[i].size[0] > 0 && axis < 3; axis++)
            add_number(h, prefix, ks_arena_format(h->arena, "%s_%c", shapes[i].name, "XYZ"[axis]),
                       shapes[i].size[axis]);
    if (step->shared_bytes >= 0)
        add_number(h, prefix, "SHARED_BYTES", step->shared_bytes);
    if (!ks_is_function_step(step))
        add_number(h, prefix, "COOPERATIVE", step->cooperative);
}

/* The one launch that stands for the row. Several steps have none. */
static ks_row_launch only_launch(const ks_row *row)
{
    ks_row_launch only = {.grid = {-1, -1, -1}, .block = {-1, -1, -1}, .shared_bytes = -1};
    if (row->launch_count == 0) { /* an imported row may know a part */
        memcpy(only.block, row->block, sizeof only.block);
        only.shared_bytes = row->dynamic_shared_bytes;
    }
    return row->launch_count == 1 ? row->launches[0] : only;
}

static void add_own_macros(header *h, const ks_row *row, const ks_row_toolchain *toolchain,
                           bool cpu_timed)
{
    const ks_manifest *manifest = &h->overview->contents->manifest;
    const char *own = ks_arena_format(h->arena, "%s_", h->upper);
    const char *prefix = ks_arena_format(h->arena, "%sPARAM_", own);
    for (size_t i = 0; i < row->param_count; i++) {
        const char *name = manifest->params[i].name;
        ks_value value = row->params[i];
        /* A candidate's id is a label, however much it may look like code. */
        bool is_label =
            row->candidate_key >= 0 && strcmp(name, "id") == 0 && value.kind == KS_STRING;
        if (ks_is_identifier(name) && !ks_is_absent(value))
            add_define(h, &h->macros, prefix, name,
                       is_label ? literal(h, value.s) : as_macro(h, value));
    }
    ks_row_launch only = only_launch(row);
    add_launch_macros(h, own, &only);
    add_number(h, own, "CPU_TIMED", cpu_timed);
    ks_buf_printf(&h->macros, "#define %sCOMPILER %s\n#define %sARCH %s\n#define %sOPTIONS %s\n",
                  own, literal(h, toolchain->compiler), own, literal(h, toolchain->arch), own,
                  literal(h, ks_toolchain_options(toolchain, false, h->arena)));
    add_number(h, own, "STEP_COUNT", (int64_t)row->launch_count);
    for (size_t i = 0; ks_steps_need_telling(row) && i < row->launch_count; i++) {
        const ks_row_launch *step = &row->launches[i];
        prefix = ks_arena_format(h->arena, "%sSTEP_%d_", own, step->step);
        ks_buf_printf(&h->macros, "#define %sKERNEL %s\n", prefix, literal(h, step->kernel));
        add_number(h, prefix, "COUNT", step->count);
        add_launch_macros(h, prefix, step);
    }
}

static const char *name_entry(header *h, size_t number, const char *workload, const char *device)
{
    const char *words = ks_arena_format(h->arena, "%s %s on %s", h->upper, workload, device);
    const char *id = identifier(h->arena, words, toupper);
    while (ks_map_put(&h->ids, ks_key_of(id, strlen(id)), number) != KS_ABSENT)
        id = ks_arena_format(h->arena, "%s_%zu", id, number);
    return id;
}

static void add_shape(header *h, const int64_t *size)
{
    ks_buf_printf(&h->table, "{%" PRId64 ", %" PRId64 ", %" PRId64 "}, ", size[0], size[1],
                  size[2]);
}

static void add_geometry(header *h, const ks_row_launch *step)
{
    add_shape(h, step->grid);
    add_shape(h, step->block);
    ks_buf_printf(&h->table, "%" PRId64 ",", step->shared_bytes);
}

static void add_steps(header *h, const ks_row *row)
{
    h->most_steps = KS_MAX(h->most_steps, row->launch_count);
    ks_buf_printf(&h->table, "%zu,\n     {", row->launch_count);
    for (size_t i = 0; i < row->launch_count; i++) {
        const ks_row_launch *step = &row->launches[i];
        ks_buf_printf(&h->table, "{%s, %" PRId64 ", ", literal(h, step->kernel), step->count);
        add_geometry(h, step);
        ks_buf_add_text(&h->table, " ");
        add_shape(h, step->cluster);
        ks_buf_printf(&h->table, "%d},\n      ", step->cooperative);
    }
    ks_buf_add_text(&h->table, "{0, 0, {0}, {0}, 0, {0}, 0}}");
}

/* The fields from `grid` on. */
static bool add_details(header *h, size_t index, const ks_row *row,
                        const ks_row_toolchain *toolchain, ks_error *err)
{
    ks_row_launch only = only_launch(row);
    add_geometry(h, &only);
    ks_buf_add_text(&h->table, "\n     {");
    size_t count = 0;
    bool ok = add_kernel_macros(h, index, row, &count, err);
    for (size_t i = 0; i < toolchain->tuned_options.count; i++)
        add_option(h, toolchain->tuned_options.items[i], &count);
    ks_buf_add_text(&h->table, "0},\n     {");
    for (size_t i = 0; i < row->param_count; i++)
        ks_buf_printf(&h->table, "%s, ", literal(h, as_macro(h, row->params[i])));
    ks_buf_printf(&h->table, "0},\n     %s, %s, ", literal(h, toolchain->arch),
                  literal(h, toolchain->compiler));
    add_steps(h, row);
    ks_buf_add_text(&h->table, "},\n");
    return ok;
}

static bool add_entry(header *h, const ks_winner *winner, size_t number, ks_error *err)
{
    const ks_contents *contents = h->overview->contents;
    size_t index = (size_t)winner->row;
    ks_row row;
    ks_row_toolchain toolchain;
    if (!ks_results_row(h->overview->results, index, KS_READ_LAUNCHES, &row, err) ||
        !ks_row_toolchain_read(h->overview->results, index, &row, h->arena, &toolchain, err))
        return false;
    const ks_device_info *device =
        row.device < 0 ? &(ks_device_info){.name = "no device"} : &contents->devices[row.device];
    const char *workload = contents->manifest.workloads[row.workload].name;
    const char *id = name_entry(h, number, workload, device->name);
    const char *caveat = ks_times_caveat(contents, row.device);
    bool cpu_timed = ks_time_labels_of(device->kind)->is_emulated;
    double time_ms = winner->final ? winner->final->time_ms : row.time_ms;
    ks_buf_printf(&h->names, "#define %s %zu /* row %" PRId64 ", %s ms%s%s%s */\n", id, number,
                  winner->row, ks_brief(h->arena, time_ms), caveat ? "; chosen by " : "",
                  caveat ? caveat : "", row.verified ? "" : "; not verified");

    ks_buf *const chains[] = {&h->macros, &h->defines, &h->undefines};
    for (size_t i = 0; i < KS_COUNT(chains); i++)
        ks_buf_printf(chains[i], "#elif %s_ENTRY == %s\n", h->upper, id);
    ks_buf_printf(&h->table, "    {%s, %s, %d, %d, %d, %.6g,\n     ", literal(h, workload),
                  literal(h, device->name), row.arch, cpu_timed, row.verified,
                  isfinite(time_ms) ? time_ms : -1);
    add_own_macros(h, &row, &toolchain, cpu_timed);
    return add_details(h, index, &row, &toolchain, err);
}

static void print_types(const header *h)
{
    puts("/* Another header's parameters may have the names of these fields. */");
    for (size_t i = 0; i < KS_COUNT(fields); i++)
        printf("#pragma push_macro(\"%s\")\n#undef %s\n", fields[i], fields[i]);
    printf("\ntypedef struct {\n"
           "    const char *kernel;\n"
           "    long count; /* of its launches, whose first has this geometry */\n"
           "    long grid[3], block[3], shared_bytes; /* -1 for a host function */\n"
           "    long cluster[3]; /* 0 for none */\n"
           "    int cooperative;\n"
           "} %s_step;\n\n"
           "typedef struct {\n"
           "    const char *workload, *device;\n"
           "    int arch; /* 90 for sm_90. Any number that is not known is -1. */\n"
           "    int cpu_timed, verified;\n"
           "    double time_ms;\n"
           "    long grid[3], block[3], shared_bytes; /* of its only step */\n"
           "    const char *options[%zu]; /* its macros and tuned options; ends with 0 */\n"
           "    const char *params[%zu]; /* in the order of %s_param_names */\n"
           "    const char *arch_name, *compiler;\n"
           "    int step_count;\n"
           "    %s_step steps[%zu];\n"
           "} %s_entry;\n\n",
           h->lower, h->most_options + 1, h->overview->contents->manifest.param_count + 1, h->lower,
           h->lower, h->most_steps + 1, h->lower);
    for (size_t i = 0; i < KS_COUNT(fields); i++)
        printf("#pragma pop_macro(\"%s\")\n", fields[i]);
}

static void print_table(const header *h)
{
    const ks_manifest *manifest = &h->overview->contents->manifest;
    puts("#ifndef __CUDACC_RTC__");
    print_types(h);
    printf("\nstatic const char *const %s_param_names[] __attribute__((__unused__)) = {\n    ",
           h->lower);
    for (size_t i = 0; i < manifest->param_count; i++)
        printf("%s, ", literal(h, manifest->params[i].name));
    printf("0};\n\nstatic const %s_entry %s_entries[] __attribute__((__unused__)) = {\n%s};\n"
           "#endif\n\n",
           h->lower, h->lower, h->table.data);
}

/* Past the guard, so that a program with several kernels can switch between their macros. */
static void print_kernel_macros(const header *h)
{
    const char *name = h->upper;
    printf("#ifndef %s_NO_MACROS\n#define %s_HAS_MACROS\n#if %s_ENTRY == %s_NO_ENTRY\n%s#endif\n",
           name, name, name, name, h->defines.data);
    printf("#elif defined(%s_HAS_MACROS)\n#undef %s_HAS_MACROS\n#if %s_ENTRY == %s_NO_ENTRY\n%s"
           "#endif\n#endif\n",
           name, name, name, name, h->undefines.data);
}

/* Entries count from 1, because the preprocessor takes a misspelt name for 0. */
static void print_parts(const header *h, size_t count)
{
    const char *name = h->upper;
    uint64_t sum = ks_key_of(h->table.data, h->table.size).low >> 1;
    printf(
        "/* The best variants that ksweep found%s: an entry for each workload and device model.\n"
        " * For an entry's macros, define %s_ENTRY as its name and include this just before the\n"
        " * kernel. %s_NO_ENTRY gives none; %s_NO_MACROS only those that start with %s_.\n"
        " * The table has entry N at %s_entries[N - 1]. */\n",
        h->overview->contents->complete ? "" : " in an incomplete sweep", name, name, name, name,
        h->lower);
    printf("#ifndef %s_KSWEEP_H\n#define %s_KSWEEP_H %#" PRIx64 "\n\n"
           "#define %s_ENTRY_COUNT %zu\n#define %s_NO_ENTRY (-1)\n%s\n",
           name, name, sum, name, count, name, h->names.data);
    print_table(h);
    printf("#ifndef %s_ENTRY\n#define %s_ENTRY %s\n#endif\n\n"
           "#if %s_ENTRY == %s_NO_ENTRY\n%s"
           "#else\n#error \"%s_ENTRY is not the name of an entry\"\n#endif\n\n",
           name, name, count == 1 ? "1" : "(-1)", name, name, h->macros.data, name);
    printf("#elif %s_KSWEEP_H + 0 != %#" PRIx64 "\n#error \"two headers have the name %s: make one "
           "again with ksweep best --format header --name OTHER\"\n#endif\n\n",
           name, sum, h->lower);
    print_kernel_macros(h);
}

bool ks_print_best_header(ks_overview *overview, const char *name, const ks_group *const *groups,
                          size_t count, ks_error *err)
{
    header h = {.overview = overview, .arena = &overview->arena};
    name = identifier(h.arena, name ? name : overview->contents->manifest.name, tolower);
    if (!isalpha((unsigned char)name[0]))
        name = ks_arena_format(h.arena, "job %s", name);
    h.lower = identifier(h.arena, name, tolower);
    h.upper = identifier(h.arena, name, toupper);
    bool ok = true;
    for (size_t i = 0; ok && i < count; i++)
        ok = add_entry(&h, &groups[i]->winner, i + 1, err);
    if (ok)
        print_parts(&h, count);
    ks_map_free(&h.ids);
    ks_buf_free(&h.names);
    ks_buf_free(&h.table);
    ks_buf_free(&h.macros);
    ks_buf_free(&h.defines);
    ks_buf_free(&h.undefines);
    return ok;
}
