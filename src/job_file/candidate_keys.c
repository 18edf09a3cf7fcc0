#include "job_file/candidate_keys.h"

#include "job_file/param_values.h"
#include "language/languages.h"

#include <string.h>

bool ks_read_workload_name(ks_job_reader *r, const ks_node *node, size_t *workload)
{
    const ks_job *job = r->job;
    *workload = KS_EVERY_WORKLOAD;
    if (!node)
        return true;
    if (node->kind != KS_NODE_SCALAR)
        return ks_fail_at(r->err, node, "workload must be the name of one of the job's");
    for (*workload = 0; *workload < job->workload_count; ++*workload)
        if (strcmp(job->workloads[*workload].name, node->text) == 0)
            return true;
    const char **names = ks_arena_alloc(r->scratch, job->workload_count, sizeof *names);
    for (size_t w = 0; w < job->workload_count; w++)
        names[w] = job->workloads[w].name;
    ks_node_error(r->err, node, "the job has no workload '%.200s'", node->text);
    ks_error_suggest(r->err, node->text, names, job->workload_count);
    return false;
}

static bool find_slot(ks_job_reader *r, const ks_node *key, size_t *slot)
{
    const ks_texts *names = &r->job->candidates->param_names;
    if (!ks_check_slot_name(r, key, "a parameter"))
        return false;
    if (ks_scope_has(r->job->scope, key->text))
        return ks_fail_at(r->err, key, "'%s' is %s, so it cannot name a parameter; rename this one",
                          key->text,
                          strcmp(key->text, "id") ? "a constant of the job" : "the candidate's id");
    *slot = 1 + ks_name_index(key->text, names->items, names->count);
    return *slot <= names->count ||
           ks_fail_at(r->err, key, "this candidate changed while the job was loaded; run it again");
}

static bool read_own_params(ks_job_reader *r, const ks_node *map, ks_own_settings *own)
{
    if (!map || !ks_field_map(r, map, "params", KS_MAX_NAMES))
        return !map;
    bool runs_in_all = own->workload == KS_EVERY_WORKLOAD;
    size_t count = runs_in_all ? r->job->workload_count : 1;
    ks_own_param *params = ks_arena_alloc(r->arena, map->count, sizeof *params);
    own->params = params;
    own->param_count = map->count;
    for (size_t i = 0; i < map->count; i++) {
        ks_value *lists = ks_arena_alloc(r->arena, count, sizeof *lists);
        params[i].values = lists;
        if (!find_slot(r, map->keys[i], &params[i].slot) ||
            !ks_read_param(r, map, i, runs_in_all ? 0 : own->workload, count, &params[i].param,
                           lists))
            return false;
        if (params[i].param.define &&
            ks_node_get(ks_node_get(r->root, "defines"), params[i].param.name))
            return ks_fail_at(r->err, map->keys[i],
                              "the job's `defines` has a macro '%s' already; rename this "
                              "parameter, or give it `define: false`",
                              params[i].param.name);
    }
    return true;
}

/* The constants, and the candidate's own parameters. */
static ks_scope scope_of(const ks_job *job, const ks_own_settings *own, ks_arena *arena)
{
    ks_scope scope = job->candidates->scope;
    const char **names = ks_arena_copy(arena, scope.names, scope.count * sizeof *names);
    for (size_t i = 0; i < own->param_count; i++)
        names[own->params[i].slot] = own->params[i].param.name;
    return (ks_scope){names, scope.count};
}

bool ks_read_own_settings(ks_job_reader *r, const ks_node *map, ks_own_settings *own)
{
    const ks_node *parent = ks_node_get(map, "parent");
    if (!ks_field_keys(r, map, "`ksweep`", "params restrictions workload parent " KS_CALL_KEYS))
        return false;
    if (parent && parent->kind != KS_NODE_SCALAR)
        return ks_fail_at(r->err, parent, "parent must be the id of one candidate");
    for (size_t i = 0; i < map->count; i++)
        own->has_call |=
            map->items[i]->kind != KS_NODE_NULL && ks_find_word(KS_CALL_KEYS, map->keys[i]->text);
    if (!ks_read_workload_name(r, ks_node_get(map, "workload"), &own->workload) ||
        !read_own_params(r, ks_node_get(map, "params"), own) ||
        !ks_read_restrictions(r, ks_node_get(map, "restrictions"),
                              scope_of(r->job, own, r->scratch), &own->restrictions,
                              &own->restriction_count))
        return false;
    own->where = ks_own_settings_matter(own) ? ks_node_where(r->arena, map) : NULL;
    return true;
}

