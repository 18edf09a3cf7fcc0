/* Builds the tree from libyaml's events, and undoes what YAML does to unquoted expressions. */
#include "base/map.h"
#include "base/suggest.h"
#include "job_file/document.h"

#include <string.h>
#include <yaml.h>

#define QUOTE_IT "if this is an expression, put it in quotes"

typedef struct {
    const ks_node *node;
    size_t bytes;  /* as if written out */
    size_t height; /* of the lists and maps in it */
} subtree;

typedef struct {
    ks_arena *arena;
    const char *text;
    yaml_parser_t parser;
    yaml_event_t event;
    ks_node place;
    ks_map anchors; /* name -> subtree */
    size_t bytes;   /* so far, with aliases written out */
    bool in_kernel_name;
    ks_error *err;
} builder;

static const char *line_start(const char *text, size_t line)
{
    for (; line > 1 && *text; text++)
        line -= *text == '\n';
    return text;
}

static bool syntax_error(builder *b)
{
    const yaml_parser_t *parser = &b->parser;
    b->place.line = parser->problem_mark.line + 1;
    for (size_t i = 0; parser->error == YAML_READER_ERROR && i < parser->problem_offset; i++)
        b->place.line += b->text[i] == '\n';
    ks_node_error(b->err, &b->place, "bad YAML: %s", parser->problem ? parser->problem : "?");
    if (parser->context)
        ks_error_append(b->err, " %s from line %zu", parser->context,
                        parser->context_mark.line + 1);
    const char *line = line_start(b->text, b->place.line);
    if (line[strspn(line, " ")] == '\t')
        ks_error_append(b->err, "; indent with spaces, not tabs");
    else if (parser->error != YAML_READER_ERROR)
        ks_error_append(b->err, "; check the indentation and brackets, and " QUOTE_IT);
    return false;
}

static bool advance(builder *b)
{
    yaml_event_delete(&b->event);
    if (!yaml_parser_parse(&b->parser, &b->event))
        return syntax_error(b);
    b->place.line = b->event.start_mark.line + 1;
    return true;
}

static bool at_plain_scalar(const builder *b)
{
    return b->event.type == YAML_SCALAR_EVENT &&
           b->event.data.scalar.style == YAML_PLAIN_SCALAR_STYLE;
}

static bool check_tag(builder *b, const yaml_char_t *tag)
{
    return !tag || strncmp((const char *)tag, "tag:yaml.org,2002:", 18) == 0 ||
           ks_fail_at(b->err, &b->place,
                      "YAML takes '%s' for a tag; " QUOTE_IT ", and write `not` for `!`", tag);
}

/* Elsewhere than in a kernel's name, < and > compare. */
static int open_brackets(const builder *b, const char *text)
{
    int open = 0;
    for (; *text; text++)
        open +=
            (*text == '(') - (*text == ')') + b->in_kernel_name * ((*text == '<') - (*text == '>'));
    return open;
}

/* Between brackets YAML cuts max(a, b) and k<T, N> at the comma. In a map the second piece arrives
 * as a key with an empty value. Leaves the event after the last piece current. */
static const char *join_pieces(builder *b, const ks_node *flow)
{
    ks_buf text = {0};
    ks_buf_add_text(&text, (const char *)b->event.data.scalar.value);
    int open = flow ? open_brackets(b, ks_buf_text(&text)) : 0;
    bool ok = advance(b);
    while (ok && open > 0 && at_plain_scalar(b)) {
        const char *piece = (const char *)b->event.data.scalar.value;
        ks_buf_printf(&text, ", %s", piece);
        open += open_brackets(b, piece);
        ok = advance(b);
        if (ok && flow->kind == KS_NODE_MAP)
            ok = at_plain_scalar(b) && b->event.data.scalar.length == 0
                     ? advance(b)
                     : ks_fail_at(b->err, &b->place, "a bracket is not closed in: %s", text.data);
    }
    const char *joined = ok ? ks_arena_strdup(b->arena, ks_buf_text(&text)) : NULL;
    ks_buf_free(&text);
    return joined;
}

