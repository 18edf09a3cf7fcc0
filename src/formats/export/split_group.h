/* The group that a row belongs to in a split, which keeps each group on one side. */
#ifndef KS_FORMATS_EXPORT_SPLIT_GROUP_H
#define KS_FORMATS_EXPORT_SPLIT_GROUP_H

#include "formats/export/export_row.h"

/* `by` is "workload", "job" or "structure". Any other word is a key of the row's metadata, or else
 * a parameter; "meta." before it says that it is such a key. A row that lacks it is in no group. */
bool ks_split_group_of(ks_export_row *item, const char *by, ks_key *group, bool *has_group,
                       ks_error *err);

#endif
