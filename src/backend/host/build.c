/* A build has two steps, preprocessing and compiling, with rewrite.c between them. */
#include "backend/host/build.h"

#include "backend/host/build_files.h"
#include "backend/host/embed/host/abi.h"
#include "backend/host/explain.h"
#include "backend/host/rewrite.h"
#include "base/file.h"
#include "cxx/tokens.h"
#include "language/cuda/nvcc.h"
#include "language/languages.h"
#include "process/child.h"

#include <stdlib.h>
#include <string.h>

enum { MAX_FILE_BYTES = 1 << 30 };

/* GPU code puns types, overflows and reads through null freely. No flag names this CPU, because
 * another node may run the binary. */
static const char code_flags[] =
    "-O1 -w -fPIC -fpermissive -fsigned-char -fwrapv -fno-strict-aliasing -fno-math-errno "
    "-fno-delete-null-pointer-checks -fno-stack-protector -fvisibility=hidden -U_FORTIFY_SOURCE "
    "-fdiagnostics-color=never";
static const char binary_flags[] =
    "-pipe -fwhole-program -finline-functions -fsanitize=alignment -shared -nodefaultlibs "
    "-ffunction-sections -fdata-sections -Wl,-z,defs,--as-needed,--gc-sections";

/* The second is for a whole program. */
static const struct {
    const char *flags, *libraries;
} kinds[] = {
    {"-fno-exceptions -fno-rtti -fno-threadsafe-statics -fno-asynchronous-unwind-tables "
     "-fno-sanitize-recover=alignment",
     "-lm -lc -lgcc"},
    {"-D__KS_WHOLE", "-lstdc++ -lm -lpthread -ldl -lc -lgcc_s -lgcc"},
};

/* A list of words that ends with NULL. */
typedef struct {
    const char **items;
    size_t count, capacity;
} words;

typedef struct {
    const ks_program *program;
    ks_host_recipe recipe;
    const char *scratch;
    ks_host_files files;
    ks_arena arena;
    ks_buf messages;
} build;

static void add_word(words *list, const char *word)
{
    list->items = ks_grow(list->items, &list->capacity, list->count + 2, sizeof word);
    list->items[list->count++] = word;
    list->items[list->count] = NULL;
}

static void add_words(words *list, const char *text, ks_arena *arena)
{
    char *rest = ks_arena_strdup(arena, text);
    for (const char *word; (word = strsep(&rest, " "));)
        if (*word)
            add_word(list, word);
}

static bool starts_with(const char *text, const char *start)
{
    return strncmp(text, start, strlen(start)) == 0;
}

static const char *compiler_command(void)
{
    const char *chosen = getenv("KSWEEP_CXX");
    return chosen && chosen[strspn(chosen, " ")] ? chosen : "c++";
}

/* Runs a command to its end, frees it, and adds all that it prints to output. Messages must be in
 * English to be understood, and temporary files must go with scratch. */
static bool run(words command, const char *scratch, ks_arena *arena, ks_buf *output, ks_error *err)
{
    const char *name = command.items[0];
    const char *environment[] = {
        "LC_ALL=C", scratch ? ks_arena_format(arena, "TMPDIR=%s", scratch) : NULL, NULL};
    ks_child_options options = {
        .argv = command.items, .environment = environment, .overrides = true};
    ks_child_end end;
    ks_error why;
    bool started = ks_child_run(&options, output, &end, &why);
    free(command.items);
    if (!started)
        return ks_fail(err, KS_FAILED,
                       "the host device needs a C++ compiler, and %s. Install g++, or name a "
                       "compiler in KSWEEP_CXX",
                       why.message);
    if (end.signal)
        return ks_fail(err, KS_FAILED, "%s was ended by signal %d", name, end.signal);
    return end.status == 0 || ks_fail(err, KS_FAILED, "%s failed", name);
}

static bool ask_compiler(const char *question, ks_buf *answer, ks_error *err)
{
    ks_arena arena = {0};
    ks_buf output = {0};
    words command = {0};
    add_words(&command, compiler_command(), &arena);
    add_word(&command, question);
    bool ok = run(command, NULL, &arena, &output, err);
    if (ok)
        ks_buf_printf(answer, "%.*s, ", (int)strcspn(ks_buf_text(&output), "\n"),
                      ks_buf_text(&output));
    ks_buf_free(&output);
    ks_arena_free(&arena);
    return ok;
}

