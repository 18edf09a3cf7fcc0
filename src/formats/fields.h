/* The fields that every row of the csv and jsonl formats has, in order. */
#ifndef KS_FORMATS_FIELDS_H
#define KS_FORMATS_FIELDS_H

#include "formats/format.h"

typedef struct {
    const char *name;
    ks_value value;
} ks_field;

typedef struct {
    ks_field *items;
    size_t count;
} ks_fields;

/* Labels, then the columns. With a NULL item the values mean nothing. The result lives in arena. */
ks_fields ks_fields_of(ks_item *item, ks_arena *arena);

#endif
