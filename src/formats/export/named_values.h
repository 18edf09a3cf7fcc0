/* The fields that every row of the csv and jsonl formats has, in order. */
#ifndef KS_FORMATS_EXPORT_NAMED_VALUES_H
#define KS_FORMATS_EXPORT_NAMED_VALUES_H

#include "formats/export/format.h"

typedef struct {
    const char *name;
    ks_value value;
} ks_named_value;

typedef struct {
    ks_named_value *items;
    size_t count;
} ks_named_values;

/* Labels, then the columns. With a NULL item the values mean nothing. The result lives in arena. */
ks_named_values ks_standard_values(ks_export_row *item, ks_arena *arena);

#endif
