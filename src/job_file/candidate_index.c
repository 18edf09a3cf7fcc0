/* Checks every candidate, and makes the job's parameters and their values out of them. */
#include "base/map.h"
#include "job_file/candidate_faults.h"
#include "job_file/candidate_keys.h"
#include "job_file/corpus.h"
#include "job_file/file_tree.h"
#include "job_file/known_faults.h"
#include "job_file/param_values.h"
#include "job_file/target.h"
#include "language/language.h"
#include "space/space.h"
#include "variant/clocks.h"

#include <stdlib.h>
#include <string.h>

enum { MAX_CANDIDATES = 1 << 22, MAX_WARNINGS = 16 };

typedef struct {
    ks_job_reader r; /* the job's, with a scratch that lasts for one candidate */
    ks_candidate_place *places;
    ks_value *ids;
    size_t count, place_capacity, id_capacity;
    ks_own_settings *own;
    size_t own_count, own_capacity;
    size_t modules; /* Python files among them */
    ks_map seen;    /* id -> place */
    ks_arena scratch;
} indexer;

static ks_key key_of(const char *id)
{
    return ks_key_of(id, strlen(id));
}

static bool is_new_id(indexer *x, const char *id, const ks_node *place)
{
    uint64_t twin = ks_map_get(&x->seen, key_of(id));
    if (twin == KS_ABSENT)
        return true;
    if (x->places[twin].file)
        return ks_fail_at(x->r.err, place, "the id '%s' is that of %s too; rename one", id,
                          x->places[twin].file);
    return ks_fail_at(x->r.err, place, "the id '%s' is given twice, first on line %u; rename one",
                      id, x->places[twin].line);
}

static const ks_own_settings *add_own(indexer *x, ks_own_settings own)
{
    x->own = ks_grow(x->own, &x->own_capacity, x->own_count + 1, sizeof own);
    x->own[x->own_count] = own;
    return &x->own[x->own_count++];
}

/* Gives NULL for a candidate whose settings, if it has any, do not bear on its variants. */
static bool add_settings(indexer *x, const ks_node *keys, const ks_own_settings **added)
{
    ks_own_settings own = {.candidate = x->count};
    if (!keys || !ks_read_own_settings(&x->r, keys, &own))
        return !keys;
    *added = ks_own_settings_matter(&own) ? add_own(x, own) : NULL;
    return true;
}

/* Whether it stands anywhere under a node, but where parameters are declared and restricted. */
static bool is_mentioned(const ks_node *node, const char *name)
{
    bool found = ks_find_word(node->text, name);
    for (size_t i = 0; !found && i < node->count; i++) {
        const char *key = node->kind == KS_NODE_MAP ? node->keys[i]->text : "";
        found = strcmp(key, "params") != 0 && strcmp(key, "restrictions") != 0 &&
                is_mentioned(node->items[i], name);
    }
    return found;
}

static void warn_of_unused_params(ks_job_reader *r, const ks_node *map, const ks_own_settings *own,
                                  const char *source)
{
    if (!own || strstr(source, "#include \""))
        return;
    const ks_node *params = ks_node_get(ks_own_keys(map), "params");
    for (size_t i = 0; i < own->param_count && r->warnings.count < MAX_WARNINGS; i++) {
        const char *name = own->params[i].param.name;
        if (own->params[i].values[0].count > 1 && !strstr(name, "block_size_") &&
            !ks_param_is_clock(name) && !ks_find_word(source, name) && !is_mentioned(map, name))
            ks_reader_warn(r, params->keys[i],
                           "neither the source, the launches nor the arguments use the parameter "
                           "'%s', so its values will all measure the same thing",
                           name);
    }
}

static void add_place(indexer *x, ks_candidate_place at, const char *id)
{
    x->places = ks_grow(x->places, &x->place_capacity, x->count + 1, sizeof at);
    x->ids = ks_grow(x->ids, &x->id_capacity, x->count + 1, sizeof *x->ids);
    at.file = at.file ? ks_arena_strdup(x->r.arena, at.file) : NULL;
    x->places[x->count] = at;
    x->ids[x->count++] = ks_string(id);
}

