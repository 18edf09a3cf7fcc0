/* An export as Parquet. The rows go to a scratch folder as JSON Lines, and pyarrow, in a Python
 * child, packs them. */
#ifndef KS_FORMATS_EXPORT_PARQUET_H
#define KS_FORMATS_EXPORT_PARQUET_H

#include "formats/export/export.h"

bool ks_wants_parquet(const ks_export_options *options); /* by the name of an output */

/* As ks_export. Without pyarrow it fails at once, and says how to get it. */
bool ks_export_parquet(const ks_export_options *options, ks_export_report *report, ks_error *err);

#endif
