#include "language/cuda/nvcc_files.h"

#include "base/embedded.h"
#include "base/file.h"
#include "base/map.h"
#include "cxx/scanner.h"
#include "language/cuda/needs.h"

#include <stdlib.h>
#include <string.h>

#define HEADER_FILE "ksweep-header-%zu.h"
#define MARKER "ksweep_marker_"

/* A program's headers go under names of our own, so that none can hide a header of the system or
 * the toolkit from another. The stand-ins are left out, and the real headers found instead. */
static void add_with_includes(const ks_map *headers, const char *text, ks_buf *out)
{
    ks_token before = ks_scan(""), last = before;
    for (ks_token t = {.end = text}; ks_scan_next(&t); before = last, last = t) {
        bool is_operand =
            (ks_token_spells(&before, "#") && ks_token_spells(&last, "include")) ||
            (ks_token_spells(&before, "__has_include") && ks_token_spells(&last, "("));
        size_t length = is_operand ? ks_header_name_length(&t) : 0;
        if (length == 0)
            continue;
        char *name = ks_copy(t.at + 1, length);
        uint64_t number = ks_map_get(headers, ks_key_of(name, length));
        t.end = t.at + length + 2;
        if (number != KS_ABSENT && (*t.at == '"' || !ks_is_system_header(name))) {
            ks_buf_add(out, text, (size_t)(t.at - text));
            ks_buf_printf(out, "\"" HEADER_FILE "\"", (size_t)number);
            text = t.end;
        }
        free(name);
    }
    ks_buf_add_text(out, text);
    ks_buf_add_text(out, "\n\n");
}

static void add_function(size_t i, ks_entry entry, ks_buf *out)
{
    const char *passed = "static_cast<ksweep_types &&>(ksweep_values)...";
    ks_buf_printf(out,
                  "#line 1 \"<function>\"\n"
                  "typedef decltype(ksweep_parameters(%s)) ksweep_parameters_%zu;\n"
                  "struct ksweep_caller_%zu { template <class... ksweep_types>\n"
                  "static auto ksweep_call(ksweep_types &&...ksweep_values) -> decltype((%s)(%s))\n"
                  "{ return (%s)(%s); } };\n",
                  entry.name, i, i, entry.name, passed, entry.name, passed);
    ks_buf_printf(out,
                  "typedef ksweep_function<ksweep_caller_%zu, ksweep_parameters_%zu, %zu> "
                  "ksweep_function_%zu;\n"
                  "extern \"C\" { __device__ ksweep_function_%zu::ksweep_sizes " MARKER "%zu; }\n",
                  i, i, entry.argument_count, i, i, i);
}

/* A kernel's marker has it instantiated, and gives its mangled name. A function's holds the sizes
 * of its parameters. */
static void add_markers(const ks_program *program, ks_buf *out)
{
    for (size_t i = 0; i < ks_entry_count(program); i++) {
        ks_entry entry = ks_entry_at(program, i);
        if (entry.is_function)
            add_function(i, entry, out);
        else
            ks_buf_printf(out,
                          "#line 1 \"<kernel>\"\nextern \"C\" { __device__ const void *" MARKER
                          "%zu = (const void *)(%s); }\n",
                          i, entry.name);
    }
}

/* A function has a second marker, which names the types. PTX for a debugger would have to keep it.
 */
static void add_type_markers(const ks_program *program, ks_buf *out)
{
    ks_buf_printf(out, "#ifndef __CUDACC_DEBUG__\n%s", ks_embedded("nvcc/late_type_names.h"));
    for (size_t i = 0; i < program->entry_count; i++)
        if (program->entries[i].is_function)
            ks_buf_printf(out,
                          "extern \"C\" { __device__ ksweep_type_names<ksweep_function_%zu> " MARKER
                          "%zu; }\n",
                          i, program->entry_count + i);
    ks_buf_add_text(out, "#endif\n");
}

static void add_exports(const ks_program *program, ks_buf *out)
{
    ks_buf_add_text(out, "static int ksweep_find(size_t ksweep_index, void **ksweep_found)\n{\n");
    for (size_t i = 0; i < program->entry_count; i++) {
        ks_buf_printf(out, "if (ksweep_index == %zu) return ", i);
        if (program->entries[i].is_function)
            ks_buf_printf(out, "*ksweep_found = (void *)&ksweep_function_%zu::ksweep_run, 0;\n", i);
        else
            ks_buf_printf(out, "ksweep_kernel((const void *)(%s), ksweep_found);\n",
                          program->entries[i].name);
    }
    ks_buf_add_text(out, "return cudaErrorInvalidValue;\n}\n");
}

static bool write_file(const char *folder, char *name, ks_buf *text, ks_error *err)
{
    char *path = ks_path_join(folder, name);
    bool ok = ks_file_write(path, ks_buf_bytes(text), err);
    free(path);
    free(name);
    ks_buf_truncate(text, 0);
    return ok;
}

