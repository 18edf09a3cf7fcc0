/* What one line of an export is made from: a row, or one of its kernels. */
#ifndef KS_FORMATS_EXPORT_SUBJECT_H
#define KS_FORMATS_EXPORT_SUBJECT_H

#include "formats/export/format.h"

typedef struct {
    ks_export_row *item;
    const ks_row_kernels *kernels; /* NULL where nothing needs them */
    const ks_row_kernel *kernel;   /* NULL for the whole row */
    ks_key *structures;
    size_t structure_count;
} ks_subject;

void ks_subject_find_structures(ks_subject *s); /* one for each kernel that has a text */

/* What its duplicates share with it. One without the text in question has no key, and is no
 * duplicate. To go by structure, those must have been found. */
bool ks_subject_key(ks_unique unique, const ks_subject *s, ks_key *key, bool *has_key,
                    ks_error *err);

#endif
