/* The compiler, its options and its libraries. The folders to search are not among the options: the
 * snapshot of headers serves them. */
#include "base/file.h"
#include "job_file/header_snapshot.h"
#include "job_file/libraries.h"
#include "language/cuda/nvcc.h"
#include "language/cuda/nvrtc_build.h"
#include "language/cuda/options.h"
#include "language/languages.h"

#include <string.h>
#include <sys/stat.h>

static const struct {
    const char *name;
    const char *why;
} refused[] = {
    {"-arch", "each GPU gets its own architecture; to choose one, pass --arch to ksweep, or give "
              "the job an `arch`"},
    {"--gpu-architecture", NULL}, /* the reason above */
    {"-gencode", NULL},
    {"--generate-code", NULL},
    {"-code", NULL},
    {"--gpu-code", NULL},
    {"-dlto", "it makes code that must be linked, and no PTX"},
    {"--dlink-time-opt", NULL},
    {"--optix-ir", NULL},
};

static const char steering_options[] =
    "-c --compile -o --output-file -ptx --ptx -cubin --cubin -fatbin --fatbin -E --preprocess -dc "
    "--device-c -dw --device-w -dlink --device-link -lib --lib -link --link -shared --shared -run "
    "--run -M -MM -odir --output-directory -keep --keep -keep-dir --keep-dir -dryrun --dryrun "
    "-cudart "
    "--cudart -optf --options-file";

/* Only a one-letter option, such as -I, may run straight into its value. */
static bool is_option(const char *option, const char *name)
{
    size_t length = strlen(name);
    return strncmp(option, name, length) == 0 && (length == 2 || strchr("= ", option[length]));
}

static bool is_library(const char *option)
{
    return is_option(option, "-l") &&
           !ks_option_among(option, "-lineinfo -lib -link -lto -ltoir -ldir");
}

static bool check_option(ks_job_reader *r, const ks_node *node)
{
    const char *why = NULL;
    for (size_t i = 0; i < KS_COUNT(refused); i++) {
        why = refused[i].why ? refused[i].why : why;
        if (is_option(node->text, refused[i].name))
            return ks_fail_at(r->err, node, "remove the option %s: %s", node->text, why);
    }
    if (ks_option_among(node->text, steering_options))
        return ks_fail_at(r->err, node,
                          "remove the option %s: ksweep decides what the compiler makes",
                          node->text);
    return r->job->compiler != KS_COMPILER_NVRTC || !ks_option_is_nvccs(node->text) ||
           ks_fail_at(r->err, node, "%s is an option of nvcc; remove it, or `compiler: nvrtc`",
                      node->text);
}

/* The first `function` key of a job, its reference or their steps. */
static const ks_node *find_function(const ks_node *node)
{
    if (!node)
        return NULL;
    const ks_node *found = ks_node_get(node, "function");
    for (size_t i = 0; !found && node->kind == KS_NODE_LIST && i < node->count; i++)
        found = find_function(node->items[i]);
    found = found ? found : find_function(ks_node_get(node, "launches"));
    return found ? found : find_function(ks_node_get(node, "verify"));
}

static bool read_compiler(ks_job_reader *r)
{
    size_t choice = KS_COMPILER_AUTO;
    if (!ks_field_choice(r, ks_node_get(r->root, "compiler"), "compiler", "auto nvrtc nvcc",
                         &choice))
        return false;
    r->job->compiler = (ks_compiler_choice)choice;
    const ks_node *function = choice == KS_COMPILER_NVRTC ? find_function(r->root) : NULL;
    return !function ||
           ks_fail_at(r->err, function,
                      "NVRTC cannot compile a host function; remove `compiler: nvrtc`");
}

