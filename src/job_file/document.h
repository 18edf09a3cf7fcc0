/* A YAML or JSON document as one tree in which every node knows its line. Private to job_file/. */
#ifndef KS_JOB_FILE_DOCUMENT_H
#define KS_JOB_FILE_DOCUMENT_H

#include "base/value.h"

enum { KS_MAX_JOB_BYTES = 4 << 20, KS_MAX_JOB_DEPTH = 32 };

typedef enum { KS_NODE_NULL, KS_NODE_SCALAR, KS_NODE_LIST, KS_NODE_MAP } ks_node_kind;

typedef struct ks_node {
    ks_node_kind kind;
    const char *file;
    size_t line;      /* from 1; 0 when there is none */
    const char *text; /* a scalar as it was spelt; "" for the other kinds */
    ks_value value;   /* of a scalar */
    const struct ks_node **items;
    const struct ks_node **keys; /* of a map: a scalar for each item */
    size_t count, capacity;
} ks_node;

/* These return NULL with the file and line in err. The tree lives in arena, and borrows file. */
const ks_node *ks_yaml_parse(ks_arena *arena, const char *file, const char *text, ks_error *err);
const ks_node *ks_json_parse(ks_arena *arena, const char *file, size_t first_line, const char *text,
                             ks_error *err);

/* A new node takes the file and line of `place`. */
ks_node *ks_node_new(ks_arena *arena, ks_node_kind kind, const ks_node *place);
ks_node *ks_node_string(ks_arena *arena, const char *text, const ks_node *place); /* borrows text */
ks_node *ks_node_plain(ks_arena *arena, const char *text, const ks_node *place);
void ks_node_add(ks_arena *arena, ks_node *parent, const ks_node *key, const ks_node *item);

/* What an unquoted YAML scalar stands for: a number, a boolean, or else itself. */
ks_value ks_plain_value(const char *text);

/* NULL when map is NULL or no map, or the key is absent or null. */
const ks_node *ks_node_get(const ks_node *map, const char *key);
bool ks_node_is_string(const ks_node *node);

/* Wherever a list may stand, a single item may too, and nothing is an empty list. */
size_t ks_node_length(const ks_node *node);
const ks_node *ks_node_item(const ks_node *node, size_t index);

const char *ks_node_where(ks_arena *arena, const ks_node *node); /* "file:line" */
void ks_node_error(ks_error *err, const ks_node *node, const char *format, ...) KS_PRINTF(3);
void ks_node_blame(ks_error *err, const ks_node *node); /* puts its place before the message */

/* Both are false, like ks_fail. */
#define ks_fail_at(...) (ks_node_error(__VA_ARGS__), false)
#define ks_blame(err, node) (ks_node_blame(err, node), false)

bool ks_node_check_depth(const ks_node *node, size_t depth, ks_error *err);
bool ks_node_check_distinct(const ks_node *const *names, size_t count, const char *what,
                            ks_error *err);

#endif
