/* Arguments that are made of others: structs, addresses within arrays, and views of arrays. Also
 * None, which is made of nothing. */
#include "base/suggest.h"
#include "job_file/reader.h"
#include "variant/view_rules.h"

#include <string.h>

enum { MAX_ALIGNMENT = 128 };

static const struct {
    const char *key;
    ks_form form;
    const char *inner_keys; /* of a view */
} forms[] = {
    {"array", KS_FORM_ALIAS, NULL},
    {"argument", KS_FORM_ALIAS, NULL},
    {"fields", KS_FORM_STRUCT, NULL},
    {"tensor_map", KS_FORM_TENSOR_MAP,
     "array offset type shape strides box swizzle l2_promotion outside"},
    {"texture", KS_FORM_TEXTURE,
     "array offset type shape strides filter address coordinates read lookup"},
    {"surface", KS_FORM_SURFACE, "array offset type shape strides"},
};

static size_t find_form(const ks_node *map)
{
    size_t i = 0;
    while (i < KS_COUNT(forms) && !ks_node_get(map, forms[i].key))
        i++;
    return i;
}

static bool is_none(const ks_node *map)
{
    const ks_node *value = ks_node_get(map, "value");
    return value && strcmp(value->text, "None") == 0 && !ks_node_get(map, "type");
}

bool ks_is_composite(const ks_node *map)
{
    return find_form(map) < KS_COUNT(forms) || is_none(map);
}

bool ks_read_value(ks_job_reader *r, const ks_node *map, ks_rule *value)
{
    const ks_node *node = ks_node_get(map, "value");
    if (strcmp(node->text, "None") == 0 && !ks_scope_has(r->variant_scope, "None"))
        return ks_refuse_keys(r, map, "type", "None has no type");
    return ks_field_rule(r, node, r->variant_scope, value);
}

static bool read_alignment(ks_job_reader *r, const ks_node *map, ks_argument *argument)
{
    return ks_key_count(r, map, "align", 1, MAX_ALIGNMENT, &argument->alignment) &&
           ((argument->alignment & (argument->alignment - 1)) == 0 ||
            ks_fail_at(r->err, ks_node_get(map, "align"), "align must be a power of two"));
}

static bool read_number_field(ks_job_reader *r, const ks_node *map, ks_argument *field)
{
    if (!ks_field_keys(r, map, "a field", "name type value size " KS_FORM_KEYS))
        return false;
    if (!ks_refuse_keys(r, map, "offset", "it goes with `array`") || !ks_field_filled(r, map))
        return false;
    if (!ks_node_get(map, "type") || !ks_node_get(map, "value"))
        return ks_fail_at(r->err, map,
                          "a field needs a `type` and a `value`; a pointer is {array: NAME}");
    return ks_field_type(r, ks_node_get(map, "type"), &field->type) &&
           ks_read_value(r, map, &field->value) &&
           ks_field_product(r, ks_node_get(map, "size"), &field->size) &&
           read_alignment(r, map, field);
}

static bool read_fields(ks_job_reader *r, const ks_node *list, ks_argument *argument)
{
    if (!ks_field_list(r, list, "fields", KS_MAX_ARGUMENTS))
        return false;
    argument->field_count = ks_node_length(list);
    ks_argument *fields = ks_arena_alloc(r->arena, argument->field_count, sizeof *fields);
    argument->fields = fields;
    for (size_t i = 0; i < argument->field_count; i++) {
        const ks_node *map = ks_node_item(list, i);
        const ks_node *name = ks_node_get(map, "name");
        fields[i].where = ks_node_where(r->arena, map);
        fields[i].name = name ? ks_arena_format(r->arena, "%s.%s", argument->name, name->text)
                              : ks_arena_format(r->arena, "%s.%zu", argument->name, i);
        if (!(ks_is_composite(map) ? ks_read_composite : read_number_field)(r, map, &fields[i]))
            return false;
    }
    return true;
}

/* One of the choice's words, or an expression that gives one. */
static bool read_choice(ks_job_reader *r, const ks_node *map, const ks_choice_words *choice,
                        ks_rule *rule)
{
    const ks_node *node = ks_node_get(map, choice->key);
    if (!node)
        return true;
    bool is_word =
        node->text[0] && !node->text[strspn(node->text, "abcdefghijklmnopqrstuvwxyz"
                                                        "ABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_")];
    if (!is_word || ks_scope_has(r->variant_scope, node->text))
        return ks_field_rule(r, node, r->variant_scope, rule);
    size_t index = 0;
    return (ks_choice_find(choice, node->text, &index, r->err) || ks_blame(r->err, node)) &&
           ks_rule_from_text(r, ks_quoted(r->scratch, node->text), node, r->variant_scope, rule);
}

static bool read_view(ks_job_reader *r, const ks_node *map, size_t form, ks_argument *argument)
{
    const char *what = forms[form].key;
    ks_view_rule *view = ks_arena_alloc(r->arena, 1, sizeof *view);
    argument->view = view;
    if (!ks_field_keys(r, map, what, forms[form].inner_keys) || !ks_field_filled(r, map))
        return false;
    if (!ks_node_get(map, "array"))
        return ks_fail_at(r->err, map, "a %s needs `array`, the name of the array behind it", what);
    if (argument->form == KS_FORM_TENSOR_MAP && !ks_node_get(map, "box"))
        return ks_fail_at(r->err, map,
                          "a tensor_map needs a `box`: the elements of one copy, on each axis");
    for (size_t i = 0; i < KS_CHOICE_COUNT; i++)
        if (!read_choice(r, map, &ks_view_choices[i], &view->choices[i]))
            return false;
    ks_scope scope = r->variant_scope;
    return ks_field_text(r, ks_node_get(map, "array"), "array", &argument->target) &&
           ks_field_type(r, ks_node_get(map, "type"), &argument->type) &&
           ks_field_rule(r, ks_node_get(map, "offset"), scope, &argument->offset) &&
           ks_field_rule(r, ks_node_get(map, "shape"), scope, &view->shape) &&
           ks_field_rule(r, ks_node_get(map, "strides"), scope, &view->strides) &&
           ks_field_rule(r, ks_node_get(map, "box"), scope, &view->box);
}

bool ks_read_composite(ks_job_reader *r, const ks_node *map, ks_argument *argument)
{
    if (is_none(map)) {
        argument->form = KS_FORM_NONE;
        return ks_field_keys(r, map, "an argument that is None", "name value");
    }
    size_t form = find_form(map);
    const char *key = forms[form].key;
    const ks_node *node = ks_node_get(map, key);
    argument->form = forms[form].form;
    const char *keys = ks_arena_format(r->scratch, "name align %s%s", key,
                                       argument->form == KS_FORM_ALIAS ? " offset" : "");
    if (!ks_field_keys(r, map, ks_arena_format(r->scratch, "an argument with `%s`", key), keys) ||
        !ks_field_filled(r, map) || !read_alignment(r, map, argument))
        return false;
    if (argument->form == KS_FORM_STRUCT)
        return read_fields(r, node, argument);
    if (argument->form != KS_FORM_ALIAS)
        return read_view(r, node, form, argument);
    return ks_field_text(r, node, key, &argument->target) &&
           ks_field_rule(r, ks_node_get(map, "offset"), r->variant_scope, &argument->offset);
}