/* Whether it takes a value is not known here, so the compilers are asked both ways. */
static bool check_spelling(ks_job_reader *r, const ks_node *key)
{
    static const char *const usual[] = {"--maxrregcount", "--use_fast_math", "--fmad",
                                        "--ftz",          "--prec-div",      "--prec-sqrt",
                                        "--restrict",     "-Xptxas",         "-O"};
    const char *name = key->text;
    if (r->skips_sources || ks_name_index(name, usual, KS_COUNT(usual)) < KS_COUNT(usual) ||
        ks_option_is_nvccs(name) || !ks_nvrtc_lacks_option(name) ||
        !ks_nvrtc_lacks_option(ks_arena_format(r->scratch, "%s=1", name)) ||
        ks_nvcc_takes_option(name))
        return true;
    ks_node_error(r->err, key, "no compiler here knows the option %.100s", name);
    ks_error_suggest(r->err, name, usual, KS_COUNT(usual));
    return false;
}

static bool check_tuned_name(ks_job_reader *r, const ks_node *key)
{
    const char *name = key->text;
    if (name[0] != '-' || !name[1] || strpbrk(name, " \t\n"))
        return ks_fail_at(r->err, key, "'%.100s' is no option; write one such as --maxrregcount",
                          name);
    if (strcmp(name, "-D") == 0 || is_option(name, "-I") || is_library(name) ||
        is_option(name, "-L") ||
        ks_option_among(name, "--include-path -include --pre-include --library --library-path"))
        return ks_fail_at(
            r->err, key,
            "the option %s cannot be tuned; choose with a parameter and an #if instead", name);
    bool may_repeat = strncmp(name, "-X", 2) == 0 || strstr(name, "-options");
    for (size_t i = 0; !may_repeat && i < r->job->option_count; i++) {
        const char *fixed = r->job->options[i];
        if (ks_option_among(fixed + strspn(fixed, "-"), name + strspn(name, "-")))
            return ks_fail_at(r->err, key, "%s is in compiler_options too; remove it from there",
                              name);
    }
    return check_option(r, key) && check_spelling(r, key);
}

static bool read_tuned_options(ks_job_reader *r)
{
    const ks_node *map = ks_node_get(r->root, "tuned_options");
    if (!map || !ks_field_map(r, map, "tuned_options", KS_MAX_NAMES))
        return !map;
    const ks_node *sources = ks_node_get(r->root, "source");
    const ks_language *language =
        ks_language_of_file(ks_node_length(sources) ? ks_node_item(sources, 0)->text : "");
    if (!language->is_cxx)
        return ks_fail_at(r->err, map,
                          "a %s source takes no compiler options; remove tuned_options",
                          language->title);
    ks_define *options = ks_arena_alloc(r->arena, map->count, sizeof *options);
    for (size_t i = 0; i < map->count; i++) {
        options[i].name = ks_arena_strdup(r->arena, map->keys[i]->text);
        if (!check_tuned_name(r, map->keys[i]))
            return false;
        if (map->items[i]->kind != KS_NODE_SCALAR)
            return ks_fail_at(r->err, map->keys[i],
                              "%s needs an expression; list its values under `params`, and give "
                              "that parameter's name here",
                              options[i].name);
        if (!ks_field_rule(r, map->items[i], r->variant_scope, &options[i].value))
            return false;
    }
    r->job->tuned_options = options;
    r->job->tuned_option_count = map->count;
    return true;
}

/* The toolkit's own folders are always searched, and are not part of a job. */
static bool is_toolkit(ks_job_reader *r, const char *folder)
{
    return ks_file_exists(ks_path_in(r->scratch, folder, "cuda_fp16.h")) ||
           ks_file_exists(ks_path_in(r->scratch, folder, "../cuda_fp16.h"));
}

static bool add_folder(ks_job_reader *r, const ks_node *node, bool must_exist, ks_texts *folders)
{
    const char *folder = NULL;
    if (!ks_field_path(r, node, "a folder to include from", &folder))
        return false;
    struct stat status;
    if (stat(folder, &status) != 0 || !S_ISDIR(status.st_mode)) {
        if (must_exist)
            return ks_fail_at(r->err, node, "there is no folder %s; paths start at the job file",
                              folder);
        ks_reader_warn(r, node, "there is no folder %s to include from", folder);
    } else if (!is_toolkit(r, folder)) {
        ks_texts_add(r->arena, folders, folder);
    }
    return true;
}

