/* The kernel, its macros, and the reference kernel. */
#include "base/file.h"
#include "base/suggest.h"
#include "cxx/scanner.h"
#include "job_file/header_snapshot.h"
#include "language/languages.h"

#include <string.h>

/* The items of "(x, y)" or "[x, y]" as a list; any other node as it is. */
static const ks_node *split_axes(ks_job_reader *r, const ks_node *node)
{
    if (!ks_node_is_string(node) || (node->text[0] != '(' && node->text[0] != '['))
        return node;
    ks_node *list = ks_node_new(r->scratch, KS_NODE_LIST, node);
    const char *start = node->text + 1;
    int depth = 1;
    for (const char *at = start; *at;
         at = *at == '"' || *at == '\'' ? ks_skip_quoted(at) : at + 1) {
        depth += (*at == '(' || *at == '[') - (*at == ')' || *at == ']');
        if (depth > 1 || (depth == 1 && *at != ','))
            continue;
        const char *item = ks_arena_copy(r->scratch, start, (size_t)(at - start));
        if (item[strspn(item, " ")])
            ks_node_add(r->scratch, list, NULL, ks_node_string(r->scratch, item, node));
        if (depth == 0)
            return at[1] ? node : list;
        start = at + 1;
    }
    return node;
}

static bool read_axes(ks_job_reader *r, const ks_node *map, const char *key, ks_rule axes[3])
{
    const ks_node *node = split_axes(r, ks_node_get(map, key));
    size_t count = ks_node_length(node);
    if (node && (count < 1 || count > 3))
        return ks_fail_at(r->err, node, "%s has %zu axes; give 1 to 3, as [x, y, z]", key, count);
    for (size_t axis = 0; node && axis < 3; axis++) {
        axes[axis] = (ks_rule){0};
        if (axis < count && !ks_field_product(r, ks_node_item(node, axis), &axes[axis]))
            return false;
    }
    return true;
}

static bool read_launch(ks_job_reader *r, const ks_node *map, ks_launch_rule *launch)
{
    const ks_node *grid_div = ks_node_get(map, "grid_div");
    if (grid_div && ks_node_get(map, "grid"))
        return ks_fail_at(r->err, grid_div,
                          "`grid` leaves nothing for `grid_div` to do; remove one");
    bool own_block = ks_node_get(map, "block");
    if (own_block)
        memset(launch->grid_div, 0, sizeof launch->grid_div);
    if (grid_div || ks_node_get(map, "problem_size") || (own_block && launch->problem_size[0].expr))
        memset(launch->grid, 0, sizeof launch->grid);
    if (ks_node_get(map, "grid")) { /* or they would still decide the axes that it leaves out */
        memset(launch->problem_size, 0, sizeof launch->problem_size);
        memset(launch->grid_div, 0, sizeof launch->grid_div);
    }
    return read_axes(r, map, "block", launch->block) && read_axes(r, map, "grid", launch->grid) &&
           read_axes(r, map, "problem_size", launch->problem_size) &&
           read_axes(r, map, "grid_div", launch->grid_div) &&
           ks_field_rule(r, ks_node_get(map, "shared_bytes"), r->variant_scope,
                         &launch->shared_bytes);
}

static bool has_block(const ks_launch_rule *launch)
{
    return launch->block[0].expr || launch->block[1].expr || launch->block[2].expr;
}

static bool has_grid(const ks_launch_rule *launch)
{
    return launch->grid[0].expr || launch->problem_size[0].expr;
}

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
        if (!(files[i].text = ks_text_read(r->arena, path, KS_MAX_SOURCE_BYTES, r->err)))
            return ks_blame(r->err, node);
    }
    return true;
}

bool ks_read_call(ks_job_reader *r, const ks_node *map, ks_kernel *kernel)
{
    const ks_node *node = ks_node_get(map, "kernel");
    kernel->where = ks_node_where(r->arena, node ? node : map);
    if (!ks_field_text(r, node, "kernel", &kernel->name))
        return false;
    if (node && (!node->text[0] || strchr(node->text, '\n')))
        return ks_fail_at(r->err, node, "kernel must be a function's name, on one line");
    return read_launch(r, map, &kernel->launch);
}

