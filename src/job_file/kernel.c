/* The kernel, its macros, and the reference kernel. */
#include "base/file.h"
#include "base/suggest.h"
#include "cxx/scanner.h"
#include "job_file/header_snapshot.h"
#include "job_file/module_snapshot.h"
#include "language/languages.h"

#include <string.h>

static bool read_sources(ks_job_reader *r, const ks_node *list, ks_kernel *kernel)
{
    size_t count = ks_node_length(list);
    if (count == 0)
        return ks_fail_at(r->err, list, "source names no file");
    if (!ks_field_list(r, list, "source", KS_MAX_NAMES))
        return false;
    ks_file *files = ks_arena_alloc(r->arena, count, sizeof *files);
    kernel->sources = files;
    kernel->source_count = count;
    for (size_t i = 0; i < count; i++) {
        const ks_node *node = ks_node_item(list, i);
        const char *path = "";
        if (!ks_field_path(r, node, "source", &path))
            return false;
        kernel->language = ks_language_of_file(path);
        files[i] = (ks_file){.name = ks_path_name(path), .text = ""};
        if (r->skips_sources)
            continue;
        if (!ks_file_exists(path))
            return ks_fail_at(r->err, node, "there is no file %s; paths start at the job file",
                              path);
        if (kernel->language->is_cxx) {
            if (!ks_read_cuda_source(r, path, &files[i]))
                return ks_blame(r->err, node);
            continue;
        }
        if (count > 1)
            return ks_fail_at(r->err, node, "a %s source cannot be joined with others",
                              kernel->language->title);
        if (!(files[i].text = ks_text_read(r->arena, path, KS_MAX_SOURCE_BYTES, r->err)) ||
            (ks_has_suffix(path, ".py") && !ks_take_modules(r, path, files[i].text)))
            return ks_blame(r->err, node);
    }
    return true;
}

static bool complete_launch(ks_job_reader *r, ks_kernel *kernel)
{
    ks_launch_rule *launch = &kernel->launch;
    if (kernel->is_function || kernel->step_count)
        return ks_check_call(r, r->root, kernel, "the job");
    if (!ks_has_grid(launch))
        return ks_fail_at(r->err, r->root, "the job gives no grid; add `problem_size` or `grid`");
    if (!kernel->language->chooses_block)
        return (ks_has_block(launch) || ks_read_default_block(r, launch)) &&
               (ks_has_block(launch) ||
                ks_fail_at(r->err, r->root,
                           "the job gives no block size; add `block: [128]`, or a "
                           "parameter named block_size_x"));
    const ks_node *own = ks_node_get(r->root, ks_has_block(launch) ? "block" : "shared_bytes");
    if (own)
        return ks_fail_at(r->err, own,
                          "%s chooses the block and shared memory; remove this, "
                          "and make num_warps a parameter",
                          kernel->language->title);
    return launch->grid[0].expr || launch->grid_div[0].expr ||
           ks_fail_at(r->err, ks_node_get(r->root, "problem_size"),
                      "a %s kernel needs `grid_div` beside problem_size, or else `grid`",
                      kernel->language->title);
}

/* An expression; but a type's name, or with `any_text` whatever is no expression, is a text. */
static bool read_macro_value(ks_job_reader *r, const ks_node *node, ks_scope scope, bool any_text,
                             ks_rule *rule)
{
    if (node->kind == KS_NODE_NULL)
        return ks_rule_from_text(r, "1", node, scope, rule);
    if (node->kind == KS_NODE_LIST)
        return ks_fail_at(r->err, node, "a macro's value cannot be a list");
    if (ks_field_rule(r, node, scope, rule))
        return true;
    if (!ks_node_is_string(node) || ks_scope_has(r->variant_scope, node->text))
        return false;
    if (any_text || ks_is_type_name(node->text) || strcmp(node->text, "None") == 0)
        return ks_rule_from_text(r, ks_quoted(r->scratch, node->text), node, scope, rule);
    ks_error_append(r->err, " (to mean the text itself, write \"'%.100s'\")", node->text);
    return false;
}

static bool read_defines(ks_job_reader *r)
{
    ks_job *job = r->job;
    const ks_node *map = ks_node_get(r->root, "defines");
    if (!map || !ks_field_map(r, map, "defines", KS_MAX_NAMES))
        return !map;
    ks_define *defines = ks_arena_alloc(r->arena, map->count, sizeof *defines);
    job->defines = defines;
    job->define_count = map->count;
    for (size_t i = 0; i < map->count; i++) {
        const ks_node *key = map->keys[i];
        size_t param = ks_name_index(key->text, job->scope.names, job->param_count);
        if (param < job->param_count && job->params[param].define)
            return ks_fail_at(r->err, key,
                              "the parameter '%s' is a macro already; rename this one, "
                              "or give the parameter `define: false`",
                              key->text);
        defines[i].name = ks_arena_strdup(r->arena, key->text);
        if (!ks_field_name(r, key, "a macro") ||
            !read_macro_value(r, map->items[i], r->variant_scope, false, &defines[i].value))
            return false;
    }
    return true;
}

bool ks_read_kernel(ks_job_reader *r)
{
    ks_kernel *kernel = &r->job->kernel;
    const ks_node *source = ks_node_get(r->root, "source");
    if (r->job->candidates) {
        ks_open_folder(r, r->candidate_folder);
        return read_defines(r);
    }
    if (!ks_read_call(r, r->root, kernel) || !read_defines(r))
        return false;
    if (!source)
        return ks_fail_at(r->err, r->root, "the job has no `source`; name the kernel's file");
    if (!kernel->name[0])
        return ks_fail_at(
            r->err, r->root,
            "the job has no `kernel`; name the function to tune, or give `function` or `launches`");
    return read_sources(r, source, kernel) && complete_launch(r, kernel);
}

