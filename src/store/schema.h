/* A schema names all that a build writes: the numbers, texts, launches and statuses of a row, and
 * the small tables with their fields. Files and journals carry their writer's, so adding to any of
 * these needs no new format version. docs/results-file.md describes its text. */
#ifndef KS_STORE_SCHEMA_H
#define KS_STORE_SCHEMA_H

#include "store/tables.h"

typedef struct {
    int32_t id; /* a ks_table_id, or -1 */
    ks_slots fields;
} ks_schema_table;

/* A writer's names, in its order, each matched with this build's. */
typedef struct {
    const char *text;
    ks_slots numbers, texts, launches;
    ks_schema_table *tables;
    size_t table_count;
    const char *unknown; /* the first name that this build lacks, or NULL */
} ks_schema;

const ks_schema *ks_schema_parse(const char *text, ks_arena *arena); /* never fails */
const ks_schema *ks_own_schema(void);
const ks_schema *ks_version_1_schema(void);

ks_slots ks_schema_fields(const ks_schema *schema, ks_table_id table); /* none if it lacks it */
bool ks_slots_have(ks_slots slots, size_t index);

#endif
