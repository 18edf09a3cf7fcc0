#include "job_file/param_values.h"

#include "base/map.h"
#include "base/random.h"
#include "job_file/target.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { MAX_VALUES = 1 << 22, MAX_RESTRICTIONS = 1024 };

/* One parameter's values in one workload, as they are gathered. */
typedef struct {
    ks_job_reader *r;
    const char *name;
    const ks_value *slots;
    ks_value *items;
    size_t count, capacity, offered;
    ks_map seen; /* filled only once the values stop being rising integers */
    ks_arena scratch;
    bool uses_constants;
    bool *used;              /* for each constant */
    const ks_node *unparsed; /* the first item that was taken as text */
} value_list;

static ks_key value_key(ks_value value)
{
    if (value.kind == KS_STRING)
        return ks_key_of(value.s, strlen(value.s));
    uint64_t mixed = ks_mix((uint64_t)value.i);
    return (ks_key){mixed + value.kind, mixed};
}

static bool is_new(value_list *list, ks_value value)
{
    if (list->seen.count == 0) {
        if (value.kind == KS_INT && (list->count == 0 || value.i > list->items[list->count - 1].i))
            return true;
        for (size_t i = 0; i < list->count; i++)
            ks_map_put(&list->seen, value_key(list->items[i]), 0);
    }
    return ks_map_put(&list->seen, value_key(value), 0) == KS_ABSENT;
}

static bool add_value(value_list *list, ks_value value, const ks_node *node)
{
    ks_job_reader *r = list->r;
    if (value.kind == KS_LIST)
        return ks_fail_at(r->err, node, "a value of '%s' is a list; give each part a parameter",
                          list->name);
    if (value.kind == KS_FLOAT && !isfinite(value.f))
        return ks_fail_at(r->err, node, "a value of '%s' is not finite", list->name);
    if (value.kind == KS_STRING && strpbrk(value.s, "\r\n"))
        return ks_fail_at(r->err, node,
                          "a value of '%s' has a line break, which a macro cannot hold",
                          list->name);
    if (++list->offered > MAX_VALUES)
        return ks_fail_at(r->err, node, "'%s' is over the limit of %d values", list->name,
                          MAX_VALUES);
    if (is_new(list, value)) {
        list->items = ks_grow(list->items, &list->capacity, list->count + 1, sizeof value);
        list->items[list->count++] = ks_value_copy(r->arena, value);
    }
    return r->arena->bytes + list->count * sizeof value <= KS_MAX_VALUE_BYTES ||
           ks_fail_at(r->err, node, "the values of all workloads are over the limit of %d bytes",
                      KS_MAX_VALUE_BYTES);
}

static bool mentions_constant(const ks_job *job, const char *text)
{
    for (size_t i = 0; i < job->constant_count; i++)
        if (ks_find_word(text, job->constants[i].name))
            return true;
    return false;
}

static bool bad_item(value_list *list, const ks_node *node)
{
    ks_job_reader *r = list->r;
    ks_expr_parse(&list->scratch, node->text, r->constant_scope, r->err);
    ks_error_append(r->err, " (values may use constants only; to mean a text, write the list as "
                            "\"['a', 'b']\")");
    return ks_blame(r->err, node);
}

/* In a list, a text is an expression if it reads as one, and otherwise stands for itself. */
static bool add_text(value_list *list, const ks_node *node, bool in_list)
{
    ks_job_reader *r = list->r;
    ks_arena_reset(&list->scratch);
    const ks_expr *expr = ks_expr_parse(&list->scratch, node->text, r->constant_scope, r->err);
    if (!expr) {
        if (!ks_is_type_name(node->text) && (!in_list || mentions_constant(r->job, node->text)))
            return in_list ? bad_item(list, node) : ks_blame(r->err, node);
        if (!list->unparsed && strcmp(node->text, "None") != 0) /* it may stand among numbers */
            list->unparsed = node;
        return add_value(list, node->value, node);
    }
    ks_value value;
    if (!ks_expr_eval(expr, list->slots, &list->scratch, &value, r->err))
        return ks_blame(r->err, node);
    bool uses_constants = ks_uses_any(expr, r->job->param_count, r->job->constant_count);
    list->uses_constants |= uses_constants;
    ks_job_mark_constants(r->job, expr, list->used);
    if (uses_constants)
        ks_note_space_rule(r->job, expr, ks_node_where(r->arena, node));
    bool literal = !uses_constants &&
                   (value.kind == KS_STRING || ks_plain_value(node->text).kind != KS_STRING);
    if (value.kind != KS_LIST)
        return add_value(list, in_list && literal ? node->value : value, node);
    for (size_t i = 0; i < value.count; i++)
        if (!add_value(list, value.items[i], node))
            return false;
    return true;
}

