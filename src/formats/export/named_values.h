/* A row's values, in the groups and the order that exports give them. They last as long as the row.
 */
#ifndef KS_FORMATS_EXPORT_NAMED_VALUES_H
#define KS_FORMATS_EXPORT_NAMED_VALUES_H

#include "base/json_writer.h"
#include "formats/export/format.h"

/* Labels, then the columns. With a NULL item it gives only their names. The result lives in arena.
 */
ks_named_values ks_standard_values(ks_export_row *item, ks_arena *arena);

ks_named_values ks_later_values(const ks_row *row, ks_arena *arena); /* than the first release */
ks_named_values ks_param_values(ks_export_row *item);
ks_named_values ks_constant_values(ks_export_row *item);
ks_named_values ks_metric_values(ks_export_row *item);
/* A list of objects; "" where the row's columns say it all. */
const char *ks_launches_json(ks_export_row *item);

ks_value ks_sample_list(ks_export_row *item);

/* The samples and the texts that the writer was asked for. With a NULL item, only their names. */
bool ks_extra_values(ks_writer *writer, ks_export_row *item, ks_named_values *extras,
                     ks_error *err);

/* Its licence, and its metadata unless that is among the extras. With a NULL item, likewise. */
bool ks_term_values(ks_writer *writer, ks_export_row *item, ks_named_values *values, ks_error *err);

#endif
