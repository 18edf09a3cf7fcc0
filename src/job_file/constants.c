/* The job's names, and the value of each constant in each workload. */
#include "base/suggest.h"
#include "job_file/candidate_set.h"
#include "job_file/param_values.h"
#include "job_file/target.h"

#include <string.h>

enum { MAX_WORKLOADS = 4096, MAX_KEPT_BYTES = 256 << 20 };

static bool is_workload_key(const char *key)
{
    return strcmp(key, "name") == 0 || strcmp(key, "task") == 0;
}

static bool add_name(ks_job_reader *r, ks_texts *names, const ks_node *key, const char *what)
{
    if (!ks_check_slot_name(r, key, what))
        return false;
    if (ks_name_index(key->text, names->items, names->count) < names->count)
        return ks_fail_at(r->err, key, "'%s' is a parameter, so it cannot name %s too", key->text,
                          what);
    ks_texts_add(r->arena, names, ks_arena_strdup(r->arena, key->text));
    return true;
}

static bool add_names(ks_job_reader *r, ks_texts *names, const char *key, const char *what)
{
    const ks_node *map = ks_node_get(r->root, key);
    bool ok = ks_field_map(r, map, key, KS_MAX_NAMES);
    for (size_t i = 0; ok && map && i < map->count; i++)
        ok = add_name(r, names, map->keys[i], what);
    return ok;
}

/* The job's expressions serve every candidate, so they cannot name the parameters of any. */
static bool add_candidates_names(ks_job_reader *r, ks_texts *names)
{
    if (!r->job->generator && !ks_survey_candidates(r))
        return false;
    ks_texts_add(r->arena, names, "id");
    for (size_t i = 0; i < r->job->candidates->param_names.count; i++)
        ks_texts_add(r->arena, names, NULL);
    return true;
}

/* A workload may bring a constant of its own if they all do. Otherwise it is most likely a slip. */
static bool add_workload_names(ks_job_reader *r, ks_texts *names, const ks_node *workloads,
                               const ks_node *workload)
{
    size_t first = r->job->param_count;
    for (size_t i = 0; i < workload->count; i++) {
        const ks_node *key = workload->keys[i];
        size_t slot = ks_name_index(key->text, names->items, names->count);
        if (is_workload_key(key->text) || (slot >= first && slot < names->count))
            continue;
        for (size_t w = 0; slot >= first && w < ks_node_length(workloads); w++) {
            if (ks_node_get(ks_node_item(workloads, w), key->text))
                continue;
            ks_node_error(
                r->err, key,
                "'%s' is not in `constants`, and the workload on line %zu does not give it",
                key->text, ks_node_item(workloads, w)->line);
            if (names->count > first)
                ks_error_suggest(r->err, key->text, names->items + first, names->count - first);
            return false;
        }
        if (!add_name(r, names, key, "a constant"))
            return false;
    }
    return true;
}

static bool needs_count(const ks_job_reader *r, const ks_texts *names, const char *const *sets,
                        size_t set_count)
{
    if (ks_job_has_problems(r->job) ||
        ks_name_index(KS_MULTIPROCESSORS, names->items, names->count) < names->count ||
        ks_node_get(ks_node_get(r->root, "metrics"), KS_MULTIPROCESSORS))
        return false;
    for (size_t i = 0; i < set_count; i++)
        if (ks_find_word(sets[i] + strcspn(sets[i], "="), KS_MULTIPROCESSORS))
            return true;
    return ks_mentions_count(r->root) || (r->job->candidates && r->job->candidates->mentions_count);
}

