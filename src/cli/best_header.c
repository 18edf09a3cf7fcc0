#include "cli/best_header.h"

#include "backend/backends.h"
#include "cli/display.h"
#include "job_file/words.h"
#include "language/languages.h"

#include <ctype.h>
#include <inttypes.h>
#include <math.h>
#include <string.h>

typedef struct {
    ks_overview *overview;
    const char *upper, *lower; /* the job's name, as the start of identifiers */
    size_t most_options;
    ks_map ids;
    ks_buf names, table, macros; /* the three parts that have something for each entry */
    ks_arena *arena;
} header;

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

/* A value that could run on past its line, or is not plain text, is given as a string. */
static void add_define(header *h, const char *prefix, const char *name, const char *value)
{
    size_t length = strlen(value);
    if (strlen(ks_harmless(h->arena, value)) != length || strstr(value, "/*") ||
        (length > 0 && value[length - 1] == '\\'))
        value = literal(h, value);
    ks_buf_printf(&h->macros, "#define %s%s %s\n", prefix, name, value);
}

static void add_kernel_macro(header *h, const char *name, const char *value, size_t *count)
{
    if (!ks_is_identifier(name))
        return;
    add_define(h, "", name, value);
    ks_buf_printf(&h->table, "%s, ", literal(h, ks_arena_format(h->arena, "-D%s=%s", name, value)));
    ++*count;
    h->most_options = KS_MAX(h->most_options, *count);
}

static const char *as_macro(header *h, ks_value value)
{
    return ks_spelt(h->arena, value.kind == KS_BOOL ? ks_int(value.i) : value);
}

/* They are taken from the top of the row's source, which has the job's `defines` and the block
 * sizes besides the parameters. A row without such a source gives just its parameters. */
static bool add_kernel_macros(header *h, size_t index, const ks_row *row, ks_error *err)
{
    const ks_manifest *manifest = &h->overview->contents->manifest;
    ks_buf source = {0};
    ks_buf_add_text(&source, "\n");
    bool ok = !ks_language_named(manifest->language)->is_cxx ||
              ks_results_text(h->overview->results, index, KS_TEXT_SOURCE, &source, err);
    const char *end = strstr(source.data, "\n#line 1 \"");
    size_t count = 0;
    for (const char *at = source.data; end && (at = strstr(at, "\n#define ")) && at < end;) {
        at += strlen("\n#define ");
        char *name = ks_arena_copy(h->arena, at, strcspn(at, "\n"));
        char *value = name + strcspn(name, " ");
        if (*value)
            *value++ = '\0';
        add_kernel_macro(h, name, value, &count);
    }
    for (size_t i = 0; !end && i < row->param_count; i++)
        if (manifest->params[i].define)
            add_kernel_macro(h, manifest->params[i].name, as_macro(h, row->params[i]), &count);
    ks_buf_free(&source);
    return ok;
}

static void add_own_macros(header *h, const ks_row *row, bool cpu_timed)
{
    const ks_manifest *manifest = &h->overview->contents->manifest;
    const char *prefix = ks_arena_format(h->arena, "%s_PARAM_", h->upper);
    for (size_t i = 0; i < row->param_count; i++)
        if (ks_is_identifier(manifest->params[i].name))
            add_define(h, prefix, manifest->params[i].name, as_macro(h, row->params[i]));
    for (size_t axis = 0; row->block[0] > 0 && axis < 3; axis++)
        ks_buf_printf(&h->macros,
                      "#define %s_GRID_%c %" PRId64 "\n#define %s_BLOCK_%c %" PRId64 "\n", h->upper,
                      "XYZ"[axis], row -> grid[axis], h -> upper, "XYZ"[axis], row -> block[axis]);
    if (row->dynamic_shared_bytes >= 0)
        ks_buf_printf(&h->macros, "#define %s_SHARED_BYTES %" PRId64 "\n", h->upper,
                      row->dynamic_shared_bytes);
    ks_buf_printf(&h->macros, "#define %s_CPU_TIMED %d\n", h->upper, cpu_timed);
}

static const char *name_entry(header *h, size_t number, const char *workload, const char *device)
{
    const char *words = ks_arena_format(h->arena, "%s %s on %s", h->upper, workload, device);
    const char *id = identifier(h->arena, words, toupper);
    while (ks_map_put(&h->ids, ks_key_of(id, strlen(id)), number) != KS_ABSENT)
        id = ks_arena_format(h->arena, "%s_%zu", id, number);
    return id;
}