bool ks_check_call(ks_job_reader *r, const ks_node *map, const ks_kernel *kernel, const char *what)
{
    const char *missing = !kernel->name[0]              ? "a `kernel`, the name of its function"
                          : !has_block(&kernel->launch) ? "a `block`"
                          : !has_grid(&kernel->launch)  ? "a `grid` or a `problem_size`"
                                                        : NULL;
    return !missing ||
           ks_fail_at(r->err, map, "%s needs %s, and the job has none to lend it", what, missing);
}

static bool default_block(ks_job_reader *r, ks_launch_rule *launch)
{
    static const char *const names[] = {"block_size_x", "block_size_y", "block_size_z"};
    const ks_job *job = r->job;
    for (size_t axis = 0; axis < 3; axis++) {
        size_t index = ks_name_index(names[axis], job->scope.names, job->param_count);
        if (index < job->param_count &&
            !ks_rule_from_text(r, names[axis], ks_node_get(r->root, "params")->keys[index],
                               r->variant_scope, &launch->block[axis]))
            return false;
    }
    return has_block(launch) || ks_fail_at(r->err, r->root,
                                           "the job gives no block size; add `block: [128]`, or a "
                                           "parameter named block_size_x");
}

static bool complete_launch(ks_job_reader *r, ks_kernel *kernel)
{
    ks_launch_rule *launch = &kernel->launch;
    if (!has_grid(launch))
        return ks_fail_at(r->err, r->root, "the job gives no grid; add `problem_size` or `grid`");
    if (!kernel->language->chooses_block)
        return has_block(launch) || default_block(r, launch);
    const ks_node *own = ks_node_get(r->root, has_block(launch) ? "block" : "shared_bytes");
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
    if (any_text || ks_is_type_name(node->text))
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
        return ks_fail_at(r->err, r->root, "the job has no `kernel`; name the function to tune");
    return read_sources(r, source, kernel) && complete_launch(r, kernel);
}

static bool is_mentioned(const ks_job_reader *r, const ks_kernel *kernel, const char *name)
{
    bool found =
        ks_find_word(kernel->name, name) || r->job->open_folder_count > 0 || r->skips_sources;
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

static bool read_reference_kernel(ks_job_reader *r, const ks_node *verify, ks_kernel *kernel)
{
    const ks_node *source = ks_node_get(verify, "source");
    *kernel = r->job->kernel;
    if (!ks_read_call(r, verify, kernel) || (source && !read_sources(r, source, kernel)))
        return false;
    if (kernel->source_count == 0 || kernel->language->chooses_block)
        return ks_fail_at(r->err, verify, "the reference needs a `source` of its own, in CUDA");
    /* Another function with another block has no use for the job's shared memory. */
    if (ks_node_get(verify, "block") && !ks_node_get(verify, "shared_bytes") &&
        (source || strcmp(kernel->name, r->job->kernel.name) != 0))
        kernel->launch.shared_bytes = (ks_rule){0};
    return ks_check_call(r, verify, kernel, "the reference");
}

static bool check_outputs(ks_job_reader *r, const ks_node *verify, bool has_reference)
{
    const ks_job *job = r->job;
    for (size_t i = 0; i < job->argument_count; i++) {
        const ks_argument *argument = &job->arguments[i];
        if (has_reference ? argument->access != KS_ACCESS_IN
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
    if (!ks_node_get(verify, "kernel") && !ks_node_get(verify, "source") && !params) {
        for (size_t i = 0; verify && i < verify->count; i++)
            if (!ks_has_suffix(verify->keys[i]->text, "tol"))
                return ks_fail_at(r->err, verify->keys[i],
                                  "`%s` needs a reference; name its `kernel`",
                                  verify->keys[i]->text);
        return (!verify || check_outputs(r, verify, false)) && ks_finish_headers(r);
    }
    ks_reference *reference = ks_arena_alloc(r->arena, 1, sizeof *reference);
    r->job->reference = reference;
    return check_outputs(r, verify, true) && read_reference_kernel(r, verify, &reference->kernel) &&
           ks_finish_headers(r) && ks_field_map(r, params, "verify.params", KS_MAX_NAMES) &&
           read_reference_params(r, params, reference);
}