static bool gather(value_list *list, const ks_node *values, const ks_node *key)
{
    ks_job_reader *r = list->r;
    for (size_t i = 0; i < ks_node_length(values); i++) {
        const ks_node *node = ks_node_item(values, i);
        if (node->kind != KS_NODE_SCALAR)
            return ks_fail_at(r->err, node, "a value of '%s' must be a number, a boolean or a text",
                              list->name);
        if (!(ks_node_is_string(node) ? add_text(list, node, values->kind == KS_NODE_LIST)
                                      : add_value(list, node->value, node)))
            return false;
    }
    /* Among numbers, a text is a slip: [16, 32 64]. */
    for (size_t i = 0; list->unparsed && i < list->count; i++)
        if (list->items[i].kind != KS_STRING)
            return bad_item(list, list->unparsed);
    return list->count > 0 ||
           ks_fail_at(r->err, key, "the parameter '%s' has no values", list->name);
}

bool ks_check_slot_name(ks_job_reader *r, const ks_node *key, const char *what)
{
    static const char *const reserved[] = {"i",    "and", "or",   "not",  "in",    "if",
                                           "else", "for", "true", "True", "false", "False"};
    return ks_field_name(r, key, what) &&
           (ks_name_index(key->text, reserved, KS_COUNT(reserved)) == KS_COUNT(reserved) ||
            ks_fail_at(r->err, key, "'%s' has a meaning in expressions, so it cannot name %s",
                       key->text, what));
}

/* Marks the constants that they use. *result stays as it is, if it is a list of the same values. */
static bool read_values(ks_job_reader *r, const ks_node *key, const ks_node *values,
                        size_t workload, ks_value *result, bool *used)
{
    const ks_job *job = r->job;
    ks_value *slots = ks_alloc(job->scope.count, sizeof *slots);
    ks_job_bind(job, workload, NULL, slots);
    value_list list = {.r = r, .name = key->text, .slots = slots};
    list.used = used;
    bool ok = gather(&list, values, key);
    if (ok && !ks_value_same(*result, ks_list(list.items, list.count)))
        *result = ks_list(ks_arena_copy(r->arena, list.items, list.count * sizeof *list.items),
                          list.count);
    else if (!ok && list.uses_constants && job->workload_count > 1)
        ks_error_append(r->err, " (in the workload '%s')", job->workloads[workload].name);
    free(slots);
    free(list.items);
    ks_map_free(&list.seen);
    ks_arena_free(&list.scratch);
    return ok;
}

bool ks_read_param(ks_job_reader *r, const ks_node *map, size_t index, size_t first_workload,
                   size_t count, ks_param *param, ks_value *lists)
{
    const ks_node *key = map->keys[index];
    const ks_node *values = map->items[index];
    *param = (ks_param){ks_arena_strdup(r->arena, key->text), true, ks_node_where(r->arena, key)};
    if (values->kind == KS_NODE_MAP) {
        if (!ks_field_keys(r, values, "a parameter", "values define") ||
            !ks_key_flag(r, values, "define", &param->define))
            return false;
        values = ks_node_get(values, "values");
    }
    bool *used = ks_alloc(r->job->constant_count, sizeof *used);
    ks_map known = {0}; /* the values of those constants, to the first list that had them */
    lists[0] = ks_int(0);
    bool ok = count == 0 || read_values(r, key, values, first_workload, &lists[0], used);
    for (size_t i = 0; ok && i < count; i++) {
        ks_key constants = ks_job_constants_key(r->job, first_workload + i, used);
        uint64_t twin = ks_map_get(&known, constants);
        if (twin == KS_ABSENT)
            ks_map_put(&known, constants, i);
        if (i > 0) {
            lists[i] = lists[twin == KS_ABSENT ? i - 1 : twin];
            ok = twin != KS_ABSENT ||
                 read_values(r, key, values, first_workload + i, &lists[i], used);
        }
    }
    ks_map_free(&known);
    free(used);
    return ok;
}

bool ks_read_restrictions(ks_job_reader *r, const ks_node *list, ks_scope scope,
                          const ks_rule **rules, size_t *count)
{
    if (!ks_field_list(r, list, "restrictions", MAX_RESTRICTIONS))
        return false;
    *count = ks_node_length(list);
    ks_rule *read = ks_arena_alloc(r->arena, *count, sizeof *read);
    *rules = read;
    for (size_t i = 0; i < *count; i++) {
        const ks_node *node = ks_node_item(list, i);
        if (node->kind == KS_NODE_LIST) /* it would always count as true */
            return ks_fail_at(r->err, node, "a restriction cannot be a list; drop the brackets");
        if (!ks_field_rule(r, node, scope, &read[i]))
            return false;
        ks_note_space_rule(r->job, read[i].expr, read[i].where);
    }
    return true;
}
