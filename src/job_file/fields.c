/* Typed values from the nodes of a job file. */
#include "base/file.h"
#include "base/suggest.h"
#include "job_file/reader.h"

#include <inttypes.h>
#include <limits.h>
#include <math.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

enum { LONGEST_NAME = 128 };

static bool wrong_kind(ks_job_reader *r, const ks_node *node, const char *what, const char *wanted)
{
    if (node->kind == KS_NODE_SCALAR)
        return ks_fail_at(r->err, node, "%s must be %s, not '%.200s'", what, wanted, node->text);
    return ks_fail_at(r->err, node, "%s must be %s, not %s", what, wanted,
                      node->kind == KS_NODE_NULL   ? "empty"
                      : node->kind == KS_NODE_LIST ? "a list"
                                                   : "a map");
}

static bool check_count(ks_job_reader *r, const ks_node *node, const char *what, size_t most)
{
    return node->count <= most || ks_fail_at(r->err, node, "%s has %zu entries; the limit is %zu",
                                             what, node->count, most);
}

bool ks_field_map(ks_job_reader *r, const ks_node *node, const char *what, size_t most)
{
    if (node && node->kind != KS_NODE_MAP)
        return wrong_kind(r, node, what, "a map of `name: value` pairs");
    return !node || check_count(r, node, what, most);
}

bool ks_field_list(ks_job_reader *r, const ks_node *node, const char *what, size_t most)
{
    return !node || node->kind != KS_NODE_LIST || check_count(r, node, what, most);
}

static ks_texts split_words(ks_arena *arena, const char *words)
{
    ks_texts list = {0};
    for (char *rest = ks_arena_strdup(arena, words); rest;)
        ks_texts_add(arena, &list, strsep(&rest, " "));
    return list;
}

bool ks_field_keys(ks_job_reader *r, const ks_node *node, const char *what, const char *keys)
{
    if (!ks_field_map(r, node, what, SIZE_MAX))
        return false;
    ks_texts known = split_words(r->scratch, keys);
    for (size_t i = 0; node && i < node->count; i++) {
        const char *key = node->keys[i]->text;
        if (ks_name_index(key, known.items, known.count) < known.count)
            continue;
        ks_node_error(r->err, node->keys[i], "unknown key '%.200s' in %s", key, what);
        if (strchr(key, ':'))
            ks_error_append(r->err, "; put a space after the colon");
        else
            ks_error_suggest(r->err, key, known.items, known.count);
        return false;
    }
    return true;
}

bool ks_refuse_keys(ks_job_reader *r, const ks_node *map, const char *keys, const char *why)
{
    ks_texts list = split_words(r->scratch, keys);
    for (size_t i = 0; i < list.count; i++)
        if (ks_node_get(map, list.items[i]))
            return ks_fail_at(r->err, ks_node_get(map, list.items[i]), "remove `%s`: %s",
                              list.items[i], why);
    return true;
}

bool ks_field_filled(ks_job_reader *r, const ks_node *map)
{
    for (size_t i = 0; i < map->count; i++)
        if (map->items[i]->kind == KS_NODE_NULL)
            return ks_fail_at(r->err, map->keys[i], "`%s` has no value; fill it in or remove it",
                              map->keys[i]->text);
    return true;
}

bool ks_field_text(ks_job_reader *r, const ks_node *node, const char *what, const char **text)
{
    if (node && node->kind != KS_NODE_SCALAR)
        return wrong_kind(r, node, what, "a text");
    if (node)
        *text = ks_arena_strdup(r->arena, node->text);
    return true;
}

const char *ks_path_in(ks_arena *arena, const char *folder, const char *path)
{
    char *joined = ks_path_join(folder, path);
    const char *copy = ks_arena_strdup(arena, joined);
    free(joined);
    return copy;
}

const char *ks_folder_of(ks_arena *arena, const char *path)
{
    char *folder = ks_path_folder(path);
    const char *copy = ks_arena_strdup(arena, folder);
    free(folder);
    return copy;
}

const char *ks_stem_of(ks_arena *arena, const char *path)
{
    const char *name = ks_path_name(path);
    const char *dot = strrchr(name, '.');
    return ks_arena_copy(arena, name, dot && dot > name ? (size_t)(dot - name) : strlen(name));
}

const char *ks_real_path(ks_arena *arena, const char *path)
{
    char resolved[PATH_MAX];
    return ks_arena_strdup(arena, realpath(path, resolved) ? resolved : path);
}

