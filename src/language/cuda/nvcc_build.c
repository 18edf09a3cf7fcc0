/* nvcc hands its arguments to a shell. So it runs in a folder of its own, where every file and
 * folder has a plain name, and macros go into the source. */
#include "language/cuda/nvcc_build.h"

#include "base/file.h"
#include "language/cuda/diagnosis.h"
#include "language/cuda/nvcc.h"
#include "language/cuda/nvcc_files.h"
#include "language/cuda/options.h"
#include "process/child.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define PTX_FILE "variant.ptx"
#define BINARY_FILE "variant.bin"
#define SHELL_MARKS "$`;&|<>()'\"\\*?!#~{}[]\n"

enum { MAX_FILE_BYTES = 1 << 30 };

/* Unused code is dropped before its references count, and nothing but our exports is visible, so
 * the library shares no variables with the next and can be unloaded. */
static const char library_flags[] =
    "-fPIC -fvisibility=hidden -ffunction-sections -fdata-sections -Wl,--gc-sections,--as-needed "
    "-Wl,-z,defs,--disable-new-dtags,--version-script=exports.map,--strip-debug\n";
static const char exports[] = "{ global: ksweep_entry; ksweep_symbol; ksweep_close; local: *; };\n";

typedef struct {
    const char **items;
    size_t count, capacity;
} words;

typedef struct {
    const ks_program *program;
    const ks_nvcc *nvcc;
    const char *folder;
    words options;  /* for every call */
    ks_buf opening; /* of the source */
    size_t links;
    ks_build *build;
    ks_arena arena;
    ks_error err; /* a failure of ours; nvcc's are in the log */
} compile;

static void add(compile *c, words *list, const char *word)
{
    list->items =
        ks_arena_grow(&c->arena, list->items, &list->capacity, list->count + 1, sizeof word);
    list->items[list->count++] = word;
}

static const char *path_of(compile *c, const char *name)
{
    return ks_arena_format(&c->arena, "%s/%s", c->folder, name);
}

static bool write_text(compile *c, const char *name, const char *text)
{
    return ks_file_write(path_of(c, name), (ks_bytes){text, strlen(text)}, &c->err);
}

/* Adds `flag` and a plain name that leads to path. */
static bool add_link(compile *c, words *list, const char *flag, const char *path,
                     const char *ending)
{
    const char *name = ks_arena_format(&c->arena, "ksweep-link-%zu%s", c->links++, ending);
    add(c, list, ks_arena_format(&c->arena, "%s%s", flag, name));
    return symlink(path, path_of(c, name)) == 0 ||
           ks_fail(&c->err, KS_FAILED, "cannot make a link to %s: %s", path, strerror(errno));
}

/* The value of option *index if it has one of two names. It may be the next option. */
static const char *take_value(const ks_program *program, size_t *index, const char *brief,
                              const char *full)
{
    const char *option = program->options[*index];
    const char *name = ks_option_among(option, full) ? full : brief;
    if (strncmp(option, name, strlen(name)) != 0)
        return NULL;
    const char *value = option + strlen(name) + strspn(option + strlen(name), "= ");
    return *value || *index + 1 == program->option_count ? value : program->options[++*index];
}

static void add_macro(compile *c, const char *macro)
{
    int length = (int)strcspn(macro, "=");
    /* These are meant for the headers that nvcc includes ahead of any source. */
    bool is_early = (macro[0] == '_' || strncmp(macro, "CUDA_", strlen("CUDA_")) == 0 ||
                     ks_option_among(macro, "NDEBUG")) &&
                    !strpbrk(macro, SHELL_MARKS ", ");
    if (is_early)
        add(c, &c->options, ks_arena_format(&c->arena, "-D%s", macro));
    else
        ks_buf_printf(&c->opening, "#define %.*s %s\n", length, macro,
                      macro[length] ? macro + length + 1 : "1");
}

static bool add_option(compile *c, const char *option)
{
    if (strpbrk(option, SHELL_MARKS))
        return ks_fail(&c->err, KS_BAD_INPUT,
                       "nvcc would hand the option %s to a shell; write it without any of %.*s",
                       option, (int)strlen(SHELL_MARKS) - 1, SHELL_MARKS);
    /* NVRTC takes "-maxrregcount 32" as one option. */
    char *copy = ks_arena_strdup(&c->arena, option);
    char *gap = copy + strcspn(copy, "= ");
    *gap = *gap == ' ' && copy[0] == '-' ? '=' : *gap;
    add(c, &c->options, copy);
    return true;
}

