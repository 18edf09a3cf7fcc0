#include "job_file/document.h"

#include "base/map.h"
#include "base/suggest.h"

#include <ctype.h>
#include <errno.h>
#include <math.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

enum { LONGEST_NUMBER = 80 };

ks_node *ks_node_new(ks_arena *arena, ks_node_kind kind, const ks_node *place)
{
    ks_node *node = ks_arena_alloc(arena, 1, sizeof *node);
    *node = (ks_node){.kind = kind, .file = place->file, .line = place->line, .text = ""};
    return node;
}

ks_node *ks_node_string(ks_arena *arena, const char *text, const ks_node *place)
{
    ks_node *node = ks_node_new(arena, KS_NODE_SCALAR, place);
    node->text = text;
    node->value = ks_string(text);
    return node;
}

ks_node *ks_node_plain(ks_arena *arena, const char *text, const ks_node *place)
{
    ks_node *node = ks_node_string(arena, text, place);
    node->value = ks_plain_value(text);
    return node;
}

static const ks_node **widen(ks_arena *arena, const ks_node **nodes, size_t count, size_t capacity)
{
    const ks_node **wider = ks_arena_alloc(arena, capacity, sizeof *wider);
    for (size_t i = 0; i < count; i++)
        wider[i] = nodes[i];
    return wider;
}

void ks_node_add(ks_arena *arena, ks_node *parent, const ks_node *key, const ks_node *item)
{
    if (parent->count == parent->capacity) {
        parent->capacity = 2 * parent->capacity + 4;
        parent->items = widen(arena, parent->items, parent->count, parent->capacity);
        if (key)
            parent->keys = widen(arena, parent->keys, parent->count, parent->capacity);
    }
    if (key)
        parent->keys[parent->count] = key;
    parent->items[parent->count++] = item;
}

/* 010 is eight in YAML 1.1 and ten in YAML 1.2, so here it is no number. */
static bool read_number(const char *text, ks_value *value)
{
    const char *digits = text + (text[0] == '-' || text[0] == '+');
    if (strcasecmp(digits, ".inf") == 0 || strcasecmp(text, ".nan") == 0) {
        *value = ks_float(strtod(digits + 1, NULL) * (text[0] == '-' ? -1 : 1));
        return true;
    }
    if (!isdigit((unsigned char)digits[digits[0] == '.']))
        return false;
    bool hex = strncasecmp(digits, "0x", 2) == 0;
    char *end = NULL;
    errno = 0;
    if (!hex && strpbrk(digits, ".eE"))
        *value = ks_float(strtod(text, &end));
    else if (hex || digits[0] != '0' || !digits[1])
        *value = ks_int(strtoll(text, &end, hex ? 16 : 10));
    return end && !*end && (errno == 0 || (value->kind == KS_FLOAT && isfinite(value->f)));
}

ks_value ks_plain_value(const char *text)
{
    static const char *const booleans[] = {"false", "true", "False", "True", "FALSE", "TRUE"};
    size_t boolean = ks_name_index(text, booleans, KS_COUNT(booleans));
    if (boolean < KS_COUNT(booleans))
        return ks_bool(boolean % 2);
    char bare[LONGEST_NUMBER + 1] = "";
    size_t length = 0;
    for (const char *at = text; *at; at++) {
        if (length == LONGEST_NUMBER)
            return ks_string(text);
        if (*at != '_' || at == text || !isdigit((unsigned char)at[1]))
            bare[length++] = *at;
    }
    ks_value value = {0};
    return read_number(bare, &value) ? value : ks_string(text);
}

const ks_node *ks_node_get(const ks_node *map, const char *key)
{
    for (size_t i = 0; map && map->kind == KS_NODE_MAP && i < map->count; i++)
        if (strcmp(map->keys[i]->text, key) == 0)
            return map->items[i]->kind == KS_NODE_NULL ? NULL : map->items[i];
    return NULL;
}

bool ks_node_is_string(const ks_node *node)
{
    return node && node->kind == KS_NODE_SCALAR && node->value.kind == KS_STRING;
}

size_t ks_node_length(const ks_node *node)
{
    if (!node || node->kind == KS_NODE_NULL)
        return 0;
    return node->kind == KS_NODE_LIST ? node->count : 1;
}

const ks_node *ks_node_item(const ks_node *node, size_t index)
{
    return node->kind == KS_NODE_LIST ? node->items[index] : node;
}

const char *ks_node_where(ks_arena *arena, const ks_node *node)
{
    return node->line ? ks_arena_format(arena, "%s:%zu", node->file, node->line)
                      : ks_arena_strdup(arena, node->file);
}

void ks_node_blame(ks_error *err, const ks_node *node)
{
    if (node->line)
        ks_error_prefix(err, "%s:%zu", node->file, node->line);
    else
        ks_error_prefix(err, "%s", node->file);
}

void ks_node_error(ks_error *err, const ks_node *node, const char *format, ...)
{
    char message[sizeof err->message];
    va_list args;
    va_start(args, format);
    vsnprintf(message, sizeof message, format, args);
    va_end(args);
    ks_error_set(err, KS_BAD_INPUT, "%s", message);
    ks_node_blame(err, node);
}

bool ks_node_check_depth(const ks_node *node, size_t depth, ks_error *err)
{
    return depth <= KS_MAX_JOB_DEPTH ||
           ks_fail_at(err, node, "lists and maps are nested past the limit of %d levels",
                      KS_MAX_JOB_DEPTH);
}

bool ks_node_check_distinct(const ks_node *const *names, size_t count, const char *what,
                            ks_error *err)
{
    ks_map lines = {0};
    bool ok = true;
    for (size_t i = 0; ok && i < count; i++) {
        const char *name = names[i]->text;
        uint64_t first = ks_map_put(&lines, ks_key_of(name, strlen(name)), names[i]->line);
        if (first != KS_ABSENT)
            ok = ks_fail_at(err, names[i],
                            "the %s '%s' is given twice, first on line %zu; remove or rename one",
                            what, name, (size_t)first);
    }
    ks_map_free(&lines);
    return ok;
}