/* If the job is given `multiprocessors`, that is the last of its constants. */
static bool read_names(ks_job_reader *r, const ks_node *workloads, const char *const *sets,
                       size_t set_count, bool *has_count)
{
    ks_job *job = r->job;
    ks_texts names = {0};
    bool has_candidates = ks_node_get(r->root, "candidates") || ks_job_has_problems(job) ||
                          job->generator || (job->is_served && !ks_node_get(r->root, "source"));
    if (has_candidates ? !add_candidates_names(r, &names)
                       : !add_names(r, &names, "params", "a parameter"))
        return false;
    job->param_count = names.count;
    if (!add_names(r, &names, "constants", "a constant"))
        return false;
    for (size_t w = 0; w < ks_node_length(workloads); w++) {
        const ks_node *workload = ks_node_item(workloads, w);
        if (!ks_field_map(r, workload, "a workload", KS_MAX_NAMES) ||
            !add_workload_names(r, &names, workloads, workload))
            return false;
    }
    if ((*has_count = needs_count(r, &names, sets, set_count)))
        ks_texts_add(r->arena, &names, KS_MULTIPROCESSORS);
    job->constant_count = names.count - job->param_count;
    job->constants = r->constants =
        ks_arena_alloc(r->arena, job->constant_count, sizeof *r->constants);
    const char **visible = ks_arena_alloc(r->arena, names.count, sizeof *visible);
    for (size_t i = job->param_count; i < names.count; i++)
        r->constants[i - job->param_count].name = visible[i] = names.items[i];
    r->constant_scope = (ks_scope){visible, names.count};
    ks_texts_add(r->arena, &names, "i");
    job->scope = (ks_scope){names.items, names.count};
    r->variant_scope = (ks_scope){names.items, names.count - 1};
    return true;
}

/* Gives, for each constant, the value that --set has for it or NULL. */
static bool read_sets(ks_job_reader *r, const char *const *sets, size_t set_count,
                      const ks_node **values)
{
    ks_scope scope = r->constant_scope;
    for (size_t i = 0; i < set_count; i++) {
        const char *set = sets[i];
        const char *equals = strchr(set, '=');
        ks_node place = {.file = ks_arena_format(r->scratch, "--set %s", set)};
        if (!equals || !equals[1])
            return ks_fail_at(r->err, &place, "write it as NAME=VALUE");
        if (ks_job_has_problems(r->job))
            return ks_fail_at(r->err, &place, "a job with problems has no constants to set");
        const char *name = ks_arena_copy(r->scratch, set, (size_t)(equals - set));
        size_t slot = ks_name_index(name, r->variant_scope.names, scope.count);
        if (slot < r->job->param_count)
            return ks_fail_at(r->err, &place,
                              "'%s' is a parameter, and only constants can be set; "
                              "list its values in a constant, and set that",
                              name);
        if (slot == scope.count) {
            ks_node_error(r->err, &place, "%s has no constant '%s'", r->job->path, name);
            ks_error_suggest(r->err, name, scope.names, scope.count);
            return false;
        }
        if (strcmp(set, KS_MULTIPROCESSORS "=" KS_MULTIPROCESSORS) != 0)
            values[slot] = ks_node_plain(r->scratch, equals + 1, &place);
    }
    return true;
}

static bool read_target(ks_job_reader *r, bool has_count, const ks_node *const *sets)
{
    ks_job *job = r->job;
    ks_job_target *target = ks_arena_alloc(r->arena, 1, sizeof *target);
    job->target = target;
    const ks_node *arch = ks_node_get(r->root, "arch");
    const ks_node *set = has_count ? sets[r->constant_scope.count - 1] : NULL;
    target->follows_count = ks_arena_alloc(r->arena, job->constant_count, sizeof(bool));
    target->portable_constants = ks_arena_alloc(r->arena, job->workload_count, sizeof(ks_value *));
    target->arch_where = arch ? ks_node_where(r->arena, arch) : NULL;
    if (!ks_field_text(r, arch, "arch", &job->arch))
        return false;
    if (set && (set->value.kind != KS_INT || set->value.i < 1))
        return ks_fail_at(r->err, set, "give a whole number, 1 or more");
    if (!has_count || set)
        return true;
    if (r->multiprocessors == KS_COUNT_TO_COME)
        return ks_fail(r->err, KS_FAILED, "%s needs the GPU's count of multiprocessors", job->path);
    target->multiprocessors =
        r->multiprocessors ? r->multiprocessors : ks_usual_multiprocessors(job->arch);
    return true;
}