static bool read_scalar(builder *b, const ks_node *flow, subtree *tree)
{
    static const char *const nulls[] = {"", "~", "null", "Null", "NULL"};
    const char *text = (const char *)b->event.data.scalar.value;
    const char *tag = (const char *)b->event.data.scalar.tag;
    if (!check_tag(b, b->event.data.scalar.tag))
        return false;
    if (strlen(text) != b->event.data.scalar.length)
        return ks_fail_at(b->err, &b->place, "a text holds a NUL character; remove it");
    bool plain = at_plain_scalar(b) && !(tag && strcmp(tag, YAML_STR_TAG) == 0);
    ks_node place = b->place;
    text = join_pieces(b, plain ? flow : NULL);
    if (!text)
        return false;
    b->bytes += strlen(text);
    ks_node *node =
        plain ? ks_node_plain(b->arena, text, &place) : ks_node_string(b->arena, text, &place);
    if (plain && ks_name_index(text, nulls, KS_COUNT(nulls)) < KS_COUNT(nulls))
        node->kind = KS_NODE_NULL;
    tree->node = node;
    return true;
}

static bool read_alias(builder *b, size_t depth, subtree *tree)
{
    const char *name = (const char *)b->event.data.alias.anchor;
    const subtree *known = ks_map_get_pointer(&b->anchors, ks_key_of(name, strlen(name)));
    if (!known)
        return ks_fail_at(b->err, &b->place, "no anchor &%s comes before the alias *%s", name,
                          name);
    *tree = *known;
    b->bytes += known->bytes;
    if (b->bytes > KS_MAX_JOB_BYTES)
        return ks_fail_at(
            b->err, &b->place,
            "with its aliases written out, the job is over the size limit of %d bytes",
            KS_MAX_JOB_BYTES);
    return ks_node_check_depth(&b->place, depth + known->height, b->err) && advance(b);
}

/* `<<: *other` supplies the keys that a map does not give itself. */
static bool merge_keys(builder *b, ks_node *map)
{
    const ks_node *sources = ks_node_get(map, "<<");
    if (!sources)
        return true;
    ks_node *merged = ks_node_new(b->arena, KS_NODE_MAP, map);
    ks_map seen = {0};
    ks_map_put(&seen, ks_key_of("<<", 2), 0);
    bool ok = true;
    for (size_t s = 0; ok && s <= ks_node_length(sources); s++) {
        const ks_node *source = s ? ks_node_item(sources, s - 1) : map;
        ok = source->kind == KS_NODE_MAP || ks_fail_at(b->err, source, "'<<' takes maps only");
        for (size_t i = 0; ok && i < source->count; i++) {
            const char *key = source->keys[i]->text;
            if (ks_map_put(&seen, ks_key_of(key, strlen(key)), 0) == KS_ABSENT)
                ks_node_add(b->arena, merged, source->keys[i], source->items[i]);
        }
    }
    ks_map_free(&seen);
    *map = *merged;
    return ok;
}

static bool read_node(builder *b, const ks_node *flow, size_t depth, subtree *tree);

static bool read_items(builder *b, ks_node *node, bool flow, size_t depth, subtree *tree)
{
    while (b->event.type != YAML_SEQUENCE_END_EVENT && b->event.type != YAML_MAPPING_END_EVENT) {
        subtree key = {0};
        subtree item = {0};
        if (node->kind == KS_NODE_MAP && !read_node(b, NULL, depth, &key))
            return false;
        if (key.node && key.node->kind != KS_NODE_SCALAR && !key.node->text[0])
            return ks_fail_at(b->err, key.node, "a key must be a name; " QUOTE_IT);
        b->in_kernel_name = key.node && strcmp(key.node->text, "kernel") == 0;
        if (!read_node(b, flow ? node : NULL, depth, &item))
            return false;
        ks_node_add(b->arena, node, key.node, item.node);
        tree->height = KS_MAX(tree->height, item.height);
    }
    return true;
}