static bool add_entry(header *h, const ks_winner *winner, size_t number, ks_error *err)
{
    const ks_contents *contents = h->overview->contents;
    ks_row row;
    if (!ks_results_row(h->overview->results, (size_t)winner->row, 0, &row, err))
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

    ks_buf_printf(&h->macros, "#elif %s_ENTRY == %s\n", h->upper, id);
    ks_buf_printf(&h->table, "    {%s, %s, %d, %d, %d, %.6g,\n     ", literal(h, workload),
                  literal(h, device->name), row.arch, cpu_timed, row.verified,
                  isfinite(time_ms) ? time_ms : -1);
    for (const int64_t *size = row.grid; size; size = size == row.grid ? row.block : NULL)
        ks_buf_printf(&h->table, "{%" PRId64 ", %" PRId64 ", %" PRId64 "}, ", size[0], size[1],
                      size[2]);
    ks_buf_printf(&h->table, "%" PRId64 ",\n     {", row.dynamic_shared_bytes);
    bool ok = add_kernel_macros(h, (size_t)winner->row, &row, err);
    ks_buf_add_text(&h->table, "0},\n     {");
    for (size_t i = 0; i < row.param_count; i++)
        ks_buf_printf(&h->table, "%s, ", literal(h, as_macro(h, row.params[i])));
    ks_buf_add_text(&h->table, "0}},\n");
    add_own_macros(h, &row, cpu_timed);
    return ok;
}

static void print_table(const header *h)
{
    const ks_manifest *manifest = &h->overview->contents->manifest;
    printf("#ifndef __CUDACC_RTC__\n"
           "typedef struct {\n"
           "    const char *workload, *device;\n"
           "    int arch; /* 90 for sm_90. Any number that is not known is -1. */\n"
           "    int cpu_timed, verified;\n"
           "    double time_ms;\n"
           "    long grid[3], block[3], shared_bytes;\n"
           "    const char *options[%zu]; /* its macros, for NVRTC; ends with 0 */\n"
           "    const char *params[%zu]; /* in the order of %s_param_names */\n"
           "} %s_entry;\n\n"
           "static const char *const %s_param_names[] __attribute__((unused)) = {\n    ",
           h->most_options + 1, manifest->param_count + 1, h->lower, h->lower, h->lower);
    for (size_t i = 0; i < manifest->param_count; i++)
        printf("%s, ", literal(h, manifest->params[i].name));
    printf(
        "0};\n\nstatic const %s_entry %s_entries[] __attribute__((unused)) = {\n%s};\n#endif\n\n",
        h->lower, h->lower, h->table.data);
}

/* The table comes before the macros, which may have the names of its fields. Entries count from 1,
 * because the preprocessor takes a misspelt name for 0. */
static void print_parts(const header *h, size_t count)
{
    const char *name = h->upper;
    printf(
        "/* The best variants that ksweep found%s: an entry for each workload and device model.\n"
        " * For an entry's macros, define %s_ENTRY as its name and include this before the "
        "kernel.\n"
        " * %s_NO_ENTRY gives none. The table has entry N at %s_entries[N - 1]. */\n"
        "#ifndef %s_KSWEEP_H\n#define %s_KSWEEP_H\n\n"
        "#define %s_ENTRY_COUNT %zu\n#define %s_NO_ENTRY (-1)\n%s\n",
        h->overview->contents->complete ? "" : " in an incomplete sweep", name, name, h->lower,
        name, name, name, count, name, h->names.data);
    print_table(h);
    printf("#ifndef %s_ENTRY\n#define %s_ENTRY %s\n#endif\n\n"
           "#if %s_ENTRY == %s_NO_ENTRY\n%s"
           "#else\n#error \"%s_ENTRY is not the name of an entry\"\n#endif\n\n#endif\n",
           name, name, count == 1 ? "1" : "(-1)", name, name, h->macros.data, name);
}

bool ks_print_best_header(ks_overview *overview, const ks_group *const *groups, size_t count,
                          ks_error *err)
{
    header h = {.overview = overview, .arena = &overview->arena};
    const char *name = identifier(h.arena, overview->contents->manifest.name, tolower);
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
    return ok;
}