/* Gives the id of a candidate that is sound in itself, or NULL. */
static const char *read_candidate(indexer *x, const char *file, const ks_candidate_text *text)
{
    ks_job_reader *r = &x->r;
    const ks_node *map =
        ks_json_parse(r->scratch, text->place.file, text->place.line, text->json, r->err);
    const char *id = ks_node_get(map, "id") || !file ? "" : ks_arena_strdup(r->arena, text->stem);
    const ks_own_settings *own = NULL;
    if (!map || !ks_field_map(r, map, "a candidate", SIZE_MAX) ||
        !ks_field_text(r, ks_node_get(map, "id"), "id", &id) ||
        !(ks_is_candidate_id(id) ||
          ks_fail_at(r->err, map, "a candidate needs an `id`: one line of 1 to %d bytes",
                     KS_LONGEST_ID)) ||
        !add_settings(x, ks_own_keys(map), &own))
        return NULL;
    ks_kernel kernel;
    const ks_job *seen =
        ks_read_candidate_call(r->job, own, map, file, text->source, r->scratch, &kernel, r->err);
    if (!seen)
        return NULL;
    warn_of_unused_params(r, map, own, kernel.sources[0].text);
    r->job->timing.has_functions |= seen->timing.has_functions;
    return id;
}

/* Its one row is in the workload that it names, or else in the first. Returns the former's name. */
static const char *add_unusable(indexer *x, ks_candidate_place at, const char *line)
{
    const ks_job *job = x->r.job;
    at.fault = ks_candidate_fault_of(&x->r, &at, line);
    const char *name = at.fault->workload;
    size_t w = 0;
    while (name && w < job->workload_count && strcmp(job->workloads[w].name, name) != 0)
        w++;
    bool is_known = name && w < job->workload_count;
    if (job->workload_count > 1)
        add_own(x, (ks_own_settings){.candidate = x->count, .workload = is_known ? w : 0});
    add_place(x, at, "");
    return is_known ? name : NULL;
}

static bool add_text(indexer *x, ks_candidate_place at, const char *line)
{
    ks_job_reader *r = &x->r;
    ks_candidate_text text;
    bool is_read =
        ks_candidate_fetch(r->job->candidates->path, &at, line, r->scratch, &text, r->err);
    if (is_read && line && ks_is_blank(text.json))
        return true;
    size_t own_count = x->own_count;
    const char *id = !is_read                        ? NULL
                     : r->job->candidates->is_corpus ? ks_corpus_id(r, &at, &text)
                                                     : read_candidate(x, at.file, &text);
    if (id && is_new_id(x, id, &text.place)) {
        ks_map_put(&x->seen, key_of(id), x->count);
        at.content = text.content;
        add_place(x, at, id);
        return true;
    }
    ks_known_faults *known = r->known_faults;
    if (!known)
        return false;
    x->own_count = own_count;
    const char *workload = add_unusable(x, at, line);
    /* A repeated id gets a second chance: the candidate that has it may yet fail its trial. */
    if (!id || known->readings > 0)
        ks_known_faults_add(known, &at, r->err->message, workload);
    known->needs_another |= known->readings < (id ? 2U : 1U);
    return true;
}

static bool add_candidate(void *context, ks_candidate_place at, const char *line)
{
    indexer *x = context;
    ks_job_reader *r = &x->r;
    ks_arena_reset(r->scratch);
    if (!line && !ks_is_kernel_file(at.file)) {
        if (ks_is_module_file(at.file) && x->modules++ < MAX_WARNINGS)
            ks_reader_warn(r, ks_node_get(r->root, "candidates"),
                           "%s is left out: a Python candidate needs a job with a `problem`",
                           at.file);
        return true;
    }
    if (x->count == MAX_CANDIDATES)
        return ks_fail(r->err, KS_BAD_INPUT, "%s: the limit is %d candidates; split the set",
                       r->job->candidates->path, MAX_CANDIDATES);
    const ks_known_fault *known = ks_known_faults_find(r->known_faults, &at);
    if (!known)
        return add_text(x, at, line);
    ks_error_set(r->err, KS_BAD_INPUT, "%s", known->reason);
    add_unusable(x, at, line);
    return true;
}