bool ks_host_compiler(ks_buf *identity, ks_error *err)
{
    if (!ask_compiler("--version", identity, err) || !ask_compiler("-dumpmachine", identity, err))
        return false;
    ks_buf recipe = {0};
    ks_buf_printf(&recipe, "%s %s %s\n", compiler_command(), code_flags, binary_flags);
    for (size_t i = 0; i < KS_COUNT(kinds); i++)
        ks_buf_printf(&recipe, "%s %s\n", kinds[i].flags, kinds[i].libraries);
    ks_host_files_describe(&recipe);
    ks_digest digest = ks_sha256(recipe.data, recipe.size);
    ks_buf_printf(identity, "headers %.16s", ks_digest_hex(&digest).text);
    ks_buf_free(&recipe);
    return true;
}

/* The value of option number `index` if it has one of NVRTC's two spellings, or NULL. */
static const char *option_value(const ks_program *program, size_t index, const char *brief,
                                const char *full)
{
    const char *option = program->options[index];
    const char *name = starts_with(option, full) ? full : brief;
    if (!starts_with(option, name))
        return NULL;
    const char *value = option + strlen(name);
    if (!*value && index + 1 < program->option_count)
        value = program->options[index + 1];
    return value + strspn(value, "= ");
}

static words start_command(build *b)
{
    const char *standard = "c++17";
    for (size_t i = 0; i < b->program->option_count; i++) {
        const char *value = option_value(b->program, i, "-std", "--std");
        if (value)
            standard = strcmp(value, "c++03") == 0 ? "c++11" : value;
    }
    words command = {0};
    add_words(&command, compiler_command(), &b->arena);
    add_words(&command, code_flags, &b->arena);
    add_words(&command, kinds[b->recipe.is_whole].flags, &b->arena);
    add_word(&command, ks_arena_format(&b->arena, "-std=%s", standard));
    return command;
}

static void add_pair(words *command, const char *flag, const char *value)
{
    add_word(command, flag);
    add_word(command, value);
}

/* The job's -D options could break the prelude, so they follow it, in a file. */
static bool write_options(build *b, const char *path, ks_error *err)
{
    ks_buf text = {0};
    ks_buf_add_text(&text, "#line 1 \"<compiler options>\"\n");
    for (size_t i = 0; i < b->program->option_count; i++) {
        const char *value;
        if ((value = option_value(b->program, i, "-D", "--define-macro"))) {
            int size = (int)strcspn(value, "=");
            ks_buf_printf(&text, "#define %.*s %s\n", size, value,
                          value[size] ? value + size + 1 : "1");
        } else if ((value = option_value(b->program, i, "-U", "--undefine-macro"))) {
            ks_buf_printf(&text, "#undef %s\n", value);
        } else if ((value = option_value(b->program, i, "-include", "--pre-include")) &&
                   !starts_with(value, "-")) {
            ks_buf_printf(&text, "#include \"%s\"\n", value);
        }
    }
    ks_buf_add_text(&text, "#include <assert.h>\n");
    bool ok = ks_file_write(path, ks_buf_bytes(&text), err);
    ks_buf_free(&text);
    return ok;
}

static bool add_system_folders(build *b, words *command, ks_error *err)
{
    for (size_t i = 0; i < KS_COUNT(b->files.stand_ins); i++)
        add_pair(command, "-isystem", b->files.stand_ins[i]);
    if (!b->recipe.is_whole)
        return true;
    const ks_nvcc *nvcc = ks_nvcc_find(err);
    if (nvcc && nvcc->include_folder[0])
        add_pair(command, "-isystem", nvcc->include_folder);
    return nvcc != NULL;
}

static bool preprocess(build *b, const char *output, ks_error *err)
{
    const char *options = ks_arena_format(&b->arena, "%s/__options.h", b->files.headers);
    if (!write_options(b, options, err))
        return false;
    const char *arch = b->program->arch ? b->program->arch : "";
    long number = ks_arch_number(arch);
    words command = start_command(b);
    add_word(&command, ks_arena_format(&b->arena, "-D__KS_ARCH=%ld0", number ? number : 90));
    if (b->files.needs_textures)
        add_word(&command, "-D__KS_TEXTURES");
    add_pair(&command, "-I", b->files.headers);
    for (size_t i = 0; i < b->program->folder_count; i++)
        add_pair(&command, "-I", b->program->folders[i]);
    if (!add_system_folders(b, &command, err)) {
        free(command.items);
        return false;
    }
    add_pair(&command, "-include", b->files.prelude);
    add_pair(&command, "-include", options);
    add_pair(&command, "-E", b->files.source);
    add_pair(&command, "-o", output);
    return run(command, b->scratch, &b->arena, &b->messages, err);
}

