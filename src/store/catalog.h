/* A ks_contents that owns its memory and can grow. Starts as {0}. */
#ifndef KS_STORE_CATALOG_H
#define KS_STORE_CATALOG_H

#include "base/map.h"
#include "store/schema.h"

typedef struct {
    ks_contents contents;
    size_t capacity[KS_TABLE_COUNT];
    int32_t *models; /* for each device, the first of its model */
    size_t model_count, model_capacity;
    ks_map first_devices; /* of each model, by its kind and name */
    ks_map voided;        /* a workload on a model, to how many finals there were at the time */
    ks_arena arena;       /* what is replaced stays good until the catalog is freed */
} ks_catalog;

void ks_catalog_copy(ks_catalog *catalog, const ks_contents *contents); /* its tables */
void ks_catalog_free(ks_catalog *catalog);

/* Empties every table. A field that is not known is "", NaN or 0. */
void ks_catalog_clear(ks_catalog *catalog);

/* A new item at the end of a table, of which nothing is known; or the struct, for a table that is
 * one. */
void *ks_catalog_extend(ks_catalog *catalog, ks_table_id table);

/* The form in which the journal holds an item, or all of them. Encoding follows this build's
 * schema. Decoding adds an item, or replaces all. Damage sets in->failed. */
void ks_catalog_encode_item(ks_buf *out, const ks_manifest *manifest, ks_table_id table,
                            const void *item);
void ks_catalog_decode_item(ks_reader *in, ks_catalog *catalog, ks_schema_table table);
void ks_catalog_encode(ks_buf *out, const ks_contents *contents);
void ks_catalog_decode(ks_reader *in, ks_catalog *catalog, const ks_schema *schema);

/* Equal for two devices, runs or ranks whose fields are all equal. */
ks_key ks_catalog_key(ks_table_id table, const void *item);

bool ks_same_manifest(const ks_manifest *a, const ks_manifest *b); /* in all that a file keeps */

/* Call the first after devices were added. The second gives -1 for -1. */
void ks_catalog_find_models(ks_catalog *catalog);
int32_t ks_catalog_model(const ks_catalog *catalog, int32_t device);

/* The first voids the finals so far of one workload on the model of one device, in constant time.
 * They stay in the table until the second is called. */
void ks_catalog_void_finals(ks_catalog *catalog, int32_t workload, int32_t device);
void ks_catalog_drop_void_finals(ks_catalog *catalog);

#endif
