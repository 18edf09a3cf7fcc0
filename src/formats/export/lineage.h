/* The attempts that led to a candidate, found through `parent` in their metadata. */
#ifndef KS_FORMATS_EXPORT_LINEAGE_H
#define KS_FORMATS_EXPORT_LINEAGE_H

#include "formats/export/export_row.h"

typedef struct ks_lineage ks_lineage;

ks_lineage *ks_lineage_create(void);
void ks_lineage_destroy(ks_lineage *lineage); /* accepts NULL */

/* Begins at a row, which stays good throughout. A file is indexed when its first parent is met. */
bool ks_lineage_start(ks_lineage *lineage, ks_export_row *item, ks_error *err);

/* The next earlier attempt in the same file, workload and device model, at its best variant. It is
 * good until the next call. *parent is NULL at the first attempt; then *is_broken says whether that
 * names a parent which is missing, or which has been given already. */
bool ks_lineage_next(ks_lineage *lineage, ks_export_row **parent, bool *is_broken, ks_error *err);

#endif