bool ks_field_path(ks_job_reader *r, const ks_node *node, const char *what, const char **path)
{
    if (node && (node->kind != KS_NODE_SCALAR || !node->text[0]))
        return wrong_kind(r, node, what, "a path");
    if (node)
        *path = ks_path_in(r->arena, r->folder, node->text);
    return true;
}

bool ks_field_choice(ks_job_reader *r, const ks_node *node, const char *what, const char *choices,
                     size_t *choice)
{
    if (!node)
        return true;
    if (node->kind != KS_NODE_SCALAR)
        return wrong_kind(r, node, what, "one word");
    ks_texts known = split_words(r->scratch, choices);
    *choice = ks_name_index(node->text, known.items, known.count);
    if (*choice < known.count)
        return true;
    ks_node_error(r->err, node, "%s cannot be '%.200s'", what, node->text);
    ks_error_suggest(r->err, node->text, known.items, known.count);
    return false;
}

bool ks_field_name(ks_job_reader *r, const ks_node *node, const char *what)
{
    if (strlen(node->text) > LONGEST_NAME)
        return ks_fail_at(r->err, node, "the name of %s is over the limit of %d characters", what,
                          LONGEST_NAME);
    return ks_is_identifier(node->text) ||
           ks_fail_at(r->err, node, "'%s' cannot name %s; %s", node->text, what,
                      strchr(node->text, ':')
                          ? "put a space after the colon"
                          : "use letters, digits and underscores, and start with a letter");
}

bool ks_key_flag(ks_job_reader *r, const ks_node *map, const char *key, bool *flag)
{
    static const char *const words[] = {"false", "true", "no", "yes", "off", "on", "0", "1"};
    const ks_node *node = ks_node_get(map, key);
    for (size_t i = 0; node && i < KS_COUNT(words); i++) {
        if (strcasecmp(node->text, words[i]) == 0) {
            *flag = i % 2;
            return true;
        }
    }
    return !node || wrong_kind(r, node, key, "true or false");
}

/* A setting may be a sum, such as 8 * 3600, but may use no names. */
static ks_value setting_value(ks_job_reader *r, const ks_node *node)
{
    ks_value value = node->value;
    ks_error ignored;
    if (ks_node_is_string(node)) {
        const ks_expr *expr = ks_expr_parse(r->scratch, node->text, (ks_scope){0}, &ignored);
        if (!expr || !ks_expr_eval(expr, NULL, r->scratch, &value, &ignored))
            return ks_float(NAN);
    }
    return node->kind == KS_NODE_SCALAR && value.kind != KS_BOOL ? value : ks_float(NAN);
}

bool ks_field_number(ks_job_reader *r, const ks_node *node, const char *what, double least,
                     double most, double *number)
{
    if (!node)
        return true;
    *number = ks_value_number(setting_value(r, node));
    return (*number >= least && *number <= most) ||
           wrong_kind(r, node, what,
                      ks_arena_format(r->scratch, "a number from %g to %g", least, most));
}

bool ks_key_number(ks_job_reader *r, const ks_node *map, const char *key, double least, double most,
                   double *number)
{
    return ks_field_number(r, ks_node_get(map, key), key, least, most, number);
}

bool ks_key_count(ks_job_reader *r, const ks_node *map, const char *key, int64_t least,
                  int64_t most, uint64_t *count)
{
    const ks_node *node = ks_node_get(map, key);
    if (!node)
        return true;
    ks_value value = ks_value_whole(setting_value(r, node));
    if (value.kind == KS_INT && value.i >= least && value.i <= most) {
        *count = (uint64_t)value.i;
        return true;
    }
    return wrong_kind(
        r, node, key,
        most == INT64_MAX
            ? ks_arena_format(r->scratch, "a whole number, %" PRId64 " or more", least)
            : ks_arena_format(r->scratch, "a whole number from %" PRId64 " to %" PRId64, least,
                              most));
}

static bool print_expression(ks_job_reader *r, const ks_node *node, ks_buf *out)
{
    if (node->kind == KS_NODE_SCALAR) {
        /* Expressions have no name for infinity or NaN, but their arithmetic has the values. */
        if (node->value.kind != KS_FLOAT || isfinite(node->value.f))
            ks_value_print(out, node->value);
        else
            ks_buf_add_text(out, isnan(node->value.f) ? "1e999 * 0"
                                 : node->value.f < 0  ? "-1e999"
                                                      : "1e999");
        return true;
    }
    if (node->kind != KS_NODE_LIST) {
        ks_node_error(r->err, node, "a number or an expression must stand here");
        if (node->kind == KS_NODE_MAP)
            ks_error_append(r->err, "; if this is one and holds a colon, put it in quotes");
        return false;
    }
    ks_buf_add_text(out, "[");
    for (size_t i = 0; i < node->count; i++) {
        ks_buf_add_text(out, i ? ", " : "");
        if (!print_expression(r, node->items[i], out))
            return false;
    }
    ks_buf_add_text(out, "]");
    return true;
}