static bool rewrite(const build *b, const char *path, ks_error *err)
{
    ks_buf before = {0}, after = {0};
    bool ok = ks_file_read(path, MAX_FILE_BYTES, &before, err);
    if (ok) {
        ks_host_rewrite(before.data, &b->recipe, &after);
        ok = ks_file_write(path, ks_buf_bytes(&after), err);
    }
    ks_buf_free(&before);
    ks_buf_free(&after);
    return ok;
}

/* nvcc's options for a debugger or a profiler. */
static const char *debug_flags(const ks_program *program)
{
    const char *flags = "-s";
    for (size_t i = 0; i < program->option_count; i++) {
        if (ks_word_among(program->options[i], "-G --device-debug"))
            return "-g -Og";
        if (ks_word_among(program->options[i], "-lineinfo --generate-line-info"))
            flags = "-g";
    }
    return flags;
}

static bool compile(build *b, const char *input, const char *output, ks_error *err)
{
    words command = start_command(b);
    add_words(&command, binary_flags, &b->arena);
    add_words(&command, debug_flags(b->program), &b->arena);
    add_pair(&command, "-Xlinker",
             ks_arena_format(&b->arena, "--version-script=%s", b->files.exports));
    add_word(&command, input);
    add_pair(&command, "-o", output);
    add_words(&command, kinds[b->recipe.is_whole].libraries, &b->arena);
    return run(command, b->scratch, &b->arena, &b->messages, err);
}

/* Adds text without the name of scratch, so that equal failures have equal logs. */
static void add_without(ks_buf *out, const char *text, const char *scratch)
{
    for (const char *found; (found = strstr(text, scratch)); text = found + strlen(scratch))
        ks_buf_add(out, text, found - text);
    ks_buf_add_text(out, text);
}

static void explain(build *b, const ks_error *err, ks_buf *log)
{
    ks_buf cleaned = {0};
    add_without(&cleaned, ks_buf_text(&b->messages), ks_arena_format(&b->arena, "%s/", b->scratch));
    ks_host_explain(ks_buf_text(&cleaned), err->message, log);
    ks_buf_add_text(log, ks_buf_text(&cleaned));
    ks_buf_free(&cleaned);
}

/* Assembly is refused later: that costs no compile, and its row then has its PTX. */
bool ks_host_accepts(const ks_language *language, ks_buf *log)
{
    if (language->is_cxx || language->is_assembly)
        return true;
    ks_buf_printf(log,
                  "a %s kernel cannot run on the host device; use a GPU, or 'ksweep compile' for "
                  "its PTX\n",
                  language->title);
    return false;
}

static bool can_build(const ks_program *program, ks_error *err)
{
    const ks_language *language = ks_language_named(program->language);
    if (!language->is_cxx)
        return ks_fail(err, KS_FAILED, KS_CANNOT_RUN "%s kernels; use a GPU", language->title);
    if (program->symbol_count > KS_HOST_MAX_ITEMS)
        return ks_fail(err, KS_FAILED, KS_CANNOT_RUN "a kernel with over %d symbols; use a GPU",
                       KS_HOST_MAX_ITEMS);
    return true;
}

bool ks_host_build(const ks_program *program, const char *scratch, ks_buf *binary, ks_buf *log)
{
    build b = {.program = program, .scratch = scratch};
    b.recipe.calls_host_code = ks_program_has_function(program);
    b.recipe.is_whole = b.recipe.calls_host_code || program->compiler == KS_COMPILER_NVCC;
    const char *text = ks_arena_format(&b.arena, "%s/host-program.ii", scratch);
    const char *object = ks_arena_format(&b.arena, "%s/host-program.so", scratch);
    ks_error err = {0};
    bool ok = can_build(program, &err) &&
              ks_host_files_write(program, &b.recipe, scratch, &b.arena, &b.files, &err) &&
              preprocess(&b, text, &err) && rewrite(&b, text, &err) &&
              compile(&b, text, object, &err) && ks_file_read(object, MAX_FILE_BYTES, binary, &err);
    if (!ok)
        explain(&b, &err, log);
    ks_buf_free(&b.messages);
    ks_arena_free(&b.arena);
    return ok;
}
