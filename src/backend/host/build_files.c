#include "backend/host/build_files.h"

#include "base/embedded.h"
#include "base/file.h"
#include "cxx/tokens.h"

#include <stdlib.h>
#include <string.h>

#define EMBEDDED "host/"
#define IN_CUDA_STD                                                                                \
    "namespace std {}\nnamespace cuda { namespace std { using namespace ::std; } }\n"
#define LACKING "#include <__lacking.h>\n"
/* Under NVRTC these are ksweep's too. The system's would clash with the prelude. */
#define AS_UNDER_NVRTC                                                                             \
    "cassert cmath cstdio cstdlib cstring cuda.h math.h stdio.h stdlib.h string.h"

/* Headers too short to deserve a file in embed/host. The folder `include` is for all programs, and
 * `nvrtc` or `nvcc` for those written for that compiler. In a text, @ is the header's name without
 * its folder. With no text it is the one that NVRTC gets. */
static const struct {
    const char *folder, *names, *text;
} stand_ins[] = {
    {"nvrtc", AS_UNDER_NVRTC, NULL},
    {"nvrtc", "builtin_types.h cuda_runtime.h cuda_runtime_api.h vector_functions.h vector_types.h",
     ""},
    {"nvcc",
     "common_functions.h device_atomic_functions.h device_double_functions.h math_functions.h "
     "sm_20_atomic_functions.h sm_20_intrinsics.h sm_30_intrinsics.h sm_32_intrinsics.h "
     "sm_35_intrinsics.h sm_60_atomic_functions.h sm_61_intrinsics.h "
     "surface_indirect_functions.h texture_indirect_functions.h",
     ""},
    {"include", "device_functions.h device_launch_parameters.h", ""},
    {"include",
     "cooperative_groups/memcpy_async.h cooperative_groups/reduce.h cooperative_groups/scan.h",
     "#include <cooperative_groups.h>\n"},
    {"include",
     "cuda/std/algorithm cuda/std/array cuda/std/bit cuda/std/cassert cuda/std/cfloat "
     "cuda/std/climits cuda/std/cmath cuda/std/cstddef cuda/std/cstdint cuda/std/cstdlib "
     "cuda/std/cstring cuda/std/functional cuda/std/initializer_list cuda/std/limits "
     "cuda/std/tuple cuda/std/type_traits cuda/std/utility",
     "#include <@>\n" IN_CUDA_STD},
    {"include",
     "cuda_awbarrier.h cuda_awbarrier_primitives.h cuda_fp4.h cuda_fp6.h cuda_pipeline.h "
     "cuda_pipeline_primitives.h mma.h",
     LACKING},
};

/* Any other header in these folders is lacking too. */
static const char *const lacking_folders[] = {"cub/", "cuda/", "thrust/"};

static const char *const texture_functions[] = {"tex1D",  "tex2D",  "tex3D",
                                                "surf1D", "surf2D", "surf3D"};

/* NVRTC has these built in. They are slow to parse, so only a program that needs one gets it. */
static const struct {
    const char *mention, *header;
} built_ins[] = {
    {"std::move", "utility"},
    {"std::forward", "utility"},
    {"std::initializer_list", "initializer_list"},
    {"new (", "new"},
    {"new(", "new"},
};

static bool write_file(const char *folder, const char *name, const char *text, ks_error *err)
{
    char *path = ks_format("%s/%s", folder, name), *parent = ks_path_folder(path);
    bool ok =
        ks_make_folders(parent, err) && ks_file_write(path, (ks_bytes){text, strlen(text)}, err);
    free(parent);
    free(path);
    return ok;
}

static const char *stand_in_text(const char *name, const char *pattern, ks_arena *arena)
{
    if (!pattern)
        return ks_embedded(ks_arena_format(arena, "std/%s", name));
    const char *mark = strchr(pattern, '@');
    return mark ? ks_arena_format(arena, "%.*s%s%s", (int)(mark - pattern), pattern,
                                  ks_path_name(name), mark + 1)
                : pattern;
}