bool ks_nvcc_files_write(const ks_program *program, const char *opening, const char *folder,
                         ks_error *err)
{
    const ks_file *files = program->headers;
    ks_map headers = {0};
    for (size_t i = 0; i < program->header_count; i++)
        if (!files[i].standard)
            ks_map_put(&headers, ks_key_of(files[i].name, strlen(files[i].name)), i);
    ks_buf text = {0};
    bool has_function = ks_program_has_function(program);
    if (has_function)
        ks_buf_printf(&text, "#define KSWEEP_HAS_SYMBOLS %d\n#line 1 \"<ksweep>\"\n%s%s",
                      program->symbol_count > 0, ks_embedded("nvcc/function.h"),
                      ks_embedded("nvcc/type_names.h"));
    add_with_includes(&headers, opening, &text);
    ks_buf_add_text(&text, "#line 1 \"" KS_PROGRAM_FILE "\"\n");
    add_with_includes(&headers, program->source, &text);
    add_markers(program, &text);
    if (has_function) {
        add_exports(program, &text);
        add_type_markers(program, &text);
    }
    bool ok = write_file(folder, ks_strdup(KS_PROGRAM_FILE), &text, err);
    for (size_t i = 0; ok && i < program->header_count; i++) {
        if (files[i].standard)
            continue;
        ks_buf_printf(&text, "#line 1 \"%.*s\"\n", (int)strcspn(files[i].name, "\"\\"),
                      files[i].name);
        add_with_includes(&headers, files[i].text, &text);
        ok = write_file(folder, ks_format(HEADER_FILE, i), &text, err);
    }
    ks_buf_free(&text);
    ks_map_free(&headers);
    return ok;
}

/* The line that declares marker `index`, such as `.global .u64 ksweep_marker_0 = _Z1kPf;`. */
static const char *find_marker(const char *ptx, size_t index)
{
    char *name = ks_format(" " MARKER "%zu", index);
    const char *at = strstr(ptx, name);
    while (at && ks_is_name_char(at[strlen(name)]))
        at = strstr(at + 1, name);
    free(name);
    while (at && at > ptx && at[-1] != '\n')
        at--;
    return at;
}

/* The marker is an array of bytes, less the zeros at its end. */
static void read_bytes(const char *line, ks_buf *out)
{
    const char *at = line + strcspn(line, "[\n");
    size_t size = *at == '[' ? strtoul(at + 1, NULL, 10) : sizeof(uint32_t);
    at += strcspn(at, "{\n");
    for (size_t i = 0; i < size; i++) {
        char *end = NULL;
        ks_put_u8(out, *at == '{' || *at == ',' ? (uint8_t)strtoul(at + 1, &end, 10) : 0);
        at = end ? end : at;
    }
}

/* Adds a list such as "float*,int", from a marker's array of the struct in type_names.h. */
static void read_types(const char *line, ks_buf *out)
{
    struct {
        uint8_t is_supplied, pointers;
        char text[22];
    } name;
    ks_buf bytes = {0}, list = {0};
    if (line)
        read_bytes(line, &bytes);
    for (ks_reader in = ks_read(ks_buf_bytes(&bytes)); in.left >= sizeof name;) {
        ks_get_raw(&in, &name, sizeof name);
        if (!name.is_supplied)
            ks_buf_printf(&list, "%s%.*s%.*s", list.size ? "," : "", (int)sizeof name.text,
                          name.text[0] ? name.text : "T", name.pointers, "**");
    }
    ks_put_text(out, ks_buf_text(&list));
    ks_buf_free(&list);
    ks_buf_free(&bytes);
}

/* A marker also makes nvcc declare its kernel ahead of the definition. */
static void drop_declaration(ks_buf *ptx, const char *mangled)
{
    char *declared = ks_format(".entry %s\n", mangled);
    char *start = strstr(ptx->data, declared);
    char *end = start ? strstr(start, "\n;\n") : NULL;
    const char *next_use = end ? strstr(end, mangled) : NULL;
    free(declared);
    if (!next_use || (strncmp(next_use - strlen(".entry "), ".entry ", strlen(".entry ")) != 0 &&
                      strncmp(next_use - strlen(".globl\t"), ".globl\t", strlen(".globl\t")) != 0))
        return;
    while (start > ptx->data && start[-1] != '\n')
        start--;
    end += strlen("\n;\n");
    memmove(start, end, strlen(end) + 1);
    ks_buf_truncate(ptx, ptx->size - (size_t)(end - start));
}

static void drop_marker(ks_buf *ptx, size_t index)
{
    char *line = (char *)find_marker(ptx->data, index);
    size_t length = strcspn(line, "\n");
    length += line[length] == '\n';
    memmove(line, line + length, strlen(line + length));
    ks_buf_truncate(ptx, ptx->size - length);
}

bool ks_nvcc_read_markers(const ks_program *program, const char *ptx, ks_build *build)
{
    ks_buf_add_text(&build->ptx, ptx);
    bool is_for_debugger = strstr(ptx, ".debug_info"); /* whose tables mention the markers */
    for (size_t i = 0; i < ks_entry_count(program); i++) {
        ks_entry entry = ks_entry_at(program, i);
        const char *line = find_marker(ptx, i);
        const char *value = line ? line + strcspn(line, "=\n") : "";
        if (!line || (!entry.is_function && *value != '=')) {
            ks_buf_printf(&build->log, "error: '%s' is not a __global__ function\n", entry.name);
            return false;
        }
        char *name = entry.is_function ? ks_strdup(entry.name)
                                       : ks_copy(value + 2, strcspn(value + 2, ";\n"));
        ks_buf_printf(&build->entry, "%s%.*s", i ? "\n" : "", (int)strcspn(name, "\n"), name);
        const char *types = find_marker(ptx, ks_entry_count(program) + i);
        if (entry.is_function) {
            read_bytes(line, &build->function_params);
            read_types(types, &build->function_types);
        }
        if (types)
            drop_marker(&build->ptx, ks_entry_count(program) + i);
        if (!is_for_debugger) {
            drop_marker(&build->ptx, i);
            drop_declaration(&build->ptx, name);
        }
        free(name);
    }
    return true;
}