/* This comes last, so that an id goes to a usable candidate wherever that stands. */
static void name_unusable(indexer *x)
{
    for (size_t i = 0; i < x->count; i++) {
        for (size_t attempt = 0; x->places[i].fault && !x->ids[i].s[0]; attempt++) {
            const char *id = ks_id_for_fault(&x->places[i], attempt, x->r.arena);
            if (ks_map_put(&x->seen, key_of(id), i) == KS_ABSENT)
                x->ids[i] = ks_string(id);
        }
    }
}

/* A workload needs at least one variant. A name that is no workload's is refused later, and may be
 * a slip for one of those that look idle. */
static void drop_idle_workloads(ks_job_reader *r, const ks_node *node)
{
    ks_job *job = r->job;
    const ks_texts *wanted = &job->candidates->workload_names;
    const ks_value **portable = job->target->portable_constants;
    bool *is_wanted = ks_arena_alloc(r->scratch, job->workload_count, sizeof *is_wanted);
    size_t known = 0;
    for (size_t w = 0; w < job->workload_count; w++) {
        is_wanted[w] =
            ks_name_index(job->workloads[w].name, wanted->items, wanted->count) < wanted->count;
        known += is_wanted[w];
    }
    if (known == 0 || known < wanted->count)
        return;
    size_t kept = 0;
    for (size_t w = 0; w < job->workload_count; w++) {
        if (!is_wanted[w]) {
            ks_reader_warn(r, node, "no candidate is for the workload '%s', so it is left out",
                           job->workloads[w].name);
            continue;
        }
        portable[kept] = portable[w];
        r->workloads[kept++] = r->workloads[w];
    }
    job->workload_count = kept;
}

static int in_order(const void *a, const void *b)
{
    return ks_space_order(*(const ks_value *)a, *(const ks_value *)b);
}

/* Takes the values that some candidate gives a parameter, and gives each once, in order. */
static ks_value distinct(ks_arena *arena, ks_buf *values)
{
    ks_value none = KS_NO_VALUE;
    ks_buf_add(values, &none, sizeof none);
    ks_value *items = (ks_value *)values->data;
    size_t count = values->size / sizeof *items;
    size_t kept = 0;
    qsort(items, count, sizeof *items, in_order);
    for (size_t i = 0; i < count; i++)
        if (kept == 0 || !ks_value_same(items[i], items[kept - 1]))
            items[kept++] = items[i];
    ks_value list = ks_list(ks_arena_copy(arena, items, kept * sizeof *items), kept);
    ks_buf_free(values);
    return list;
}

static void join_values(const indexer *x, size_t workload, ks_value *lists)
{
    size_t param_count = x->r.job->param_count;
    ks_buf *values = ks_alloc(param_count, sizeof *values);
    for (size_t c = 0; c < x->own_count; c++) {
        const ks_own_settings *own = &x->own[c];
        for (size_t i = 0; ks_runs_in(own, workload) && i < own->param_count; i++) {
            ks_value list = ks_own_values(own, i, workload);
            ks_buf_add(&values[own->params[i].slot], list.items, list.count * sizeof list);
        }
    }
    for (size_t p = 1; p < param_count; p++)
        lists[p] = distinct(x->r.arena, &values[p]);
    free(values);
}

static bool keep_index(indexer *x, const ks_node *node, ks_candidates *set, ks_value *table)
{
    const ks_job *job = x->r.job;
    ks_arena *arena = x->r.arena;
    if (x->count == 0)
        return set->is_corpus
                   ? ks_fail(x->r.err, KS_BAD_INPUT, "%s holds no sources%s", set->path,
                             set->tree ? " (.cu files)" : "")
                   : ks_fail_at(x->r.err, node, "%s holds no candidates%s", set->path,
                                x->modules ? " but Python ones, which need a job with a `problem`"
                                : set->folder == set->path ? " (.cu or .ptx files)"
                                                           : "");
    if (!ks_tell_faults(&x->r, x->places, x->count))
        return false;
    name_unusable(x);
    for (size_t w = 0; w < job->workload_count; w++) {
        join_values(x, w, &table[w * job->param_count]);
        if (job->param_count > 1 && arena->bytes > KS_MAX_VALUE_BYTES)
            return ks_fail_at(
                x->r.err, node,
                "the candidates' values are over the limit of %d bytes; split the set",
                KS_MAX_VALUE_BYTES);
    }
    set->places = ks_arena_copy(arena, x->places, x->count * sizeof *x->places);
    set->own = x->own ? ks_arena_copy(arena, x->own, x->own_count * sizeof *x->own) : NULL;
    set->own_count = x->own_count;
    ks_value ids = ks_list(ks_arena_copy(arena, x->ids, x->count * sizeof *x->ids), x->count);
    for (size_t w = 0; w < job->workload_count; w++)
        table[w * job->param_count] = ids;
    return true;
}