static bool read_options(compile *c)
{
    const ks_program *program = c->program;
    const char *number = program->arch + strcspn(program->arch, "0123456789");
    /* -arch=sm_90a would compile for sm_90 as well. */
    add(c, &c->options,
        ks_arena_format(&c->arena, "-gencode=arch=compute_%s,code=sm_%s", number, number));
    add(c, &c->options, "-Wno-deprecated-gpu-targets");
    bool ok = true;
    for (size_t i = 0; ok && i < program->folder_count; i++)
        ok = add_link(c, &c->options, "-I", program->folders[i], "");
    ks_buf includes = {0};
    bool has_seed = false;
    ks_buf_add_text(&c->opening, "#line 1 \"<compiler options>\"\n");
    for (size_t i = 0; ok && i < program->option_count; i++) {
        const char *option = program->options[i];
        const char *value = NULL;
        has_seed = has_seed || strstr(option, "-frandom-seed");
        bool is_passed_on = i > 0 && strncmp(program->options[i - 1], "-X", 2) == 0 &&
                            !strpbrk(program->options[i - 1], "= ");
        if (!is_passed_on && (value = take_value(program, &i, "-D", "--define-macro")))
            add_macro(c, value);
        else if (!is_passed_on && (value = take_value(program, &i, "-U", "--undefine-macro")))
            ks_buf_printf(&c->opening, "#undef %s\n", value);
        else if ((value = take_value(program, &i, "--pre-include", "--pre-include")))
            ks_buf_printf(&includes, "#include \"%s\"\n", value);
        else if (!ks_option_is_nvrtcs(option))
            ok = add_option(c, option);
    }
    ks_buf_add_text(&c->opening, ks_buf_keep(&includes, &c->arena));
    /* Else the names in an unnamed namespace change from one compile to the next. */
    if (c->nvcc->takes_seed && !has_seed)
        add(c, &c->options, "--frandom-seed=1");
    return ok;
}

static bool has_option(const compile *c, const char *start)
{
    for (size_t i = 0; i < c->options.count; i++)
        if (strncmp(c->options.items[i], start, strlen(start)) == 0)
            return true;
    return false;
}

/* Runs nvcc with the options and then these words. Its report on many kernels can be far longer
 * than a child's output may be, so that goes to a file. */
static bool run(compile *c, words more)
{
    static const char *const start[] = {"/bin/sh", "-c", "cd \"$0\" && exec \"$@\" >log 2>&1"};
    words command = {0};
    for (size_t i = 0; i < KS_COUNT(start); i++)
        add(c, &command, start[i]);
    add(c, &command, c->folder);
    add(c, &command, c->nvcc->path);
    for (size_t i = 0; i < c->options.count + more.count; i++)
        add(c, &command,
            i < c->options.count ? c->options.items[i] : more.items[i - c->options.count]);
    add(c, &command, NULL);
    const char *environment[] = {"LC_ALL=C", "TMPDIR=.", NULL};
    ks_child_options options = {
        .argv = command.items, .environment = environment, .overrides = true};
    ks_child_end end;
    return ks_child_run(&options, &c->build->log, &end, &c->err) &&
           ks_file_read(path_of(c, "log"), MAX_FILE_BYTES, &c->build->log, &c->err) &&
           !end.status && !end.signal;
}

static words words_of(compile *c, const char *text)
{
    words list = {0};
    char *rest = ks_arena_strdup(&c->arena, text);
    for (const char *word; (word = strsep(&rest, " "));)
        add(c, &list, word);
    return list;
}

static bool take_ptx(compile *c)
{
    ks_buf ptx = {0};
    bool ok = ks_file_read(path_of(c, PTX_FILE), MAX_FILE_BYTES, &ptx, &c->err) &&
              ks_nvcc_read_markers(c->program, ks_buf_text(&ptx), c->build);
    ks_buf_free(&ptx);
    return ok;
}

/* No host code is compiled, and only the entries are assembled. */
static bool build_cubin(compile *c)
{
    if (!run(c, words_of(c, "-ptx " KS_PROGRAM_FILE " -o " PTX_FILE)) || !take_ptx(c))
        return false;
    const char *ptx = ks_buf_text(&c->build->ptx);
    if (!strstr(ptx, ".entry") && ks_entry_count(c->program) > 0)
        return c->program->skips_link ||
               ks_fail(&c->err, KS_BAD_INPUT, "the program has no kernels of its own");
    words command = words_of(c, "-cubin " PTX_FILE " -o " BINARY_FILE " -Xptxas=-v");
    char *names = ks_arena_strdup(&c->arena, ks_buf_text(&c->build->entry));
    bool is_plain = !ks_program_has_function(c->program) && !strpbrk(names, "$(") &&
                    !strstr(ptx, ".debug_info");
    ks_buf entries = {0};
    for (const char *name; is_plain && (name = strsep(&names, "\n"));) {
        is_plain = strstr(ptx, ks_arena_format(&c->arena, ".entry %s(", name));
        ks_buf_printf(&entries, "%s%s", entries.size ? "," : "--entry=", name);
    }
    if (is_plain)
        add(c, &command, "-Xptxas=--options-file=entries");
    return write_text(c, "entries", ks_buf_keep(&entries, &c->arena)) &&
           write_text(c, PTX_FILE, ptx) && run(c, command);
}

static void add_run_path(ks_buf *flags, const char *folder)
{
    ks_buf_add_text(flags, "-Xlinker -rpath -Xlinker ");
    for (const char *at = folder; *at; at++)
        ks_buf_printf(flags, "%s%c", strchr(" \t\n'\"\\", *at) ? "\\" : "", *at);
    ks_buf_add_text(flags, "\n");
}

