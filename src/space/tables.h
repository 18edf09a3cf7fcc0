/* Tables that a search works out from a space alone. They stay with the space, so that thousands of
 * searches of one space do not each have their own. */
#ifndef KS_SPACE_TABLES_H
#define KS_SPACE_TABLES_H

#include <stddef.h>

typedef struct ks_space_tables ks_space_tables;

ks_space_tables *ks_space_tables_create(void);
void ks_space_tables_destroy(ks_space_tables *tables);

/* Fills a table of zeros. It returns that, or NULL if there is no use for it. */
typedef const void *ks_table_filler(void *table, const void *context);

/* A table is known by its filler and its number, and is filled once. Safe in any thread. */
const void *ks_space_table(ks_space_tables *tables, ks_table_filler *fill, size_t number,
                           size_t bytes, const void *context);

#endif
