/* Jansson checks and decodes the text but keeps no places. It does keep the order of keys, so a
 * second pass meets the tokens in the order of its tree, and counts their lines. */
#include "cxx/scanner.h"
#include "job_file/document.h"

#include <jansson.h>
#include <string.h>

typedef struct {
    ks_arena *arena;
    const char *at;
    ks_node place;
    ks_error *err;
} walker;

/* Moves past the next key, scalar or opening bracket, and returns where it starts. */
static const char *next_token(walker *w)
{
    for (; *w->at && strchr(" \t\r\n,:]}", *w->at); w->at++)
        w->place.line += *w->at == '\n';
    const char *start = w->at;
    if (*start == '"')
        w->at = ks_skip_quoted(start);
    else
        w->at += *start == '[' || *start == '{' ? 1 : strcspn(start, " \t\r\n,]}");
    return start;
}

static const ks_node *build(walker *w, json_t *json, size_t depth);

static const ks_node *build_container(walker *w, json_t *json, size_t depth)
{
    ks_node *node =
        ks_node_new(w->arena, json_is_array(json) ? KS_NODE_LIST : KS_NODE_MAP, &w->place);
    if (!ks_node_check_depth(node, depth, w->err))
        return NULL;
    void *member = json_object_iter(json);
    for (size_t i = 0; member || i < json_array_size(json); i++) {
        const ks_node *key = NULL;
        if (member) {
            next_token(w);
            key = ks_node_string(w->arena, ks_arena_strdup(w->arena, json_object_iter_key(member)),
                                 &w->place);
        }
        const ks_node *item =
            build(w, member ? json_object_iter_value(member) : json_array_get(json, i), depth + 1);
        if (!item)
            return NULL;
        ks_node_add(w->arena, node, key, item);
        member = json_object_iter_next(json, member);
    }
    return node;
}

static const ks_node *build(walker *w, json_t *json, size_t depth)
{
    const char *token = next_token(w);
    if (json_is_array(json) || json_is_object(json))
        return build_container(w, json, depth);
    if (json_is_null(json))
        return ks_node_new(w->arena, KS_NODE_NULL, &w->place);
    if (json_is_string(json))
        return ks_node_string(w->arena, ks_arena_strdup(w->arena, json_string_value(json)),
                              &w->place);
    return ks_node_plain(w->arena, ks_arena_copy(w->arena, token, (size_t)(w->at - token)),
                         &w->place);
}

static void explain(const json_error_t *problem, const ks_node *place, ks_error *err)
{
    switch (json_error_code(problem)) {
    case json_error_stack_overflow:
        ks_node_check_depth(place, SIZE_MAX, err);
        break;
    case json_error_duplicate_key:
        ks_node_error(err, place, "a key is given twice (%s); remove or rename one", problem->text);
        break;
    case json_error_invalid_syntax:
        ks_node_error(err, place,
                      "bad JSON: %s; JSON takes double quotes only, and no comments or trailing "
                      "commas",
                      problem->text);
        break;
    default:
        ks_node_error(err, place, "bad JSON: %s", problem->text);
    }
}

const ks_node *ks_json_parse(ks_arena *arena, const char *file, size_t first_line, const char *text,
                             ks_error *err)
{
    walker w = {arena, text, {.file = file, .line = first_line}, err};
    json_error_t problem;
    json_t *json = json_loads(text, JSON_REJECT_DUPLICATES | JSON_DECODE_ANY, &problem);
    if (!json) {
        w.place.line += (size_t)KS_MAX(problem.line - 1, 0);
        explain(&problem, &w.place, err);
        return NULL;
    }
    const ks_node *root = build(&w, json, 1);
    json_decref(json);
    return root;
}
