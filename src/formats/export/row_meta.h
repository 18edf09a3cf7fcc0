/* What a row says about where it came from: its metadata, and its licence. */
#ifndef KS_FORMATS_EXPORT_ROW_META_H
#define KS_FORMATS_EXPORT_ROW_META_H

#include "formats/export/export_row.h"
#include "job_file/licence.h"

typedef struct {
    const char *text;    /* a JSON object as it is stored, or "" */
    const char *licence; /* its own, else its job's, else "" */
} ks_row_terms;

bool ks_row_terms_of(ks_export_row *item, ks_row_terms *terms, ks_error *err);

/* As in the terms, given the row's metadata or NULL. */
const char *ks_licence_in(json_t *meta, ks_export_row *item);

#endif