/* The files that are the same for every program, named from scratch. The list ends with {0}. */
static const ks_embedded_file *list_fixed_files(ks_arena *arena)
{
    ks_buf list = {0};
    for (size_t i = 0; i < KS_COUNT(stand_ins); i++) {
        char *rest = ks_arena_strdup(arena, stand_ins[i].names);
        for (const char *name; (name = strsep(&rest, " "));) {
            ks_embedded_file file = {
                ks_arena_format(arena, EMBEDDED "%s/%s", stand_ins[i].folder, name),
                stand_in_text(name, stand_ins[i].text, arena)};
            ks_buf_add(&list, &file, sizeof file);
        }
    }
    for (const ks_embedded_file *file = ks_embedded_files; file->name; file++)
        if (strncmp(file->name, EMBEDDED, strlen(EMBEDDED)) == 0)
            ks_buf_add(&list, file, sizeof *file);
    ks_buf_add(&list, &(ks_embedded_file){0}, sizeof(ks_embedded_file));
    return ks_buf_keep(&list, arena);
}

static bool write_fixed_files_once(const char *scratch, ks_arena *arena, ks_error *err)
{
    if (ks_file_exists(ks_arena_format(arena, "%s/" EMBEDDED "complete", scratch)))
        return true;
    for (const ks_embedded_file *file = list_fixed_files(arena); file->name; file++)
        if (!write_file(scratch, file->name, file->text, err))
            return false;
    return write_file(scratch, EMBEDDED "complete", "", err);
}

static bool mentions(const ks_program *program, const char *text)
{
    for (size_t i = 0; i < program->header_count; i++)
        if (!program->headers[i].standard && !ks_file_is_python(&program->headers[i]) &&
            strstr(program->headers[i].text, text))
            return true;
    return strstr(program->source, text) != NULL;
}

static const char *without_ampersand(const char *name)
{
    return name + (name[0] == '&');
}

static void add_entry(ks_entry entry, size_t index, ks_buf *callers, ks_buf *list)
{
    const char *name = without_ampersand(entry.name);
    if (entry.is_function) {
        ks_buf_printf(callers, "__KS_CALLER(__ks_caller_%zu, %s) ", index, name);
        ks_buf_printf(list, "__ks_function<__ks_caller_%zu, %zu>", index, entry.argument_count);
    } else {
        ks_buf_printf(list, "__ks_kernel<decltype(&%s), (&%s)>", name, name);
    }
    ks_buf_printf(list, "::__entry(&%s), ", name);
}

static void compose_source(const ks_program *program, const ks_host_recipe *recipe, ks_buf *out)
{
    for (size_t i = 0; i < KS_COUNT(built_ins) && !recipe->is_whole; i++)
        if (mentions(program, built_ins[i].mention))
            ks_buf_printf(out, "#include <%s>\n", built_ins[i].header);
    ks_buf_printf(out,
                  "#line 1 \"" KS_PROGRAM_FILE "\"\n%s\n\n#line 1 \"<kernel and symbol names>\"\n",
                  program->source);
    ks_buf list = {0};
    for (size_t i = 0; i < ks_entry_count(program); i++)
        add_entry(ks_entry_at(program, i), i, out, &list);
    ks_buf_printf(
        out, "__KS_EXPORT void *__ks_describe() { static const ks_host_entry __ks_all[] = {%s};",
        ks_buf_text(&list));
    for (size_t i = 0; i < program->symbol_count; i++)
        ks_buf_printf(out, " __ks_symbol(%s);", without_ampersand(program->symbols[i]));
    ks_buf_add_text(out, " return __ks_module_of(__ks_all); }\n");
    ks_buf_free(&list);
}

static bool is_lacking(const char *name, const ks_host_files *files, ks_arena *arena)
{
    for (size_t i = 0; i < KS_COUNT(lacking_folders); i++)
        if (strncmp(name, lacking_folders[i], strlen(lacking_folders[i])) == 0)
            return !strstr(name, "..") && name[strlen(name) - 1] != '/' &&
                   !ks_file_exists(ks_arena_format(arena, "%s/%s", files->stand_ins[2], name));
    return false;
}

