/* The small steps of rewriting a T1 tree. Private to t1.c and t1_arguments.c. */
#ifndef KS_JOB_FILE_T1_CONVERTER_H
#define KS_JOB_FILE_T1_CONVERTER_H

#include "job_file/reader.h"

#include <strings.h>

typedef struct {
    ks_job_reader *r;
    const ks_node *t1, *kernel;
    ks_node *job, *params;
    ks_buf unused; /* the names of keys that have no effect */
} converter;

bool ks_t1_convert_arguments(converter *c);

static inline ks_node *new_map(converter *c, const ks_node *place)
{
    return ks_node_new(c->r->scratch, KS_NODE_MAP, place);
}

static inline ks_node *new_list(converter *c, const ks_node *place)
{
    return ks_node_new(c->r->scratch, KS_NODE_LIST, place);
}

static inline const ks_node *word(converter *c, const char *text, const ks_node *place)
{
    return ks_node_plain(c->r->scratch, text, place);
}

static inline void put(converter *c, ks_node *map, const char *key, const ks_node *item)
{
    ks_node_put(c->r->scratch, map, key, item);
}

static inline void append(converter *c, ks_node *list, const ks_node *item)
{
    ks_node_add(c->r->scratch, list, NULL, item);
}

static inline bool says(const ks_node *map, const char *key, const char *text)
{
    const ks_node *node = ks_node_get(map, key);
    return node && strcasecmp(node->text, text) == 0;
}

static inline bool is_set(const ks_node *map, const char *key)
{
    return says(map, key, "true") || says(map, key, "1");
}

static inline bool require(converter *c, const ks_node *map, const char *key, const ks_node **node)
{
    *node = ks_node_get(map, key);
    return *node || ks_fail_at(c->r->err, map, "T1 needs the key %s here", key);
}

static inline bool refuse(converter *c, const ks_node *map, const char *key, const char *cure)
{
    const ks_node *node = ks_node_get(map, key);
    return ks_fail_at(c->r->err, node, "%s '%.100s' is not supported; %s", key, node->text, cure);
}

/* `known` lists, between blanks, the keys that are read or that only describe the job. */
static inline void note_unused(converter *c, const ks_node *map, const char *known)
{
    for (size_t i = 0; map && map->kind == KS_NODE_MAP && i < map->count; i++) {
        const char *key = map->keys[i]->text;
        if (map->items[i]->kind != KS_NODE_NULL && !ks_find_word(known, key) &&
            c->unused.size < 1000 && !ks_find_word(ks_buf_text(&c->unused), key))
            ks_buf_printf(&c->unused, "%s%s", c->unused.size ? ", " : "", key);
    }
}

static inline const ks_node *axes(converter *c, const ks_node *sizes)
{
    if (sizes->kind != KS_NODE_MAP)
        return sizes;
    ks_node *list = new_list(c, sizes);
    for (const char *axis = "X\0Y\0Z\0"; *axis; axis += 2)
        append(c, list, ks_node_get(sizes, axis) ? ks_node_get(sizes, axis) : word(c, "1", sizes));
    return list;
}

#endif