static bool is_mentioned(const ks_job_reader *r, const ks_kernel *kernel, const char *name)
{
    bool found =
        ks_find_word(kernel->name, name) || r->job->open_folder_count > 0 || r->skips_sources;
    for (size_t i = 0; !found && i < kernel->step_count; i++)
        found = kernel->steps[i].name && ks_find_word(kernel->steps[i].name, name);
    for (size_t i = 0; !found && i < kernel->source_count; i++)
        found = ks_find_word(kernel->sources[i].text, name);
    for (size_t i = 0; !found && i < r->job->header_count; i++)
        found = ks_find_word(r->job->headers[i].text, name);
    return found;
}

static bool read_reference_params(ks_job_reader *r, const ks_node *map, ks_reference *reference)
{
    const ks_job *job = r->job;
    size_t count = map ? map->count : 0;
    ks_rule *pins = ks_arena_alloc(r->arena, job->param_count, sizeof *pins);
    ks_define *defines = ks_arena_alloc(r->arena, count, sizeof *defines);
    reference->params = pins;
    reference->defines = defines;
    for (size_t i = 0; i < count; i++) {
        const ks_node *key = map->keys[i];
        size_t param = ks_name_index(key->text, job->scope.names, job->param_count);
        bool pinned = param < job->param_count;
        if (!ks_field_name(r, key, "a macro"))
            return false;
        if (!pinned && !is_mentioned(r, &reference->kernel, key->text)) {
            ks_node_error(r->err, key, "'%s' is not a parameter, and the reference never uses it",
                          key->text);
            ks_error_suggest(r->err, key->text, job->scope.names, job->param_count);
            return false;
        }
        ks_define *define = pinned ? NULL : &defines[reference->define_count++];
        if (define)
            define->name = ks_arena_strdup(r->arena, key->text);
        bool any_text = pinned && job->workloads[0].values[param].items[0].kind == KS_STRING;
        if (!read_macro_value(r, map->items[i], r->constant_scope, any_text,
                              define ? &define->value : &pins[param]))
            return false;
    }
    return true;
}

static bool names_own_code(const ks_node *verify)
{
    return ks_node_get(verify, "kernel") || ks_node_get(verify, "function") ||
           ks_node_get(verify, "launches");
}

static bool read_reference_kernel(ks_job_reader *r, const ks_node *verify, ks_kernel *kernel)
{
    const ks_node *source = ks_node_get(verify, "source");
    *kernel = r->job->kernel;
    const ks_node *name = ks_node_get(verify, "kernel");
    if (names_own_code(verify) && !(name && !source &&
                                    strcmp(name->text, kernel->name) ==
                                        0)) { /* only the job's kernel is known to need these */
        memset(kernel->launch.cluster, 0, sizeof kernel->launch.cluster);
        kernel->launch.cooperative = (ks_rule){0};
    }
    /* Another function with another block has no use for the job's shared memory. */
    if (ks_node_get(verify, "launches") ||
        (ks_node_get(verify, "block") &&
         (source || (name && strcmp(name->text, kernel->name) != 0))))
        kernel->launch.shared_bytes = (ks_rule){0};
    if (!ks_read_call(r, verify, kernel) || (source && !read_sources(r, source, kernel)))
        return false;
    if (kernel->source_count == 0 || kernel->language->chooses_block)
        return ks_fail_at(r->err, verify, "the reference needs a `source` of its own, in CUDA");
    return ks_check_call(r, verify, kernel, "the reference") &&
           ks_check_steps(r->job, kernel, r->err);
}

static bool check_outputs(ks_job_reader *r, const ks_node *verify, bool has_reference)
{
    const ks_job *job = r->job;
    for (size_t i = 0; i < job->argument_count; i++) {
        const ks_argument *argument = &job->arguments[i];
        if (has_reference ? ks_access_is_output(argument->access)
                          : argument->expect.kind != KS_FILL_NONE)
            return true;
    }
    if (has_reference)
        return ks_fail_at(r->err, verify,
                          "there is nothing to compare with the reference; give "
                          "an array `access: out` or `access: inout`");
    return ks_fail_at(r->err, verify,
                      "there is no right answer to compare with; add a `kernel` "
                      "here, or `expect` to an output");
}

bool ks_read_reference(ks_job_reader *r)
{
    const ks_node *verify = ks_node_get(r->root, "verify");
    const ks_node *params = ks_node_get(verify, "params");
    if (!names_own_code(verify) && !ks_node_get(verify, "source") && !params) {
        for (size_t i = 0; verify && i < verify->count; i++)
            if (!ks_find_word(KS_VERDICT_KEYS, verify->keys[i]->text))
                return ks_fail_at(r->err, verify->keys[i],
                                  "`%s` needs a reference; name its `kernel`",
                                  verify->keys[i]->text);
        return (!verify || ks_node_get(verify, "sanitize") || check_outputs(r, verify, false)) &&
               ks_finish_headers(r);
    }
    ks_reference *reference = ks_arena_alloc(r->arena, 1, sizeof *reference);
    r->job->reference = reference;
    return check_outputs(r, verify, true) && read_reference_kernel(r, verify, &reference->kernel) &&
           ks_finish_headers(r) && ks_field_map(r, params, "verify.params", KS_MAX_NAMES) &&
           read_reference_params(r, params, reference);
}