typedef enum { UNKNOWN, UNDER_WAY, KNOWN } progress;

/* One workload's constants, worked out as they are needed. All arrays go by slot. */
typedef struct {
    ks_job_reader *r;
    const ks_node *workload;
    const ks_node *const *sets;
    ks_value *slots;
    progress *states;
    const char **formulas; /* of those that depend on the GPU's count of multiprocessors */
    bool follows_count;    /* the one under way does */
    ks_arena scratch;
} solver;

static bool solve(solver *s, size_t slot);

/* A word, or a type such as `unsigned int`, needs no quotes inside the quotes. */
static bool is_bare_text(const solver *s, const ks_node *node)
{
    return (ks_is_identifier(node->text) || ks_is_type_name(node->text)) &&
           !ks_scope_has(s->r->variant_scope, node->text);
}

static bool evaluate(solver *s, const ks_node *node, ks_value *value)
{
    ks_job_reader *r = s->r;
    if (node->kind == KS_NODE_LIST) {
        ks_value *items = ks_arena_alloc(&s->scratch, node->count, sizeof *items);
        *value = ks_list(items, node->count);
        for (size_t i = 0; i < node->count; i++)
            if (!evaluate(s, node->items[i], &items[i]))
                return false;
        return true;
    }
    if (node->kind != KS_NODE_SCALAR)
        return ks_fail_at(r->err, node,
                          "a constant must be a number, a text, a list or an expression");
    *value = node->value;
    if (!ks_node_is_string(node) || is_bare_text(s, node))
        return true;
    const ks_expr *expr = ks_expr_parse(&s->scratch, node->text, r->constant_scope, r->err);
    if (!expr)
        return ks_blame(r->err, node);
    for (size_t slot = r->job->param_count; slot < r->constant_scope.count; slot++) {
        if (!ks_expr_uses(expr, slot))
            continue;
        if (!solve(s, slot))
            return false;
        s->follows_count |= s->formulas[slot] != NULL;
    }
    if (!ks_expr_eval(expr, s->slots, &s->scratch, value, r->err))
        return ks_blame(r->err, node);
    return s->scratch.bytes + r->arena->bytes <= MAX_KEPT_BYTES ||
           ks_fail_at(r->err, node, "the constants are over the limit of %d bytes", MAX_KEPT_BYTES);
}

/* A results file may keep the formula in place of the value, so what it uses must not change. */
static void keep_formula(solver *s, size_t slot, const char *formula)
{
    const ks_job *job = s->r->job;
    s->formulas[slot] = ks_arena_format(&s->scratch, KS_PER_GPU "%s", formula);
    job->target->follows_count[slot - job->param_count] = true;
    for (size_t i = 0; i < job->constant_count; i++)
        s->r->constants[i].binding |= ks_find_word(formula, job->constants[i].name) != NULL;
}

static bool solve(solver *s, size_t slot)
{
    if (s->states[slot] == KNOWN)
        return true;
    const char *name = s->r->constant_scope.names[slot];
    const ks_node *defaults = ks_node_get(s->r->root, "constants");
    const ks_node *node = s->sets[slot];
    if (!node && !is_workload_key(name))
        node = ks_node_get(s->workload, name);
    if (!node && !(node = ks_node_get(defaults, name)))
        return ks_fail_at(s->r->err, defaults->keys[slot - s->r->job->param_count],
                          "the constant '%s' has no value; fill it in, or pass --set %s=VALUE",
                          name, name);
    if (s->states[slot] == UNDER_WAY)
        return ks_fail_at(s->r->err, node, "the constant '%s' depends on itself", name);
    s->states[slot] = UNDER_WAY;
    bool outer_follows = s->follows_count;
    s->follows_count = false;
    bool ok = evaluate(s, node, &s->slots[slot]);
    if (ok && s->follows_count)
        keep_formula(s, slot, ks_expression_text(s->r, node));
    s->follows_count = outer_follows;
    s->states[slot] = KNOWN;
    return ok;
}