const char *ks_expression_text(ks_job_reader *r, const ks_node *node)
{
    ks_buf out = {0};
    const char *text =
        print_expression(r, node, &out) ? ks_arena_strdup(r->scratch, ks_buf_text(&out)) : NULL;
    ks_buf_free(&out);
    return text;
}

const char *ks_quoted(ks_arena *arena, const char *text)
{
    char *quoted = ks_arena_alloc(arena, 2 * strlen(text) + 3, 1);
    char *to = quoted;
    *to++ = '\'';
    for (; *text; text++) {
        if (*text == '\'' || *text == '\\')
            *to++ = '\\';
        *to++ = *text;
    }
    *to = '\'';
    return quoted;
}

bool ks_rule_from_text(ks_job_reader *r, const char *text, const ks_node *place, ks_scope scope,
                       ks_rule *rule)
{
    *rule = (ks_rule){ks_expr_parse(r->arena, text, scope, r->err), ks_node_where(r->arena, place)};
    return rule->expr || ks_blame(r->err, place);
}

bool ks_field_rule(ks_job_reader *r, const ks_node *node, ks_scope scope, ks_rule *rule)
{
    if (!node)
        return true;
    const char *text = ks_expression_text(r, node);
    return text && ks_rule_from_text(r, text, node, scope, rule);
}

bool ks_field_condition(ks_job_reader *r, const ks_node *node, ks_rule *rule)
{
    static const char *const words[] = {"no", "yes", "off", "on"};
    if (node && node->kind == KS_NODE_LIST)
        return wrong_kind(r, node, "a condition", "true, false or one expression");
    for (size_t i = 0; node && i < KS_COUNT(words); i++)
        if (strcasecmp(node->text, words[i]) == 0 && !ks_scope_has(r->variant_scope, node->text))
            return ks_rule_from_text(r, i % 2 ? "True" : "False", node, r->variant_scope, rule);
    return ks_field_rule(r, node, r->variant_scope, rule);
}

bool ks_field_product(ks_job_reader *r, const ks_node *node, ks_rule *rule)
{
    if (!node || node->kind != KS_NODE_LIST)
        return ks_field_rule(r, node, r->variant_scope, rule);
    ks_buf product = {0};
    bool ok = true;
    for (size_t i = 0; ok && i < node->count; i++) {
        ks_buf_add_text(&product, i ? " * (" : "(");
        ok = print_expression(r, node->items[i], &product);
        ks_buf_add_text(&product, ")");
    }
    ok = ok && ks_rule_from_text(r, node->count ? product.data : "1", node, r->variant_scope, rule);
    ks_buf_free(&product);
    return ok;
}

bool ks_field_type(ks_job_reader *r, const ks_node *node, ks_rule *rule)
{
    ks_scope scope = r->variant_scope;
    const char *text = NULL;
    if (!node || !ks_field_text(r, node, "type", &text))
        return !node;
    bool named = ks_scope_has(scope, text);
    if (!named && ks_is_type_name(text))
        return ks_rule_from_text(r, ks_quoted(r->scratch, text), node, scope, rule);
    if (named || strpbrk(text, "'\"[("))
        return ks_field_rule(r, node, scope, rule);
    ks_type type;
    ks_type_parse(text, &type, r->err);
    const char *nearest = ks_nearest_name(text, scope.names, scope.count);
    if (nearest && !strstr(r->err->message, "did you mean"))
        ks_error_append(r->err, "; or did you mean '%s'?", nearest);
    return ks_blame(r->err, node);
}

bool ks_is_type_name(const char *text)
{
    ks_type type;
    ks_error ignored;
    return ks_type_parse(text, &type, &ignored);
}

bool ks_scope_has(ks_scope scope, const char *name)
{
    return ks_name_index(name, scope.names, scope.count) < scope.count;
}

bool ks_uses_any(const ks_expr *expr, size_t first_slot, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (ks_expr_uses(expr, first_slot + i))
            return true;
    return false;
}

void ks_reader_warn(ks_job_reader *r, const ks_node *node, const char *format, ...)
{
    char message[sizeof r->err->message];
    va_list args;
    va_start(args, format);
    vsnprintf(message, sizeof message, format, args);
    va_end(args);
    ks_texts_add(r->arena, &r->warnings,
                 ks_arena_format(r->arena, "%s: %s", ks_node_where(r->scratch, node), message));
}
