/* Everything in a results file but its rows, in memory that it owns. Starts as {0}. */
#ifndef KS_STORE_CATALOG_H
#define KS_STORE_CATALOG_H

#include "store/h5.h"
#include "store/tables.h"

typedef struct {
    ks_contents contents;
    size_t capacity[KS_TABLE_COUNT];
    ks_arena arena; /* what is replaced stays good until the catalog is freed */
} ks_catalog;

void ks_catalog_copy(ks_catalog *catalog, const ks_contents *contents); /* its tables */
void ks_catalog_free(ks_catalog *catalog);

/* A new, blank item at the end of a table; or the struct, for a table that is one. */
void *ks_catalog_extend(ks_catalog *catalog, ks_table_id table);

/* The form in which the journal holds an item, or all of them. Decoding adds an item, or replaces
 * all. Damage sets in->failed. */
void ks_catalog_encode_item(ks_buf *out, const ks_manifest *manifest, ks_table_id table,
                            const void *item);
void ks_catalog_decode_item(ks_reader *in, ks_catalog *catalog, ks_table_id table);
void ks_catalog_encode(ks_buf *out, const ks_contents *contents);
void ks_catalog_decode(ks_reader *in, ks_catalog *catalog);

/* Removes the finals of one workload on the model of one device. */
void ks_catalog_void_finals(ks_catalog *catalog, int32_t workload, int32_t device);

/* Whether every index in it, or in a row, is within its table. */
bool ks_catalog_is_sound(const ks_contents *contents);
bool ks_catalog_admits(const ks_contents *contents, const ks_row *row);

/* In HDF5. Reading leaves the finals without their parameters, which are those of their rows. */
void ks_catalog_write(ks_h5 *file, const ks_contents *contents);
void ks_catalog_read(ks_h5 *file, ks_catalog *catalog);

#endif