static bool add_library(compile *c, const char *name, words *command, ks_buf *flags)
{
    const char *path = name[0] == '/' ? name : ks_nvcc_library(c->nvcc, name, &c->arena);
    if (!path)
        return ks_fail(&c->err, KS_FAILED, "cannot find the library '%s'", name);
    const char *file = ks_path_name(path);
    if (!strstr(file, ".so"))
        return add_link(c, command, "", path, strstr(file, ".o") ? ".o" : ".a");
    if (strpbrk(file, SHELL_MARKS ", "))
        return ks_fail(&c->err, KS_BAD_INPUT, "nvcc cannot link a file named '%s'", file);
    const char *folder = ks_arena_copy(&c->arena, path, (size_t)(file - path));
    if (!strstr(folder, "/stubs/"))
        add_run_path(flags, folder);
    bool ok = add_link(c, command, "-L", folder, "");
    add(c, command, ks_arena_format(&c->arena, "-l:%s", file));
    return ok;
}

static bool build_library(compile *c)
{
    words command = words_of(c, "-shared " KS_PROGRAM_FILE " -o " BINARY_FILE
                                " --keep -Xptxas=-v -Xcompiler=@host-flags");
    if (!has_option(c, "-rdc") && !has_option(c, "--relocatable-device-code"))
        add(c, &command, "--no-device-link");
    if (!has_option(c, "-O") && !has_option(c, "--optimize"))
        add(c, &command, "-O2");
    ks_buf flags = {0};
    ks_buf_add_text(&flags, library_flags);
    bool ok = true;
    for (size_t i = 0; ok && i < c->program->library_count; i++)
        ok = add_library(c, c->program->libraries[i], &command, &flags);
    ok = write_text(c, "host-flags", ks_buf_keep(&flags, &c->arena)) && ok &&
         write_text(c, "exports.map", exports) && run(c, command);
    /* A program that fails later still has its PTX. */
    return (ok || ks_file_exists(path_of(c, PTX_FILE))) && take_ptx(c) && ok;
}

static void remove_all(ks_buf *log, const char *part)
{
    ks_buf cleaned = {0};
    const char *rest = ks_buf_text(log);
    for (const char *found; (found = strstr(rest, part)); rest = found + strlen(part))
        ks_buf_add(&cleaned, rest, (size_t)(found - rest));
    ks_buf_add_text(&cleaned, rest);
    ks_buf_free(log);
    *log = cleaned;
}

/* Equal compiles must have equal logs, wherever they ran. */
static void clean_log(compile *c)
{
    ks_buf *log = &c->build->log;
    char *real = realpath(c->folder, NULL);
    remove_all(log, ks_arena_format(&c->arena, "%s/", real ? real : c->folder));
    free(real);
    for (size_t i = 0; i < c->program->folder_count; i++)
        remove_all(log, ks_arena_format(&c->arena, "ksweep-link-%zu/", i));
    for (const char *name; (name = strstr(log->data, "tmpxft_"));)
        remove_all(log, ks_arena_copy(&c->arena, name,
                                      strlen("tmpxft_") +
                                          strspn(name + strlen("tmpxft_"), "0123456789abcdef_-")));
}

static void explain(compile *c)
{
    ks_buf *log = &c->build->log;
    if (c->err.message[0])
        ks_buf_printf(log, "error: %s\n", c->err.message);
    const char *text = ks_buf_text(log);
    c->build->transient = c->err.message[0] || ks_log_blames_machine(text);
    if (strstr(text, "undefined reference"))
        ks_buf_add_text(log, "Name the library that defines it in `libraries`, or add its file to "
                             "`source`.\n");
    ks_state_reason(log, "nvcc failed, and gave no reason");
}

bool ks_nvcc_build(const ks_program *program, const char *scratch, ks_build *build)
{
    compile c = {.program = program, .build = build};
    build->choice = KS_COMPILER_NVCC;
    c.nvcc = ks_nvcc_find(&c.err);
    snprintf(build->compiler, sizeof build->compiler, "nvcc%s%s", c.nvcc ? " " : "",
             c.nvcc ? c.nvcc->version : "");
    if (!c.nvcc) {
        ks_buf_printf(&build->log, "this source needs nvcc: %s\n", c.err.message);
        build->transient = true;
        return false;
    }
    build->stamp = c.nvcc->stamp;
    c.folder = ks_arena_format(&c.arena, "%s/nvcc", scratch);
    bool links = ks_program_has_function(program) && !program->skips_link && !program->wants_cubin;
    bool ok = ks_make_folders(c.folder, &c.err) && read_options(&c) &&
              ks_nvcc_files_write(program, c.opening.data, c.folder, &c.err) &&
              (links ? build_library(&c) : build_cubin(&c)) &&
              (program->skips_link ||
               ks_file_read(path_of(&c, BINARY_FILE), MAX_FILE_BYTES, &build->binary, &c.err));
    clean_log(&c);
    if (!ok)
        explain(&c);
    ks_remove_tree(c.folder);
    ks_buf_free(&c.opening);
    ks_arena_free(&c.arena);
    return ok;
}
