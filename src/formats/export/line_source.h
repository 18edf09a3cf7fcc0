/* What one line of an export is made from: a row, or one of its kernels. */
#ifndef KS_FORMATS_EXPORT_LINE_SOURCE_H
#define KS_FORMATS_EXPORT_LINE_SOURCE_H

#include "formats/export/format.h"

typedef struct {
    ks_export_row *item;
    const ks_row_kernels *kernels; /* NULL where nothing needs them */
    const ks_row_kernel *kernel;   /* NULL for the whole row */
    ks_key *structures;
    size_t structure_count;
} ks_line_source;

void ks_line_source_find_structures(ks_line_source *s); /* one for each kernel that has a text */

/* What its duplicates share with it. One without the text in question has no key, and is no
 * duplicate. To go by structure, those must have been found. */
bool ks_line_source_key(ks_unique unique, const ks_line_source *s, ks_key *key, bool *has_key,
                        ks_error *err);

#endif