static bool read_container(builder *b, size_t depth, subtree *tree)
{
    bool is_map = b->event.type == YAML_MAPPING_START_EVENT;
    bool flow = is_map ? b->event.data.mapping_start.style == YAML_FLOW_MAPPING_STYLE
                       : b->event.data.sequence_start.style == YAML_FLOW_SEQUENCE_STYLE;
    ks_node *node = ks_node_new(b->arena, is_map ? KS_NODE_MAP : KS_NODE_LIST, &b->place);
    tree->node = node;
    if (!ks_node_check_depth(node, depth + 1, b->err) || !advance(b))
        return false;
    bool starts_plain = at_plain_scalar(b);
    if (!read_items(b, node, flow, depth + 1, tree) || !advance(b))
        return false;
    tree->height++;
    if (is_map)
        return ks_node_check_distinct(node->keys, node->count, "key", b->err) &&
               merge_keys(b, node);
    /* YAML takes [2**i for i in range(4)] for a list of one text. */
    if (flow && starts_plain && node->count == 1 && strstr(node->items[0]->text, " for "))
        tree->node =
            ks_node_string(b->arena, ks_arena_format(b->arena, "[%s]", node->items[0]->text), node);
    return true;
}

static const char *current_anchor(const builder *b)
{
    const yaml_event_t *event = &b->event;
    if (event->type == YAML_SCALAR_EVENT)
        return (const char *)event->data.scalar.anchor;
    return (const char *)(event->type == YAML_MAPPING_START_EVENT
                              ? event->data.mapping_start.anchor
                              : event->data.sequence_start.anchor);
}

/* Starts at the node's first event and stops at the one after its last. `flow` is the parent, if
 * that is between brackets. */
static bool read_node(builder *b, const ks_node *flow, size_t depth, subtree *tree)
{
    if (b->event.type == YAML_ALIAS_EVENT)
        return read_alias(b, depth, tree);
    const char *anchor = current_anchor(b);
    ks_key name = anchor ? ks_key_of(anchor, strlen(anchor)) : (ks_key){0};
    bool anchored = anchor != NULL;
    size_t bytes_before = b->bytes++;
    if (!(b->event.type == YAML_SCALAR_EVENT ? read_scalar(b, flow, tree)
                                             : read_container(b, depth, tree)))
        return false;
    tree->bytes = b->bytes - bytes_before;
    if (anchored)
        ks_map_put_pointer(&b->anchors, name, ks_arena_copy(b->arena, tree, sizeof *tree));
    return true;
}

/* Empty documents are skipped, so a closing `---` does no harm. */
static bool read_stream(builder *b, const ks_node **root)
{
    if (!advance(b))
        return false;
    while (advance(b)) {
        if (b->event.type == YAML_STREAM_END_EVENT)
            return true;
        subtree tree = {0};
        if (!advance(b) || !read_node(b, NULL, 0, &tree))
            return false;
        if (tree.node->kind == KS_NODE_NULL)
            continue;
        if ((*root)->kind != KS_NODE_NULL)
            return ks_fail_at(b->err, tree.node,
                              "a second document starts here; keep one job a file");
        *root = tree.node;
    }
    return false;
}

const ks_node *ks_yaml_parse(ks_arena *arena, const char *file, const char *text, ks_error *err)
{
    builder b = {.arena = arena, .text = text, .place = {.file = file, .line = 1}, .err = err};
    if (!yaml_parser_initialize(&b.parser)) {
        ks_error_set(err, KS_FAILED, "out of memory");
        return NULL;
    }
    yaml_parser_set_input_string(&b.parser, (const unsigned char *)text, strlen(text));
    const ks_node *root = ks_node_new(arena, KS_NODE_NULL, &b.place);
    bool ok = read_stream(&b, &root);
    yaml_event_delete(&b.event);
    yaml_parser_delete(&b.parser);
    ks_map_free(&b.anchors);
    return ok ? root : NULL;
}