/* There are too many of these to list, so a program gets those that it includes. A name that is
 * no file's, such as one in a comment, is left for the compiler to miss or to ignore. */
static void write_lacking(const char *text, const ks_host_files *files, ks_arena *arena)
{
    for (const char *at = text; (at = strstr(at, "include"));) {
        ks_token operand = ks_scan(at += strlen("include"));
        size_t length = ks_header_name_length(&operand);
        const char *name = length ? ks_arena_copy(arena, operand.at + 1, length) : "";
        ks_error ignored;
        if (is_lacking(name, files, arena))
            write_file(files->stand_ins[0], name, LACKING, &ignored);
    }
}

/* A job's own copies of NVRTC's stand-ins leave out the names that its macros have taken. */
static bool write_own_stand_ins(const ks_program *program, const ks_host_recipe *recipe,
                                const ks_host_files *files, ks_arena *arena, ks_error *err)
{
    write_lacking(program->source, files, arena);
    for (size_t i = 0; i < program->header_count; i++) {
        const ks_file *header = &program->headers[i];
        if (!header->standard)
            write_lacking(header->text, files, arena);
        else if (!recipe->is_whole && ks_word_among(header->name, AS_UNDER_NVRTC) &&
                 !write_file(files->stand_ins[0], header->name, header->text, err))
            return false;
    }
    return true;
}

/* A folder so deep that no header's name can climb out of `top`. */
static const char *header_folder(const ks_program *program, const char *top, ks_arena *arena)
{
    size_t depth = 0;
    for (size_t i = 0; i < program->header_count; i++) {
        size_t climbs = 0;
        for (const char *at = program->headers[i].name; (at = strstr(at, "..")); at += 2)
            climbs++;
        for (; depth < climbs; depth++)
            top = ks_arena_format(arena, "%s/_", top);
    }
    return top;
}

static bool write_header(const char *folder, const ks_file *header, ks_error *err)
{
    /* The compiler reads an absolute name where it lies. */
    if (header->standard || header->name[0] == '/')
        return true;
    char *text = ks_format("#line 1 \"%s\"\n%s\n", header->name, header->text);
    bool ok = write_file(folder, header->name, text, err);
    free(text);
    return ok;
}

bool ks_host_files_write(const ks_program *program, const ks_host_recipe *recipe,
                         const char *scratch, ks_arena *arena, ks_host_files *files, ks_error *err)
{
    const char *top = ks_arena_format(arena, "%s/host-program", scratch);
    files->headers = header_folder(program, top, arena);
    files->source = ks_arena_format(arena, "%s/__program.cpp", files->headers);
    files->stand_ins[0] = ks_arena_format(arena, "%s/" EMBEDDED "own", scratch);
    files->stand_ins[1] =
        ks_arena_format(arena, "%s/" EMBEDDED "%s", scratch, recipe->is_whole ? "nvcc" : "nvrtc");
    files->stand_ins[2] = ks_arena_format(arena, "%s/" EMBEDDED "include", scratch);
    files->prelude = ks_arena_format(arena, "%s/" EMBEDDED "prelude.h", scratch);
    files->exports = ks_arena_format(arena, "%s/" EMBEDDED "exports.map", scratch);
    for (size_t i = 0; i < KS_COUNT(texture_functions); i++)
        files->needs_textures |= mentions(program, texture_functions[i]);
    if (!write_fixed_files_once(scratch, arena, err))
        return false;

    ks_remove_tree(top);
    ks_remove_tree(files->stand_ins[0]);
    ks_buf source = {0};
    compose_source(program, recipe, &source);
    bool ok = write_file(files->headers, ks_path_name(files->source), source.data, err);
    ks_buf_free(&source);
    for (size_t i = 0; ok && i < program->header_count; i++)
        ok = write_header(files->headers, &program->headers[i], err);
    return ok && write_own_stand_ins(program, recipe, files, arena, err);
}

void ks_host_files_describe(ks_buf *out)
{
    ks_arena arena = {0};
    for (const ks_embedded_file *file = list_fixed_files(&arena); file->name; file++)
        ks_buf_printf(out, "%s\n%s", file->name, file->text);
    ks_arena_free(&arena);
}