bool ks_own_settings_matter(const ks_own_settings *own)
{
    return own->has_call || own->param_count || own->restriction_count ||
           own->workload != KS_EVERY_WORKLOAD;
}

static bool read_source(ks_job_reader *r, const ks_node *map, const char *name, const char *source,
                        ks_kernel *kernel)
{
    const ks_node *text = NULL;
    size_t text_count = 0;
    for (const ks_language *const *language = ks_languages; *language; language++) {
        const char *key = (*language)->candidate_key;
        if (key && ks_node_get(map, key)) {
            text = ks_node_get(map, key);
            text_count++;
            kernel->language = *language;
        }
    }
    ks_file *file = ks_arena_alloc(r->arena, 1, sizeof *file);
    kernel->sources = file;
    kernel->source_count = 1;
    if (name) {
        *file = (ks_file){.name = name, .text = source};
        kernel->language = ks_language_of_file(name);
        return !text || ks_fail_at(r->err, text, "the source is %s, so remove this key", name);
    }
    if (text_count != 1 || !ks_node_is_string(text))
        return ks_fail_at(r->err, map, "a candidate needs its text in either `source` or `ptx`");
    file->name = ks_arena_format(r->arena, "candidate%s", kernel->language->suffix);
    file->text = ks_text_clean(r->arena, (ks_bytes){text->text, strlen(text->text)}, r->err);
    return file->text || ks_blame(r->err, text);
}

/* As in a job, parameters named block_size_x, y and z are the block unless one is given. The job's
 * own block was written without them in mind. Returns the keys, with that block if it applies. */
static const ks_node *with_tuned_block(ks_job_reader *r, const ks_node *map, const ks_kernel *lent)
{
    static const char *const names[] = {"block_size_x", "block_size_y", "block_size_z"};
    const ks_node *own = ks_own_keys(map);
    bool names_kernels = ks_node_get(own, "kernel") || ks_node_get(own, "launches");
    if (ks_node_get(map, "block") || ks_node_get(own, "block") || ks_node_get(own, "function") ||
        (!names_kernels && (lent->is_function || lent->step_count)))
        return own;
    ks_node *block = ks_node_new(r->scratch, KS_NODE_LIST, own);
    bool is_tuned = false;
    for (size_t axis = 0; axis < 3; axis++) {
        bool has_axis = ks_node_get(ks_node_get(own, "params"), names[axis]);
        ks_node_add(r->scratch, block, NULL,
                    ks_node_plain(r->scratch, has_axis ? names[axis] : "1", own));
        is_tuned = is_tuned || has_axis;
    }
    if (!is_tuned)
        return own;
    ks_node *keys = ks_node_new(r->scratch, KS_NODE_MAP, own);
    ks_node_add(r->scratch, keys, ks_node_string(r->scratch, "block", own), block);
    for (size_t i = 0; i < own->count; i++)
        ks_node_add(r->scratch, keys, own->keys[i], own->items[i]);
    return keys;
}

const ks_job *ks_read_candidate_call(const ks_job *job, const ks_own_settings *own,
                                     const ks_node *map, const char *file, const char *source,
                                     ks_arena *arena, ks_kernel *kernel, ks_error *err)
{
    ks_job_reader r = {.job = own ? ks_job_of_candidate(job, own, arena) : NULL,
                       .arena = arena,
                       .scratch = arena,
                       .folder = job->candidates->folder,
                       .err = err,
                       .variant_scope = own ? scope_of(job, own, arena) : job->candidates->scope};
    *kernel = job->kernel;
    if (!read_source(&r, map, file, source, kernel) || !ks_read_plain_call(&r, map, kernel))
        return NULL;
    const ks_node *keys = own ? with_tuned_block(&r, map, kernel) : NULL;
    if (own && (own->has_call || keys != ks_own_keys(map)) && !ks_read_call(&r, keys, kernel))
        return NULL;
    if (!ks_check_call(&r, map, kernel, "this candidate"))
        return NULL;
    return own ? r.job : job;
}
