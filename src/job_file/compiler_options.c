/* The options for NVRTC, less the folders to search, which the snapshot of headers serves. */
#include "base/file.h"
#include "job_file/header_snapshot.h"

#include <string.h>
#include <sys/stat.h>

static const struct {
    const char *name;
    const char *why;
} refused[] = {
    {"-arch", "each GPU gets its own architecture; to choose one, pass --arch to ksweep"},
    {"--gpu-architecture", NULL}, /* the reason above */
    {"-gencode", NULL},
    {"--generate-code", NULL},
    {"-code", NULL},
    {"--gpu-code", NULL},
    {"-dlto", "it makes code that must be linked, and no PTX"},
    {"--dlink-time-opt", NULL},
    {"--optix-ir", NULL},
};

/* Only a one-letter option, such as -I, may run straight into its value. */
static bool is_option(const char *option, const char *name)
{
    size_t length = strlen(name);
    return strncmp(option, name, length) == 0 && (length == 2 || strchr("= ", option[length]));
}

static bool check_option(ks_job_reader *r, const ks_node *node)
{
    const char *why = NULL;
    for (size_t i = 0; i < KS_COUNT(refused); i++) {
        why = refused[i].why ? refused[i].why : why;
        if (is_option(node->text, refused[i].name))
            return ks_fail_at(r->err, node, "remove the option %s: %s", node->text, why);
    }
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
    bool ok = list && ks_field_list(r, list, "compiler_options", KS_MAX_NAMES) &&
              ks_field_list(r, folders, "include_dirs", KS_MAX_NAMES);
    ks_texts include_dirs = {0};
    ks_texts pre_includes = {0};
    ks_texts options = {0};
    for (size_t i = 0; ok && i < ks_node_length(folders); i++)
        ok = add_folder(r, ks_node_item(folders, i), true, &include_dirs);
    for (size_t i = 0; ok && i < list->count; i++) {
        const ks_node *node = list->items[i];
        const char *value = NULL;
        if (take_value(list, &i, "-I", "--include-path", &value))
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
    return ok;
}