static bool solve_workload(ks_job_reader *r, const ks_node *node, const ks_node *const *sets,
                           size_t workload)
{
    const ks_job_target *target = r->job->target;
    size_t first = r->job->param_count;
    size_t count = r->constant_scope.count;
    solver s = {.r = r, .workload = node, .sets = sets};
    s.slots = ks_arena_alloc(&s.scratch, count, sizeof *s.slots);
    s.states = ks_arena_alloc(&s.scratch, count, sizeof *s.states);
    s.formulas = ks_arena_alloc(&s.scratch, count, sizeof *s.formulas);
    if (target->multiprocessors) {
        s.slots[count - 1] = ks_int(target->multiprocessors);
        s.states[count - 1] = KNOWN;
        keep_formula(&s, count - 1, KS_MULTIPROCESSORS);
    }
    bool ok = true;
    for (size_t slot = first; ok && slot < count; slot++)
        ok = solve(&s, slot);
    ks_value constants = ks_list(s.slots + first, count - first);
    if (ok)
        r->workloads[workload].constants = ks_value_copy(r->arena, constants).items;
    for (size_t slot = first; slot < count; slot++)
        s.slots[slot] = s.formulas[slot] ? ks_string(s.formulas[slot]) : s.slots[slot];
    if (ok && target->multiprocessors)
        target->portable_constants[workload] = ks_value_copy(r->arena, constants).items;
    ks_arena_free(&s.scratch);
    return ok;
}

/* A workload without a name is called after what it sets: n=512,k=3. */
static const ks_node *workload_name(ks_job_reader *r, const ks_node *node)
{
    if (ks_node_get(node, "name"))
        return ks_node_get(node, "name");
    ks_buf name = {0};
    for (size_t i = 0; node && i < node->count; i++) {
        const ks_node *item = node->items[i];
        const char *value = item->kind == KS_NODE_LIST ? ks_expression_text(r, item) : item->text;
        if (value && !is_workload_key(node->keys[i]->text))
            ks_buf_printf(&name, "%s%s=%s", name.size ? "," : "", node->keys[i]->text, value);
    }
    const char *text = name.size ? ks_arena_strdup(r->scratch, name.data) : "default";
    ks_buf_free(&name);
    return ks_node_string(r->scratch, text, node ? node : r->root);
}

bool ks_read_constants(ks_job_reader *r, const char *const *sets, size_t set_count)
{
    ks_job *job = r->job;
    const ks_node *list = ks_node_get(r->root, "workloads");
    const char *task = "";
    bool has_count = false;
    if (!ks_field_list(r, list, "workloads", ks_job_has_problems(job) ? SIZE_MAX : MAX_WORKLOADS) ||
        !read_names(r, list, sets, set_count, &has_count) ||
        !ks_field_text(r, ks_node_get(r->root, "task"), "task", &task))
        return false;
    const ks_node **set_values = ks_arena_alloc(r->scratch, job->scope.count, sizeof *set_values);
    job->workload_count = KS_MAX(ks_node_length(list), 1);
    if (!read_sets(r, sets, set_count, set_values) || !read_target(r, has_count, set_values))
        return false;
    job->workloads = r->workloads =
        ks_arena_alloc(r->arena, job->workload_count, sizeof *r->workloads);
    const ks_node **names = ks_arena_alloc(r->scratch, job->workload_count, sizeof *names);
    for (size_t w = 0; w < job->workload_count; w++) {
        const ks_node *node = ks_node_length(list) ? ks_node_item(list, w) : NULL;
        ks_workload *workload = &r->workloads[w];
        workload->task = task;
        names[w] = workload_name(r, node);
        if (!ks_field_text(r, names[w], "a workload's name", &workload->name) ||
            !ks_field_text(r, ks_node_get(node, "task"), "task", &workload->task) ||
            !solve_workload(r, node, set_values, w))
            return false;
    }
    return ks_node_check_distinct(names, job->workload_count, "workload", r->err);
}