static bool add_tree(indexer *x, const ks_file_tree *tree)
{
    bool ok = true;
    for (size_t i = 0; ok && i < tree->paths.count; i++)
        ok = !ks_has_suffix(tree->paths.items[i], x->r.job->kernel.language->suffix) ||
             add_candidate(x, (ks_candidate_place){.file = tree->paths.items[i]}, NULL);
    return ok;
}

static bool add_candidates_of(indexer *x, const ks_candidates *set, const ks_node *node)
{
    if (set->line) {
        ks_candidate_place at = {.length = (uint32_t)strlen(set->line),
                                 .line = (uint32_t)node->line};
        return add_candidate(x, at, set->line);
    }
    if (set->tree)
        return add_tree(x, set->tree);
    if (!x->r.job->is_served)
        return ks_candidates_walk(set->path, set->folder == set->path, add_candidate, x, x->r.err);
    x->places = ks_alloc(1, sizeof *x->places);
    x->ids = ks_alloc(1, sizeof *x->ids);
    x->ids[x->count++] = ks_string("");
    return true;
}

static bool make_index(ks_job_reader *r, const ks_node *node, ks_candidates *set, ks_value *table)
{
    ks_job *job = r->job;
    ks_param *params = ks_arena_alloc(r->arena, job->param_count, sizeof *params);
    const char *where = ks_node_where(r->arena, node);
    for (size_t p = 0; p < job->param_count; p++)
        params[p] = (ks_param){p ? set->param_names.items[p - 1] : "id", false, where};
    job->params = params;
    indexer x = {.r = *r};
    x.r.scratch = &x.scratch;
    bool ok = add_candidates_of(&x, set, node) && keep_index(&x, node, set, table);
    r->warnings = x.r.warnings;
    free(x.places);
    free(x.ids);
    free(x.own);
    ks_map_free(&x.seen);
    ks_arena_free(&x.scratch);
    return ok;
}

bool ks_read_candidates(ks_job_reader *r, ks_value *table)
{
    const ks_node *node = ks_node_get(r->root, "candidates");
    ks_candidates *set = (ks_candidates *)r->job->candidates;
    set->scope = r->constant_scope;
    drop_idle_workloads(r, node);
    return ks_read_call(r, r->root, &r->job->kernel) &&
           make_index(r, node ? node : r->root, set, table);
}

bool ks_index_submitted(ks_job_reader *r, const ks_node *map, const char *line)
{
    ks_job *job = r->job;
    ks_candidates *set = ks_arena_copy(r->arena, job->candidates, sizeof *set);
    const ks_node *params = ks_node_get(ks_own_keys(map), "params");
    if (!ks_field_map(r, params, "params", KS_SPARE_PARAMS))
        return false;
    set->line = line;
    set->param_names = (ks_texts){0};
    for (size_t i = 0; i < KS_SPARE_PARAMS; i++)
        ks_texts_add(r->arena, &set->param_names,
                     params && i < params->count ? params->keys[i]->text : "");
    job->candidates = set;
    r->constant_scope = set->scope;
    job->workloads = r->workloads =
        ks_arena_copy(r->arena, job->workloads, job->workload_count * sizeof *job->workloads);
    ks_value *table =
        ks_arena_alloc(r->arena, job->workload_count * job->param_count, sizeof *table);
    for (size_t w = 0; w < job->workload_count; w++)
        r->workloads[w].values = table + w * job->param_count;
    return make_index(r, map, set, table);
}