/* Gives a list of the options that are not blank. A lone text is split at its blanks. */
static const ks_node *split_options(ks_job_reader *r, const ks_node *node)
{
    ks_node *list = ks_node_new(r->scratch, KS_NODE_LIST, r->root);
    for (size_t i = 0; i < ks_node_length(node); i++) {
        const ks_node *item = ks_node_item(node, i);
        const char *at = "";
        if (item->kind != KS_NODE_NULL && !ks_field_text(r, item, "a compiler option", &at))
            return NULL;
        while (*(at += strspn(at, " \t\n"))) {
            size_t length = strcspn(at, item == node ? " \t\n" : "\n");
            const char *option = ks_arena_copy(r->arena, at, length);
            ks_node_add(r->scratch, list, NULL, ks_node_string(r->scratch, option, item));
            at += length;
        }
    }
    return list;
}

/* The value of option *index if it has one of two names. It may be the next item. */
static bool take_value(const ks_node *list, size_t *index, const char *name, const char *alias,
                       const char **value)
{
    const char *option = list->items[*index]->text;
    if (!is_option(option, name) && !is_option(option, name = alias))
        return false;
    *value = option + strlen(name) + strspn(option + strlen(name), "= ");
    if (!**value && *index + 1 < list->count)
        *value = list->items[++*index]->text;
    return true;
}

bool ks_read_compiler_options(ks_job_reader *r)
{
    const ks_node *folders = ks_node_get(r->root, "include_dirs");
    const ks_node *list = split_options(r, ks_node_get(r->root, "compiler_options"));
    bool ok = list && read_compiler(r) &&
              ks_field_list(r, list, "compiler_options", KS_MAX_NAMES) &&
              ks_field_list(r, folders, "include_dirs", KS_MAX_NAMES);
    ks_texts include_dirs = {0};
    ks_texts pre_includes = {0};
    ks_texts options = {0};
    ks_node *libraries = ks_node_new(r->scratch, KS_NODE_LIST, r->root);
    ks_texts library_dirs = {0};
    for (size_t i = 0; ok && i < ks_node_length(folders); i++)
        ok = add_folder(r, ks_node_item(folders, i), true, &include_dirs);
    for (size_t i = 0; ok && i < list->count; i++) {
        const ks_node *node = list->items[i];
        const char *value = NULL;
        /* The word after a bare -Xcompiler is that compiler's. */
        if (ks_option_among(node->text,
                            "-Xcompiler -Xlinker --compiler-options --linker-options") &&
            !strpbrk(node->text, "= ") && i + 1 < list->count && (ok = check_option(r, node)))
            ks_texts_add(r->arena, &options,
                         ks_arena_format(r->arena, "%s=%s", node->text, list->items[++i]->text));
        else if ((node->text[1] != 'l' || is_library(node->text)) &&
                 take_value(list, &i, "-l", "--library", &value))
            ks_node_add(r->scratch, libraries, NULL, ks_node_string(r->scratch, value, node));
        else if (take_value(list, &i, "-L", "--library-path", &value))
            ks_texts_add(r->scratch, &library_dirs, ks_path_in(r->scratch, r->folder, value));
        else if (take_value(list, &i, "-I", "--include-path", &value) ||
                 take_value(list, &i, "-isystem", "--system-include", &value))
            ok = add_folder(r, ks_node_string(r->scratch, value, node), false, &include_dirs);
        else if (take_value(list, &i, "-include", "--pre-include", &value))
            ks_texts_add(r->scratch, &pre_includes, value);
        else if ((ok = check_option(r, node)))
            ks_texts_add(r->arena, &options, node->text);
    }
    ks_start_headers(r, include_dirs.items, include_dirs.count);
    for (size_t i = 0; ok && i < pre_includes.count; i++) {
        const char *name = NULL;
        if (!ks_pre_include(r, pre_includes.items[i], &name))
            return ks_blame(r->err, ks_node_get(r->root, "compiler_options"));
        ks_texts_add(r->arena, &options, ks_arena_format(r->arena, "--pre-include=%s", name));
    }
    r->job->options = options.items;
    r->job->option_count = options.count;
    return ok && read_tuned_options(r) && ks_read_libraries(r, libraries, library_dirs);
}
