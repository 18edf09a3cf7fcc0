/* The small tables of a results file, described once for HDF5, the journal and JSON. */
#ifndef KS_STORE_TABLES_H
#define KS_STORE_TABLES_H

#include "store/contents.h"

typedef enum {
    KS_FIELD_TEXT,  /* const char * */
    KS_FIELD_CHARS, /* char[size] */
    KS_FIELD_DIGEST,
    KS_FIELD_FLAG, /* bool or uint8_t */
    KS_FIELD_INT32,
    KS_FIELD_UINT32,
    KS_FIELD_INT64,
    KS_FIELD_DOUBLE,
} ks_field_type;

typedef struct {
    const char *name; /* NULL ends a list */
    ks_field_type type;
    size_t offset, size;
    const char *unit, *meaning;
} ks_field;

/* Files know a table and a field by its name, so a name and its kind never change. Nor does the
 * order of the tables, though new ones may go anywhere. */
typedef enum {
    KS_TABLE_JOB,
    KS_TABLE_TIMING,
    KS_TABLE_OPTIONS,
    KS_TABLE_TUNED_OPTIONS,
    KS_TABLE_LIBRARIES,
    KS_TABLE_HEADERS,
    KS_TABLE_PARAMS,
    KS_TABLE_CONSTANTS,
    KS_TABLE_METRICS,
    KS_TABLE_OBJECTIVES,
    KS_TABLE_FACETS,
    KS_TABLE_WORKLOADS,
    KS_TABLE_DEVICES,
    KS_TABLE_RUNS,
    KS_TABLE_RANKS,
    KS_TABLE_FINALS,
    KS_TABLE_COUNT,
} ks_table_id;

typedef struct {
    const char *name, *group;
    const ks_field *fields;
    size_t item_bytes;           /* 0 for a single struct, whose fields are scalars */
    size_t offset, count_offset; /* in ks_contents: of the struct, or of the pointer and count */
} ks_table;

extern const ks_table ks_tables[KS_TABLE_COUNT];

size_t ks_table_count(ks_table_id table, const ks_contents *contents);
const void *ks_table_item(ks_table_id table, const ks_contents *contents, size_t index);

ks_kind ks_field_kind(const ks_field *field); /* a flag is a KS_BOOL, and a digest a string */
ks_value ks_field_get(const ks_field *field, const void *item, ks_arena *arena);

/* value must be of the field's kind. A text is copied to arena. */
void ks_field_set(const ks_field *field, void *item, ks_value value, ks_arena *arena);

#endif
